package sourcepkg

import (
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
)

// interpretersVariable stands in debian/control for the relations that tie a compiled package to a version of
// Python or Perl. Each compile gives them anew, so a binNMU follows a transition of either.
const interpretersVariable = "interpreters:Depends"

var onInterpreter = regexp.MustCompile(`^(python3[.0-9]*|perl|perlapi-[.0-9]+)([ :]|$)`)

// interpreters returns those relations of a deb that the vendor's packaging has made.
func interpreters(vendorDeb string) ([]string, error) {
	pkg, err := deb.Open(vendorDeb)
	if err != nil {
		return nil, err
	}
	defer pkg.Close()
	return slices.DeleteFunc(dependsOf(pkg.Control), func(relation string) bool {
		// As in the plan, python3:any goes if python3 is there with a version.
		return !onInterpreter.MatchString(relation) || strings.Contains(pkg.Control.Get("Depends"), strings.TrimSuffix(relation, ":any")+" (")
	}), nil
}

func dependsOf(fields control.Paragraph) []string { return strings.Split(fields.Get("Depends"), ", ") }
