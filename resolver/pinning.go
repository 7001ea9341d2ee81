package resolver

import (
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// Versions returns every version of a package that the indexes list, the highest first.
func (s *Suite) Versions(name string) (versions []string) {
	for _, p := range s.listed {
		if p.Name == name {
			versions = append(versions, p.Version)
		}
	}
	slices.SortFunc(versions, func(a, b string) int { return control.CompareVersions(b, a) })
	return slices.Compact(versions)
}

// Pinning returns the suite as apt sees it on a node that pins packages, given as "name (= version)". What they need is pinned
// too, where the newest version will not do. pins lists them all as NAME=VERSION. A version that is not listed is ignored.
func (s *Suite) Pinning(relations []string) (_ *Suite, pins []string) {
	if len(relations) == 0 {
		return s, nil
	}
	every, chosen := depsolve.NewUniverse(s.architecture, s.listed), map[string]*depsolve.Package{}
	isNewest := func(p *depsolve.Package) bool { return every.Named(p.Name)[0].Version == p.Version }
	for i, asked := 0, len(relations); i < len(relations); i++ {
		found := every.Candidates(relations[i])
		if len(found) == 0 || chosen[found[0].Name] != nil || i >= asked && slices.ContainsFunc(found, isNewest) {
			continue
		}
		p := found[0]
		chosen[p.Name], pins = p, append(pins, p.Name+"="+p.Version)
		relations = slices.AppendSeq(slices.Clip(relations), depsolve.Relations(p.Needs()))
	}
	others := slices.DeleteFunc(slices.Clone(s.offered), func(p *depsolve.Package) bool { return chosen[p.Name] != nil })
	for _, p := range s.listed {
		if chosen[p.Name] == p {
			others = append(others, p)
		}
	}
	return &Suite{
		name: s.name, architecture: s.architecture, fingerprint: s.fingerprint, coverage: s.coverage, contents: s.contents,
		further: s.further, onlyFurther: s.onlyFurther, listed: s.listed, offered: others, universe: depsolve.NewUniverse(s.architecture, others),
	}, pins
}
