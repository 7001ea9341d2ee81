package recipes

import (
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

//go:embed data/*.yaml
var builtIn embed.FS

// Book is an ordered collection of recipes.
type Book struct {
	recipes  []Recipe
	warnings []string
	cuda     bool
}

// WithCUDA returns a book in which the recipes for --cuda apply too.
func (b *Book) WithCUDA() *Book { return &Book{recipes: b.recipes, warnings: b.warnings, cuda: true} }

func (b *Book) uses(recipe Recipe) bool { return b.cuda || !recipe.CUDA }

// Load returns the built-in recipes, followed by those in the *.yaml and *.yml
// files of each directory, in the order of their names.
func Load(dirs ...string) (*Book, error) {
	book := &Book{}
	data, err := fs.Sub(builtIn, "data")
	if err != nil {
		return nil, err
	}
	if err := book.read(data, "built-in recipes"); err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is not a directory; name the directory that holds the recipe files", dir)
		}
		if err := book.read(os.DirFS(dir), dir); err != nil {
			return nil, err
		}
	}
	return book, nil
}

func (b *Book) read(files fs.FS, label string) error {
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		name := strings.ToLower(entry.Name())
		switch extension := path.Ext(name); {
		case strings.HasPrefix(name, "."):
		case extension == ".yaml" || extension == ".yml":
			return false
		case extension != ".md" && !strings.HasPrefix(name, "readme"):
			b.warnings = append(b.warnings, path.Join(label, entry.Name())+" is not read as a recipe; only files whose names end in .yaml or .yml are")
		}
		return true
	})
	if len(entries) == 0 {
		return fmt.Errorf("%s holds no recipes; their file names end in .yaml", label)
	}
	for _, entry := range entries {
		data, err := fs.ReadFile(files, entry.Name())
		if err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		parsed, err := parse(data)
		if err == nil {
			err = readDiffs(files, parsed)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path.Join(label, entry.Name()), err)
		}
		b.recipes = append(b.recipes, parsed...)
	}
	return nil
}

// Warnings names the files that Load skipped, other than hidden files and documentation.
func (b *Book) Warnings() []string { return slices.Clone(b.warnings) }

// Fingerprint differs when the recipes do.
func (b *Book) Fingerprint() string {
	data, _ := json.Marshal([]any{b.recipes, b.cuda}) // plain strings and booleans cannot fail
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// For returns the recipes that apply to a vendor package, with {prefix} and {triplet} filled in.
func (b *Book) For(name, prefix, triplet string) Set {
	expander := strings.NewReplacer("{prefix}", prefix, "{triplet}", triplet)
	var set Set
	for _, recipe := range b.recipes {
		if !matchesName(recipe.Match, name) || !b.uses(recipe) {
			continue
		}
		if recipe.Override {
			set = slices.DeleteFunc(set, func(earlier Recipe) bool { return !earlier.general() })
		}
		set = append(set, recipe.expanded(expander.Replace))
	}
	return set
}

func (r Recipe) general() bool { return slices.Contains(r.Match, "*") }

func (r Recipe) expanded(expand func(string) string) Recipe {
	r.Drop, r.Keep, r.Optional = mapped(r.Drop, expand), mapped(r.Keep, expand), mapped(r.Optional, expand)
	r.IgnorePaths = mapped(r.IgnorePaths, expand)
	r.Move = mapped(r.Move, func(m Move) Move { return Move{expand(m.From), expand(m.To)} })
	r.Patch = mapped(r.Patch, func(p Patch) Patch { return Patch{expand(p.File), expand(p.From), expand(p.To), p.Optional} })
	r.Add = mapped(r.Add, func(f File) File { return File{expand(f.Path), expand(f.Content), expand(f.Link), f.Executable} })
	r.Append = mapped(r.Append, func(a Addition) Addition { return Addition{expand(a.File), expand(a.Content)} })
	return r
}

func mapped[T any](items []T, change func(T) T) []T {
	changed := make([]T, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
