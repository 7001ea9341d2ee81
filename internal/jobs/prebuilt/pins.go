package prebuilt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/settings"
	"mofedeb/resolver"
)

var withShape = regexp.MustCompile(`^[^=\s]+(=[0-9][A-Za-z0-9.+:~-]*\*?)?$`)

// CheckWith accepts a list of packages, each as NAME or NAME=VERSION.
func CheckWith(with []string) error {
	seen := map[string]string{}
	for _, item := range with {
		name, _, _ := strings.Cut(item, "=")
		if !withShape.MatchString(item) {
			return fmt.Errorf("%q is neither NAME nor NAME=VERSION; a version starts with a digit, and may end in *", item)
		} else if other, twice := seen[name]; twice && other != item {
			return fmt.Errorf("%q and %q name one package; keep one", other, item)
		}
		seen[name] = item
	}
	return nil
}

// pickVersion returns the highest of versions, which are in falling order, that NAME=VERSION allows. As for apt, a final * stands for any ending.
func pickVersion(item string, versions []string) (string, error) {
	name, wanted, _ := strings.Cut(item, "=")
	start, open := strings.CutSuffix(wanted, "*")
	at := slices.IndexFunc(versions, func(version string) bool { return version == wanted || open && strings.HasPrefix(version, start) })
	if at < 0 {
		return "", fmt.Errorf("there is no version %s of %s; choose among %s", wanted, name, strings.Join(versions, ", "))
	}
	return versions[at], nil
}

// AsNodesPinIt returns the suite with the versions that the repository remembers of --with. One that is gone is left for Audit to report.
func AsNodesPinIt(repository *aptrepo.Repository, suite *resolver.Suite) (*resolver.Suite, error) {
	var o Options
	table := slices.DeleteFunc(o.table(), func(s settings.Setting) bool { return s.Flag != "with" })
	_, err := settings.Run{Table: table, Suite: suite.Name(), ReadOnly: true}.RecallFrom(repository)
	suite, _, _ = pin(suite, o.With)
	return suite, err
}

// pin returns the suite as nodes see it that hold the versions which with names. pins lists those, and what had to go with them.
// If one of the versions is not to be had, the error says so, and the others are still pinned.
func pin(suite *resolver.Suite, with []string) (_ *resolver.Suite, pins []string, err error) {
	var relations []string
	for _, item := range with {
		name, _, pinned := strings.Cut(item, "=")
		// findSource judges the release's own packages, and unknown ones.
		if !pinned || len(suite.Versions(name)) == 0 {
			continue
		}
		if version, missing := pickVersion(item, suite.Versions(name)); missing != nil {
			err = missing
		} else {
			relations = append(relations, name+" (= "+version+")")
		}
	}
	suite, pins = suite.Pinning(relations)
	return suite, pins, err
}
