package repack

import (
	"regexp"
	"strings"

	"mofedeb/recipes"
)

var (
	// DOCA's installation leaves the internal name, and a release with no name has none to print.
	standaloneRelease = regexp.MustCompile(`^\d+\.\d+-\d+(\.\d+)+$`)
	internalName      = regexp.MustCompile(`OFED-internal-(\d+\.\d+-[\d.]+):`)
)

// nameRelease does to a script what the vendor's installer does: where it prints the
// internal name and the shortened version of the release, it gets the public ones.
func (p *planner) nameRelease(file *placedFile, lines []string) {
	_, wanted := file.owner.recipes.Last(func(r recipes.Recipe) bool { return recipes.MatchesFile(file.folded, r.PrintsRelease...) })
	if !wanted || !standaloneRelease.MatchString(p.Release) {
		return
	}
	found := internalName.FindStringSubmatch(strings.Join(lines, "\n"))
	if found == nil {
		return
	}
	internal, short, public := found[0], found[1], "MLNX_OFED_LINUX-"+p.Release
	names := strings.NewReplacer("echo "+internal, "echo "+public+":", "echo "+short+";", "echo "+p.Release+";", internal, public+" (OFED-"+short+"):")
	for i, line := range lines {
		lines[i] = names.Replace(line)
	}
}
