package repack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/recipes"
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

// followUnits makes a file's lines call the units that got another name by that name.
func (p *planner) followUnits(file *placedFile, lines []string) {
	passed := map[string]bool{} // the variables that hold names of services
	for _, line := range lines {
		for _, command := range unitCommand.FindAllString(line, -1) {
			for _, use := range variableName.FindAllStringSubmatch(command, -1) {
				passed[use[1]] = true
			}
		}
	}
	for i, line := range lines {
		// Some units wait in the vendor's own tree for the administrator to link them.
		if isUnit(file.folded) || path.Ext(file.folded) == ".service" {
			line = p.loosen(file.owner, line)
		}
		line = unitCommand.ReplaceAllStringFunc(p.renameUnits(line), p.renameServices)
		if len(passed) > 0 {
			line = variableValues.ReplaceAllStringFunc(line, func(match string) string {
				at := variableValues.FindStringSubmatchIndex(match)
				start, end := max(at[2], at[4]), max(at[3], at[5])
				if !passed[match[start:end]] {
					return match
				}
				return match[:end] + p.renameServices(match[end:])
			})
		}
		lines[i] = line
	}
}

// renameUnits renames the units that are named in full, instances of templates included.
func (p *planner) renameUnits(line string) string {
	return unitName.ReplaceAllStringFunc(line, func(match string) string {
		parts := unitName.FindStringSubmatch(match)
		template := parts[2][:min(1, len(parts[2]))]
		if renamed, found := p.layout.units[parts[1]+template+parts[3]]; found {
			return strings.TrimSuffix(renamed, template+parts[3]) + parts[2] + parts[3]
		}
		return match
	})
}

// renameServices takes each word for the name of a service that lacks its suffix.
func (p *planner) renameServices(words string) string {
	return bareWord.ReplaceAllStringFunc(words, func(word string) string {
		if renamed, found := p.layout.units[word+".service"]; found {
			return strings.TrimSuffix(renamed, ".service")
		}
		return word
	})
}

// loosen lets a unit start without a service that its package does not bring along, such as the kernel driver's.
// Where that service is installed, it is still started too, and stopping it still stops the unit.
func (p *planner) loosen(d *draft, line string) string {
	setting := hardRequirement.FindStringSubmatch(line)
	if setting == nil {
		return line
	}
	required := strings.Fields(setting[2])
	sure := slices.DeleteFunc(slices.Clone(required), func(unit string) bool { return p.mayLackUnit(d, unit) })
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

// mayLackUnit reports whether a service is the kernel driver's while d is not, or is nobody's.
func (p *planner) mayLackUnit(d *draft, unit string) bool {
	if path.Ext(unit) != ".service" {
		return false
	}
	unit = instanceName.ReplaceAllString(unit, "@$1")
	for _, other := range p.kept() {
		if slices.ContainsFunc(other.vendor.files, func(file *vendorFile) bool { return isUnit(file.folded) && path.Base(file.folded) == unit }) {
			return other.kind == recipes.Kernel && d.kind != recipes.Kernel
		}
	}
	return len(p.suite.Owners(unitDir+"/"+unit)) == 0
}
