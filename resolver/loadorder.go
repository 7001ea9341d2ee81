package resolver

import (
	"context"
	"slices"
	"strings"

	"mofedeb/internal/debian/depsolve"
)

// MayLoad reports whether Debian's library of one SONAME may make the loader
// take Debian's copy of another, since its package depends on that one's.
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

// A preemption is a library of ours that one of Debian's, loaded earlier, would bring in Debian's copy.
type preemption struct {
	soname, by string
	owner      *member
}

// preemptions loads a file's libraries breadth first, as ld.so does. The first copy of a SONAME serves
// the whole process, and Debian's libraries do not look for theirs in the RUNPATH of ours.
func (l *loader) preemptions(ctx context.Context, start File) (found []preemption) {
	type object struct {
		soname string
		file   *entry // nil for Debian's
	}
	loaded := map[string]bool{start.Soname: true}
	var debians []string
	for queue := []object{{file: &entry{File: start}}}; len(queue) > 0; queue = queue[1:] {
		user := queue[0].file
		if user == nil {
			debians = append(debians, queue[0].soname)
			continue
		}
		for _, needed := range user.Needed {
			library := l.find(ctx, user.File, needed)
			if loaded[needed] || !library.found {
				continue
			}
			loaded[needed], queue = true, append(queue, object{needed, library.ours})
			if library.ours == nil {
				continue
			}
			if i := slices.IndexFunc(debians, func(soname string) bool { return l.suite.MayLoad(soname, needed) }); i >= 0 {
				found = append(found, preemption{needed, debians[i], library.ours.owner})
			}
		}
	}
	return found
}

func (p *prover) checkLoadOrder(ctx context.Context) error {
	for _, m := range p.members {
		l := p.loaderFor(m)
		for _, file := range m.Files {
			p.check.Cases += min(len(file.Needed), 1)
			for _, lost := range l.preemptions(ctx, file) {
				// A package's private copy is a convenience; another package's library is what the vendor's stack is for.
				if lost.owner == m {
					p.note("%s may run on Debian's %s, which Debian's %s loads before the package's own", m.name(), lost.soname, lost.by)
					continue
				}
				p.report(m.name(), "%s of %s loads Debian's %s first, which may bring Debian's %s in place of that of %s; leave the package out with --exclude",
					file.Path, m.name(), lost.by, lost.soname, lost.owner.name())
			}
		}
		if l.err != nil {
			return l.err
		}
	}
	return nil
}
