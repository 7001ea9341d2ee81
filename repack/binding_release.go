package repack

import (
	"regexp"
	"strings"

	"mofedeb/recipes"
)

var (
	// Only MLNX_OFED's installer makes this edit; DOCA's leaves the internal name.
	standaloneRelease = regexp.MustCompile(`^\d+\.\d+-\d+(\.\d+)+$`)
	internalName      = regexp.MustCompile(`OFED-internal-(\d+\.\d+-[\d.]+):`)
)

// nameRelease edits a script that prints the release, as the vendor's installer does:
// the public name and full version replace the internal name and short version.
func nameRelease(file *placedFile, lines []string, release string) {
	_, wanted := file.owner.recipes.Last(func(r recipes.Recipe) bool { return recipes.MatchesFile(file.folded, r.PrintsRelease...) })
	if !wanted || !standaloneRelease.MatchString(release) {
		return
	}
	found := internalName.FindStringSubmatch(strings.Join(lines, "\n"))
	if found == nil {
		return
	}
	internal, short, public := found[0], found[1], "MLNX_OFED_LINUX-"+release
	names := strings.NewReplacer("echo "+internal, "echo "+public+":", "echo "+short+";", "echo "+release+";", internal, public+" (OFED-"+short+"):")
	for i, line := range lines {
		lines[i] = names.Replace(line)
	}
}
