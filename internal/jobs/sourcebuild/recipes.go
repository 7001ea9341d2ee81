package sourcebuild

import (
	"slices"
	"strings"

	"mofedeb/recipes"
)

// setupVariable carries the recipes' shell code to Script, and so into the cache's key and into source packages.
const setupVariable = "MOFEDEB_SETUP"

// applyRecipes takes what the recipes say of the source's own name and of its packages.
func (s *source) applyRecipes(book *recipes.Book) {
	var setup []string
	for _, name := range append([]string{s.name}, s.binaries...) {
		for _, recipe := range book.For(name, "", "") {
			for _, relation := range recipe.Build.Depends {
				s.addDependency(relation)
			}
			for _, variable := range recipe.Build.Env {
				if !slices.Contains(s.env, variable) {
					s.env = append(s.env, variable)
				}
			}
			if code := recipe.Build.Setup; code != "" && !slices.Contains(setup, code) {
				setup = append(setup, code)
			}
			if len(recipe.Build.Toolkit) > 0 {
				s.toolkits = recipe.Build.Toolkit
			}
			if recipe.Build.Skip {
				s.skip = recipe.Reason
			}
		}
	}
	if len(setup) > 0 {
		s.env = append(s.env, setupVariable+"="+strings.Join(setup, "\n"))
	}
	published := func(name string) bool {
		_, withheld := book.For(name, "", "").Last(func(r recipes.Recipe) bool { return r.LeaveOut || r.Debian != "" })
		return !withheld
	}
	if len(s.binaries) > 0 && !slices.ContainsFunc(s.binaries, published) {
		s.skip = "the recipes leave out all of its packages"
	}
}

func (s *source) addDependency(relation string) {
	if !slices.Contains(s.extra, relation) {
		s.extra, s.needs = append(s.extra, relation), append(s.needs, mentioned(relation)...)
	}
}

// withoutSkipped sets aside the sources that a recipe skips, unless the user names them.
func (o Options) withoutSkipped(sources []*source) (wanted []*source, skipped []Result) {
	for _, s := range sources {
		switch {
		case s.skip == "" || s.named(o.Only...):
			wanted = append(wanted, s)
		case len(o.Only) == 0 && !s.excluded(o.Exclude):
			skipped = append(skipped, s.result(Skipped, s.skip))
		}
	}
	return wanted, skipped
}
