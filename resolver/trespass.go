package resolver

import (
	"context"
	"maps"
	"path"
	"slices"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/fspath"
)

// Trespass is a file that the closed list does not allow.
type Trespass struct {
	File     File
	Standing Standing
	Reason   string // a clause that can follow the file's path
}

// Trespasses returns the files of a package that are outside the allowed paths. For a
// directory that is not empty, only its contents are checked.
func (s *Suite) Trespasses(writer Writer, files []File) (found []Trespass) {
	filled := map[string]bool{"/": true}
	for _, file := range files {
		for dir := path.Dir(file.Path); !filled[dir]; dir = path.Dir(dir) {
			filled[dir] = true
		}
	}
	for _, file := range files {
		if file.Dir && filled[file.Path] {
			continue
		}
		if standing, reason := s.Standing(writer, file); standing != Listed {
			found = append(found, Trespass{file, standing, reason})
		}
	}
	return found
}

func within(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return fspath.Within(name, dir) })
}

func (p *prover) checkPlaces(context.Context) error {
	for _, m := range p.members {
		p.check.Cases += len(m.Files)
		byReason := map[string][]string{}
		var excepted []string
		for _, trespass := range p.suite.Trespasses(Writer{m.name(), m.Kernel}, m.Files) {
			switch name := trespass.File.Path; {
			case within(name, m.reported):
			case trespass.Standing == Overrides || !within(name, m.Exceptions):
				byReason[trespass.Reason] = append(byReason[trespass.Reason], name)
			case trespass.Standing == Unlisted:
				excepted = append(excepted, name)
			}
		}
		for _, reason := range slices.Sorted(maps.Keys(byReason)) {
			p.report(m.name(), "%s ships %s, %s; %s", m.name(), enumerate(byReason[reason]), reason, moveRemedy)
		}
		if len(excepted) > 0 {
			p.note("%s ships %s, outside the places where a package may write; the proof does not cover what that does", m.name(), enumerate(excepted))
		}
	}
	return nil
}

// checkLinks finds the files that dpkg would write through a link, to wherever that leads.
func (p *prover) checkLinks(ctx context.Context) error {
	for _, m := range p.members {
		for _, dir := range m.directories() {
			p.check.Cases++
			for _, link := range p.files[dir] {
				if link.Link == "" {
					continue
				}
				if together, err := p.installTogether(ctx, m, link.owner); err != nil {
					return err
				} else if together {
					p.reportWith(m.name(), []*depsolve.Package{link.owner.control}, "%s writes below %s, which %s makes a link to %s; %s", m.name(), dir, link.owner.name(), link.Link, moveRemedy)
				}
			}
		}
	}
	return nil
}
