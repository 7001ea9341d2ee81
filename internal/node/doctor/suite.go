package doctor

import (
	"regexp"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/system"
)

var builtFor = regexp.MustCompile(`\+mofedeb[\d.]+~deb(\d+)`)

// judgeSuite finds packages of ours that were built for another Debian release, as after an upgrade of Debian alone.
// The proof never held them against this release's files and libraries.
func judgeSuite(n *node, packages system.Status) []Check {
	release := system.ParseOSRelease(n.Value("/etc/os-release"))
	number, other := release["VERSION_ID"], ""
	strays := namesOf(packages, func(p system.Package) bool {
		match := builtFor.FindStringSubmatch(p.Version)
		if match == nil || match[1] == number {
			return false
		}
		other = match[1]
		return true
	})
	suite := control.CodeName(number)
	if release["ID"] != "debian" || suite == "" || len(strays) == 0 {
		return nil
	}
	move := "`apt update && apt full-upgrade`"
	if older(number, other) { // apt does not go down by itself
		move = "`apt update`, and install them again as NAME/" + suite
	}
	return []Check{found(Warn, "This is Debian %s, but %s were built for Debian %s, and never checked against this release.", number, listFirst(strays), other).
		WithRemedy("Build the repository for %s too. Then put `Suites: %[1]s` in /etc/apt/sources.list.d/mofedeb.sources, delete any pin in /etc/apt/preferences.d/mofedeb, and run %s.", suite, move)}
}
