package resolver

import (
	"context"
	"maps"
	"path"
	"slices"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/fspath"
)

const moveRemedy = "move it with a recipe, or leave the package out with --exclude"

// directories returns those that m ships, and those above its files.
func (m *member) directories() []string {
	dirs := map[string]bool{"/": true}
	for _, file := range m.Files {
		dir := file.Path
		if !file.Dir {
			dir = path.Dir(dir)
		}
		for ; !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

// sharedWithDebian returns m's files that Debian also ships, by Debian's package.
func (s *Suite) sharedWithDebian(m *member) map[string][]string {
	shared := map[string][]string{}
	for _, file := range m.Files {
		if !file.Dir {
			for _, owner := range s.Owners(file.Path) {
				shared[owner] = append(shared[owner], file.Path)
			}
		}
	}
	return shared
}

func (p *prover) checkPaths(context.Context) error {
	for _, m := range p.members {
		p.check.Cases += len(m.Files)
		shared := p.suite.sharedWithDebian(m)
		for _, owner := range slices.Sorted(maps.Keys(shared)) {
			m.reported = append(m.reported, shared[owner]...)
			p.report(m.name(), "%s and %s %s both ship %s; %s", m.name(), p.suite.whose(owner), owner, enumerate(shared[owner]), moveRemedy)
		}
		for _, file := range m.Files {
			if !file.Dir && p.suite.IsDirectory(file.Path) {
				m.reported = append(m.reported, file.Path)
				p.report(m.name(), "%s ships %s as a file, but in Debian it is a directory; %s", m.name(), file.Path, moveRemedy)
			}
		}
		for _, dir := range m.directories() {
			if p.suite.IsDirectory(dir) {
				continue
			}
			if owners := p.suite.Owners(dir); len(owners) > 0 {
				m.reported = append(m.reported, dir)
				p.report(m.name(), "%s ships %s as a directory, but in %s %s it is a file or link; %s", m.name(), dir, p.suite.whose(owners[0]), enumerate(owners), moveRemedy)
			}
		}
	}
	return nil
}

// checkOverlaps finds the files over which dpkg would stop an installation of two of the packages.
func (p *prover) checkOverlaps(ctx context.Context) error {
	for position, m := range p.members {
		shared := map[*member][]string{}
		for _, file := range m.Files {
			for _, other := range p.files[file.Path] {
				if !file.Dir {
					shared[other.owner] = append(shared[other.owner], file.Path)
				}
			}
		}
		for _, other := range p.members[:position+1] {
			delete(shared, other)
		}
		for _, dir := range m.directories() {
			for _, other := range p.files[dir] {
				if other.Link == "" {
					shared[other.owner] = append(shared[other.owner], dir)
				}
			}
		}
		p.check.Cases += len(m.Files)
		for _, other := range p.members {
			if len(shared[other]) == 0 || other.name() == m.name() || replaces(m.control, other.control) || replaces(other.control, m.control) {
				continue
			}
			if together, err := p.installTogether(ctx, m, other); err != nil {
				return err
			} else if together {
				p.reportWith(m.name(), []*depsolve.Package{other.control}, "%s and %s can be installed together, but both ship %s; %s", m.name(), other.name(), enumerate(shared[other]), moveRemedy)
			}
		}
	}
	return nil
}

func (p *prover) installTogether(ctx context.Context, a, b *member) (bool, error) {
	answer, err := p.solver.Install(ctx, depsolve.Request{Packages: []*depsolve.Package{a.control, b.control}})
	return answer.Failure == nil, err
}

// replaces reports whether dpkg lets a overwrite the files of b.
func replaces(a, b *depsolve.Package) bool {
	for relation := range control.ScanRelations(a.Replaces) {
		if relation.Name == b.Name && relation.Allows(b.Version) {
			return true
		}
	}
	return false
}

// visibleNames returns the names by which the loader finds a file with no help from RUNPATH.
func (s *Suite) visibleNames(file File) []string {
	name := path.Base(file.Path)
	if file.Dir || !slices.Contains(fspath.LoaderDirs(s.architecture), path.Dir(file.Path)) {
		return nil
	}
	if file.Soname != "" && file.Soname != name {
		// ldconfig makes the link, if the package does not.
		return []string{file.Soname, name}
	}
	if isLibrary, _ := path.Match("*.so*", name); isLibrary {
		return []string{name}
	}
	return nil
}

func (p *prover) checkSonames(ctx context.Context) error {
	for _, m := range p.members {
		for _, file := range m.Files {
			if file.Soname != "" {
				p.check.Cases++
			}
			if !file.Dir && path.Dir(file.Path) == "/etc/ld.so.conf.d" {
				m.reported = append(m.reported, file.Path)
				p.report(m.name(), "%s ships %s, which changes the libraries of every program; drop it with a recipe", m.name(), file.Path)
			}
			// ldconfig goes by the SONAME of what a link leads to.
			if file.Link != "" && len(p.suite.visibleNames(file)) > 0 {
				if target := p.loaderFor(m).open(ctx, "/", file.Path, 0); target.ours != nil {
					file.Soname = target.ours.Soname
				}
			}
			for _, name := range p.suite.visibleNames(file) {
				if owners := p.suite.libraryPackages(name); len(owners) > 0 {
					m.reported = append(m.reported, file.Path)
					p.report(m.name(), "%s puts %s into %s, where the loader confuses it with that of %s %s; %s",
						m.name(), name, path.Dir(file.Path), p.suite.whose(owners[0]), owners[0], moveRemedy)
				}
			}
		}
	}
	return nil
}
