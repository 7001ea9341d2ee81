package resolver

import (
	"context"
	"slices"
	"strings"

	"mofedeb/internal/debian/depsolve"
)

// MayLoad reports whether loading one Debian library may also load Debian's copy of another,
// judging by their packages' dependencies. Both are given by SONAME.
func (s *Suite) MayLoad(soname, other string) bool {
	key := [2]string{soname, other}
	if answer, known := s.mayLoad.Load(key); known {
		return answer == true
	}
	answer := s.reaches(s.libraryPackages(soname), s.libraryPackages(other))
	s.mayLoad.Store(key, answer)
	return answer
}

// reaches follows every alternative of every dependency.
func (s *Suite) reaches(from, to []string) bool {
	seen := map[*depsolve.Package]bool{}
	for queue := s.universe.Candidates(strings.Join(from, "|")); len(queue) > 0 && len(to) > 0; queue = queue[1:] {
		if p := queue[0]; slices.Contains(to, p.Name) {
			return true
		} else if !seen[p] {
			seen[p], queue = true, append(queue, s.universe.Candidates(p.Needs())...)
		}
	}
	return false
}

// A contest arises when a process loads one of our libraries and a Debian library, the rival, that needs Debian's copy of ours.
type contest struct {
	soname, rival string
	owner         *member
	lost          bool // the rival asks first
}

// contests loads a file's libraries breadth first, as ld.so does. The first copy of a SONAME serves
// the whole process, and Debian's libraries do not look for theirs in the RUNPATH of ours.
func (l *loader) contests(ctx context.Context, start File) (found []contest) {
	type object struct {
		soname   string
		file     *entry // nil for Debian's
		neededBy int
	}
	objects := []object{{soname: start.Soname, file: &entry{File: start}}}
	for i := 0; i < len(objects); i++ {
		if objects[i].file == nil {
			continue
		}
		for _, needed := range objects[i].file.Needed {
			library := l.find(ctx, objects[i].file.File, needed)
			if library.found && !slices.ContainsFunc(objects, func(o object) bool { return o.soname == needed }) {
				objects = append(objects, object{needed, library.ours, i})
			}
		}
	}
	for _, ours := range objects[1:] {
		for i, rival := range objects {
			if ours.file != nil && rival.file == nil && l.suite.MayLoad(rival.soname, ours.soname) {
				found = append(found, contest{ours.soname, rival.soname, ours.file.owner, i < ours.neededBy})
			}
		}
	}
	return found
}

func (p *prover) checkLoadOrder(ctx context.Context) error {
	for _, m := range p.members {
		l := p.loaderFor(m)
		var rivals, ours []string
		for _, file := range m.Files {
			p.check.Cases += min(len(file.Needed), 1)
			for _, c := range l.contests(ctx, file) {
				switch {
				case !c.lost:
					rivals, ours = append(rivals, c.rival), append(ours, c.soname)
				case c.owner == m:
					// Losing a package's private copy is only worth a note. Losing another package's library defeats the purpose of the vendor's stack.
					p.note("%s may run on Debian's %s, which Debian's %s loads before the package's own", m.name(), c.soname, c.rival)
				default:
					p.report(m.name(), "%s of %s loads Debian's %s first, which may bring Debian's %s in place of that of %s; leave the package out with --exclude",
						file.Path, m.name(), c.rival, c.soname, c.owner.name())
				}
			}
		}
		if l.err != nil {
			return l.err
		}
		if len(rivals) > 0 {
			p.note("%s runs Debian's %s on the bundle's %s; only running it shows that they fit", m.name(), enumerate(sortedSet(rivals)), enumerate(sortedSet(ours)))
		}
	}
	return nil
}
