package repack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/recipes"
	"mofedeb/resolver"
)

var (
	unitName = regexp.MustCompile(`(/?[\w-]+)(@[^\s"']*?)?(\.(?:service|socket|timer|target|path))\b`)
	// unitCommand matches a command that takes services' names, with its arguments.
	unitCommand = regexp.MustCompile(`\b(?:systemctl|journalctl|deb-systemd-invoke|service)\s[^;|&)]*`)
	// variableValues matches an assignment or a shell's loop, and captures the variable.
	variableValues = regexp.MustCompile(`\b(?:for\s+(\w+)\s+in\s[^;]*|(\w+)=(?:"[^"]*"|'[^']*'|\([^)]*\)|[^\s;]*))`)
	variableName   = regexp.MustCompile(`\$\{?(\w+)`)
	// bareWord is a whole word, or the name of a template.
	bareWord = regexp.MustCompile(`[\w./${}:-]+@?`)

	hardRequirement = regexp.MustCompile(`^\s*(Requires|Requisite|BindsTo)\s*=(.*[^\\\s])\s*$`)
)

// unitEditor edits the names of systemd units in scripts and in other units.
type unitEditor struct {
	drafts  *draftSet
	suite   *resolver.Suite
	renamed map[string]string // new names by old
}

// edit makes a file's lines use the new names of renamed units, and loosens a unit's requirements.
func (u unitEditor) edit(file *placedFile, lines []string) {
	passed := map[string]bool{} // the variables that hold names of services
	for _, line := range lines {
		for _, command := range unitCommand.FindAllString(line, -1) {
			for _, use := range variableName.FindAllStringSubmatch(command, -1) {
				passed[use[1]] = true
			}
		}
	}
	for i, line := range lines {
		// The vendor ships some units outside systemd's directories, for the administrator to link.
		if isUnit(file.folded) || path.Ext(file.folded) == ".service" {
			line = u.loosen(file.owner, line)
		}
		line = unitCommand.ReplaceAllStringFunc(u.renameUnits(line), u.renameServices)
		if len(passed) > 0 {
			line = variableValues.ReplaceAllStringFunc(line, func(match string) string {
				at := variableValues.FindStringSubmatchIndex(match)
				start, end := max(at[2], at[4]), max(at[3], at[5])
				if !passed[match[start:end]] {
					return match
				}
				return match[:end] + u.renameServices(match[end:])
			})
		}
		lines[i] = line
	}
}

// renameUnits renames the units that are named in full, instances of templates included.
func (u unitEditor) renameUnits(line string) string {
	return unitName.ReplaceAllStringFunc(line, func(match string) string {
		parts := unitName.FindStringSubmatch(match)
		template := parts[2][:min(1, len(parts[2]))]
		if renamed, found := u.renamed[parts[1]+template+parts[3]]; found {
			return strings.TrimSuffix(renamed, template+parts[3]) + parts[2] + parts[3]
		}
		return match
	})
}

// renameServices renames the services that are named without ".service".
func (u unitEditor) renameServices(words string) string {
	return bareWord.ReplaceAllStringFunc(words, func(word string) string {
		if renamed, found := u.renamed[word+".service"]; found {
			return strings.TrimSuffix(renamed, ".service")
		}
		return word
	})
}

// loosen turns Requires= into Wants= and PartOf= for a service that may not be installed, such as the kernel driver's.
// If that service is installed, it still starts with the unit, and stopping it still stops the unit.
func (u unitEditor) loosen(d *draft, line string) string {
	setting := hardRequirement.FindStringSubmatch(line)
	if setting == nil {
		return line
	}
	required := strings.Fields(setting[2])
	sure := slices.DeleteFunc(slices.Clone(required), func(unit string) bool { return u.mayLackUnit(d, unit) })
	if len(sure) == len(required) {
		return line
	}
	unsure := strings.Join(slices.DeleteFunc(required, func(unit string) bool { return slices.Contains(sure, unit) }), " ")
	loosened := "Wants=" + unsure + "\nPartOf=" + unsure
	if len(sure) > 0 {
		return setting[1] + "=" + strings.Join(sure, " ") + "\n" + loosened
	}
	return loosened
}

// mayLackUnit reports whether a node with d may lack a service: only the kernel driver ships it, or no package does.
func (u unitEditor) mayLackUnit(d *draft, unit string) bool {
	if path.Ext(unit) != ".service" {
		return false
	}
	unit = instanceName.ReplaceAllString(unit, "@$1")
	for _, other := range u.drafts.kept() {
		if slices.ContainsFunc(other.vendor.files, func(file *vendorFile) bool { return isUnit(file.folded) && path.Base(file.folded) == unit }) {
			return other.kind == recipes.Kernel && d.kind != recipes.Kernel
		}
	}
	return len(u.suite.Owners(unitDir+"/"+unit)) == 0
}
