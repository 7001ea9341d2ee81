// Package sourcebuild turns source tarballs that carry a debian directory into debs.
//
// Each is built by its own debian/rules, in a fresh root without a network.
package sourcebuild

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/disk"
	"mofedeb/internal/plaintext"
	"mofedeb/internal/progress"
	"mofedeb/recipes"
)

// Options says what to build, and for which system.
type Options struct {
	Tarballs []string
	Suite    string
	Arch     string

	// Recipes, unless nil, add build dependencies and variables before the user's.
	Recipes *recipes.Book
	// Catalogue is needed only if a recipe names a toolkit.
	Catalogue func() (Catalogue, error)

	// Only and Exclude are globs on the names of sources and of their packages.
	// Only also brings in the sources that the chosen ones are built against.
	Only    []string
	Exclude []string
	// BuildDepends holds "[SOURCE:]RELATION", and Env "[SOURCE:]NAME=VALUE".
	BuildDepends []string
	Env          []string
	// CUDA asks for a CUDA-aware stack. Recipes must be a book WithCUDA.
	CUDA bool
	// OnlyCUDA takes the sources that can use CUDA for Only, if that is empty.
	OnlyCUDA bool
	// Rebuild disregards earlier builds.
	Rebuild bool

	// CacheDir keeps finished builds and all logs.
	CacheDir string
	// CacheLimit is in bytes; zero means none. The entries of this run always stay.
	CacheLimit int64
	// Store opens the roots. It is not called if every build is cached.
	Store    func() (*chroot.Store, error)
	Progress *progress.Reporter
}

// Status is how the build of one source ended.
type Status string

const (
	Built   Status = "built"
	Cached  Status = "cached"
	Failed  Status = "failed"
	Blocked Status = "blocked" // a source that it needs has failed
	Skipped Status = "skipped" // a recipe says why
)

// Result is the outcome for one source.
type Result struct {
	Source  string `json:"source"`
	Tarball string `json:"tarball"`
	SHA256  string `json:"sha256"`
	Status  Status `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Log     string `json:"log,omitempty"`
	// Empty names the packages that came out with no content. They are not among Debs.
	Empty []string `json:"empty,omitempty"`
	// Debs are in the cache. Excluded names the packages that Exclude took from them.
	Debs     []string `json:"-"`
	Excluded []string `json:"-"`
	// Path is the tarball's, and Top its directory that holds debian/.
	Path string `json:"-"`
	Top  string `json:"-"`
	// BuildDepends and Env are all that the compile was given.
	BuildDepends []string `json:"-"`
	Env          []string `json:"-"`
}

func (r Result) String() string {
	text := r.Source + ": " + string(r.Status)
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	if len(r.Empty) > 0 {
		text += ", but without " + strings.Join(r.Empty, " and ") + ", which came out empty; a build dependency may be missing"
	}
	if r.Faulty() && r.Log != "" {
		text += " (log: " + r.Log + ")"
	}
	return text
}

// OK is true if the source's packages exist.
func (r Result) OK() bool { return r.Status == Built || r.Status == Cached }

// Faulty is true if packages are missing that were not deliberately excluded or skipped.
func (r Result) Faulty() bool { return r.Status == Failed || r.Status == Blocked || len(r.Empty) > 0 }

// Build builds the chosen sources in order. A source that fails is a Result, not an error.
func Build(ctx context.Context, o Options) (_ []Result, err error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	var sources []*source
	for _, tarball := range o.Tarballs {
		s := readSource(tarball)
		if o.Recipes != nil {
			s.applyRecipes(o.Recipes)
		}
		sources = append(sources, s)
	}
	if err := o.applySettings(sources); err != nil {
		return nil, err
	}
	if o.OnlyCUDA && len(o.Only) == 0 {
		o.Only = withToolkits(sources)
	}
	sources, skipped := o.withoutSkipped(sources)
	steps, err := order(sources, o.Only, o.Exclude)
	if err != nil {
		return nil, err
	}
	if o.CacheDir, err = filepath.Abs(o.CacheDir); err != nil {
		return nil, err
	}
	if err := o.chooseToolkits(steps); err != nil {
		return nil, err
	}
	b := builder{Options: o, done: map[*source]Result{}, toolkitRoots: map[string]*chroot.Root{}}
	defer func() { err = errors.Join(err, b.removeToolkitRoots()) }()
	var results []Result
	for i, st := range steps {
		b.counter = fmt.Sprintf("%d/%d", i+1, len(steps))
		result, err := b.run(ctx, st)
		if err != nil {
			return nil, err
		}
		b.done[st.source] = result
		result.Debs = nil
		for _, deb := range b.done[st.source].Debs {
			if name, _, _ := strings.Cut(filepath.Base(deb), "_"); plaintext.MatchAny(o.Exclude, name) {
				result.Excluded = append(result.Excluded, name)
			} else if cameOutEmpty(deb) {
				result.Empty = append(result.Empty, name)
			} else {
				result.Debs = append(result.Debs, deb)
			}
		}
		results = append(results, result)
	}
	if o.CacheLimit > 0 {
		_ = disk.TrimCache(o.CacheDir, disk.CachePolicy{Bytes: o.CacheLimit, Keep: b.used}) // a failure only costs space
	}
	return append(results, skipped...), nil
}
