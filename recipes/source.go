package recipes

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Build says how to compile the source that has a matching name, or that makes a matching package.
type Build struct {
	// Depends holds the build dependencies that its debian/control lacks.
	Depends []string `yaml:"depends"`
	// Env holds the variables, as NAME=VALUE, that its debian/rules expects.
	Env []string `yaml:"env"`
	// Setup is shell code that runs in the source tree before dpkg-buildpackage, and can export variables to it.
	Setup string `yaml:"setup"`
	// Toolkit holds choices of large build dependencies, which are installed once for all sources.
	// The first that the apt sources offer is taken. A trailing * stands for a version.
	Toolkit [][]string `yaml:"toolkit"`
	// Skip keeps it from being compiled, for the recipe's reason.
	Skip bool `yaml:"skip"`
}

// Selections names the metapackages that recipes define, for a release that is compiled from source.
func (b *Book) Selections() []string {
	var names []string
	for _, recipe := range b.recipes {
		if len(recipe.Selects) > 0 && b.uses(recipe) {
			names = append(names, recipe.Match...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Selects reports whether the metapackage of these recipes has a member. The last glob that matches decides.
func (s Set) Selects(member string) (selected bool) {
	for _, recipe := range s {
		for _, entry := range recipe.Selects {
			if glob, refused := strings.CutPrefix(entry, "!"); matchesName([]string{glob}, member) {
				selected = !refused
			}
		}
	}
	return selected
}

var (
	assignment      = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	startsWithAName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]`)
)

func (r Recipe) validateSource() error {
	for _, relation := range r.Build.Depends {
		if !startsWithAName.MatchString(relation) {
			return fmt.Errorf("build: depends: %q does not start with a package's name", relation)
		}
	}
	for _, choice := range r.Build.Toolkit {
		if len(choice) == 0 || slices.ContainsFunc(choice, func(name string) bool { return !plainName.MatchString(strings.TrimSuffix(name, "*")) }) {
			return fmt.Errorf("build: toolkit: %q is not a list of package names, each of which may end in *", choice)
		}
	}
	for _, variable := range r.Build.Env {
		if !assignment.MatchString(variable) {
			return fmt.Errorf("build: env: %q is not NAME=VALUE", variable)
		}
	}
	for _, glob := range r.Selects {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("selects: %q is not a valid glob", glob)
		}
	}
	for _, name := range r.Match {
		if len(r.Selects) > 0 && !plainName.MatchString(name) {
			return fmt.Errorf("selects makes a metapackage of each name in match, and %q is not a package name", name)
		}
	}
	return nil
}
