package sourcebuild

import (
	"slices"

	"mofedeb/recipes"
)

// applyRecipes takes what the recipes say of the source's own name and of its packages.
func (s *source) applyRecipes(book *recipes.Book) {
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
			if recipe.Build.Skip {
				s.skip = recipe.Reason
			}
		}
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
