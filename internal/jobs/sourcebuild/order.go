package sourcebuild

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/plaintext"
)

// excluded is true if nothing of s is wanted.
func (s *source) excluded(globs []string) bool {
	if plaintext.MatchAny(globs, s.name) {
		return true
	}
	return len(s.binaries) > 0 && !slices.ContainsFunc(s.binaries, func(name string) bool { return !plaintext.MatchAny(globs, name) })
}

func (s *source) supplies(other *source) bool {
	return s != other && slices.ContainsFunc(other.needs, func(name string) bool {
		return slices.Contains(s.binaries, name) || slices.Contains(s.provides, name)
	})
}

// step is a source, with all that must be built before it.
type step struct {
	*source
	after []*source
}

// order picks the sources to build, and puts each after those it needs.
func order(all []*source, only, exclude []string) ([]step, error) {
	for _, glob := range only {
		if !slices.ContainsFunc(all, func(s *source) bool { return s.named(glob) }) {
			return nil, fmt.Errorf("--only %s matches no source and no package; the sources are %s", glob, names(all, ", "))
		}
	}
	all = slices.DeleteFunc(slices.Clone(all), func(s *source) bool { return s.excluded(exclude) })
	slices.SortStableFunc(all, func(a, b *source) int { return strings.Compare(a.name, b.name) })
	for i := 1; i < len(all); i++ {
		if all[i].name == all[i-1].name {
			return nil, fmt.Errorf("%s and %s are both the source of %s; give one source bundle", path.Base(all[i-1].tarball), path.Base(all[i].tarball), all[i].name)
		}
	}
	w := walk{all: all}
	for _, s := range all {
		if len(only) == 0 || s.named(only...) {
			w.visit(s, nil)
		}
	}
	return w.steps, nil
}

func (s *source) named(globs ...string) bool {
	return plaintext.MatchAny(globs, s.name) || plaintext.MatchAny(globs, s.binaries...)
}

type walk struct {
	all   []*source
	steps []step
}

// visit adds s after the sources it build-depends on, and returns all of those, direct or indirect.
func (w *walk) visit(s *source, chain []*source) []*source {
	if i := slices.IndexFunc(w.steps, func(st step) bool { return st.source == s }); i >= 0 {
		return w.steps[i].after
	}
	if i := slices.Index(chain, s); i >= 0 {
		for _, member := range chain[i:] {
			member.err = fmt.Errorf("its build dependencies form a cycle (%s needs %s); --exclude one of them", names(chain[i:], " needs "), s.name)
		}
		return nil
	}
	var after []*source
	for _, supplier := range w.all {
		if !supplier.supplies(s) {
			continue
		}
		for _, earlier := range slices.Concat(w.visit(supplier, append(chain, s)), []*source{supplier}) {
			if !slices.Contains(after, earlier) {
				after = append(after, earlier)
			}
		}
	}
	w.steps = append(w.steps, step{s, after})
	return after
}

func names(sources []*source, separator string) string {
	var list []string
	for _, s := range sources {
		list = append(list, s.name)
	}
	return strings.Join(list, separator)
}
