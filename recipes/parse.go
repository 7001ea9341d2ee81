package recipes

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/plaintext"
)

// format is the version of the recipe file format.
const format = 1

type document struct {
	Format  int      `yaml:"format"`
	Recipes []Recipe `yaml:"recipes"`
}

var (
	placeholder = regexp.MustCompile(`\{[a-z]+\}`)
	plainName   = regexp.MustCompile(`^[a-z][a-z0-9+.-]*$`)
)

func parse(data []byte) ([]Recipe, error) {
	var file document
	if err := plaintext.DecodeYAML(data, format, "docs/recipes.md", &file); err != nil {
		return nil, err
	}
	for i, recipe := range file.Recipes {
		if err := recipe.validate(); err != nil {
			return nil, fmt.Errorf("recipe %d (%s): %w", i+1, strings.Join(recipe.Match, ", "), err)
		}
	}
	return file.Recipes, nil
}

func (r Recipe) validate() error {
	switch {
	case len(r.Match) == 0:
		return errors.New("match is missing; list the vendor package names")
	case strings.TrimSpace(r.Reason) == "":
		return errors.New("reason is missing; say why the general rules are not enough")
	case !slices.Contains([]Kind{"", User, Kernel, Meta, UserMeta}, r.Kind):
		return fmt.Errorf("kind %q is not one of user, kernel, meta and user-meta", r.Kind)
	case r.Licence != nil && (r.Licence.Name == "" || r.Licence.Source == ""):
		return errors.New("a licence needs a name and a source")
	case r.Debian != "" && !plainName.MatchString(r.Debian):
		return fmt.Errorf("debian: %q is not a package name", r.Debian)
	case r.Fallback != "" && !plainName.MatchString(r.Fallback):
		return fmt.Errorf("fallback: %q is not a package name", r.Fallback)
	}
	for _, group := range r.Groups {
		if !plainName.MatchString(group) {
			return fmt.Errorf("%q is not a group name", group)
		}
	}
	patterns, paths := slices.Concat(r.Drop, r.Keep, r.Optional, r.IgnorePaths, r.PrintsRelease), []string{}
	for _, move := range r.Move {
		paths = append(paths, move.From, move.To)
	}
	for _, split := range r.Split {
		patterns = append(patterns, split.File)
	}
	for _, patch := range r.Patch {
		if patch.From == "" || patch.To == "" {
			return errors.New("a patch needs file, from and to")
		}
		patterns = append(patterns, patch.File)
	}
	for _, file := range r.Add {
		if file.Link != "" && file.Content != "" {
			return fmt.Errorf("%s has both content and a link", file.Path)
		}
		paths = append(paths, file.Path)
	}
	for _, glob := range slices.Concat(r.Match, r.External, r.FromHost, r.DropDepends, patterns) {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	for _, pattern := range patterns {
		if strings.Contains(pattern, "/") {
			paths = append(paths, pattern)
		}
	}
	return errors.Join(validatePaths(paths), r.validateKernel())
}

func validatePaths(paths []string) error {
	for _, written := range paths {
		name := strings.NewReplacer("{prefix}", "/prefix", "{triplet}", "triplet").Replace(written)
		if unknown := placeholder.FindString(name); unknown != "" {
			return fmt.Errorf("%s holds %s; only {prefix} and {triplet} are known", written, unknown)
		}
		if !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
			return fmt.Errorf("%q must be an absolute path, without \"..\" or a trailing slash", written)
		}
	}
	return nil
}
