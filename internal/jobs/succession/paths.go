package succession

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"mofedeb/internal/debian/fspath"
	"mofedeb/repack"
)

// handOverPaths sees to each path that another build gives to another package, or has in another form.
func (f *fitter) handOverPaths() error {
	steps := steps{}
	for _, n := range f.history {
		for _, old := range n.packages {
			paths := old.tree()
			for _, path := range slices.Sorted(maps.Keys(paths)) {
				if err := f.handOver(n, old, paths[path], steps); err != nil {
					return fmt.Errorf("cannot read %s of %s: %w; run `mofedeb repo verify`", old.name, n.Build, err)
				}
			}
		}
	}
	steps.addScripts()
	return nil
}

func (f *fitter) handOver(n neighbour, old *predecessor, was entry, steps steps) error {
	path := fspath.Fold(was.path)
	if p := f.packages[old.name]; p != nil && len(f.owners[path]) == 0 && !was.dir {
		steps.retireConffile(p, old, was.path)
	}
	for _, p := range f.owners[path] {
		now := p.tree[path]
		if was.dir && now.dir {
			continue
		}
		if p.Name != old.name {
			p.exclude(old)
		}
		// dpkg never puts a link in the place of a directory, nor a directory in the place of a link.
		switch {
		case was.dir && now.link != "":
			steps.add(p, step{kind: becomeLink, path: now.path, other: now.link}, old)
		case now.dir:
			steps.add(p, step{kind: leaveLink, path: now.path}, old)
			if err := f.allowReturnToLink(p, now, n, old, steps); err != nil {
				return err
			}
		}
	}
	return nil
}

// allowReturnToLink lets a node go to a build that has a link where p has a directory, and no script for that.
// If the link is another package's, p makes it when it has been removed. If it is p's own, p clears
// the way beforehand; but dpkg then deletes p's old files through the link. Whatever
// it could hit there must therefore be unpacked afterwards, and cannot be Debian's.
func (f *fitter) allowReturnToLink(p *successor, dir entry, n neighbour, old *predecessor, steps steps) error {
	if old.deb == "" {
		return nil // no node can go to a pruned build
	}
	path := fspath.Fold(dir.path)
	link, err := old.readLink(old.tree()[path].path)
	if err != nil || link == "" {
		return err
	}
	if p.Name != old.name {
		steps.add(p, step{kind: makeLink, path: dir.path, other: link}, old)
		return nil
	}
	target := fspath.LinkTarget(dir.path, link)
	var hit []string
	for name, e := range p.tree {
		if !e.dir && fspath.Within(name, path) {
			hit = append(hit, target+name[len(path):])
		}
	}
	if slices.ContainsFunc(hit, func(name string) bool {
		return len(f.suite.Owners(name)) > 0 || fspath.Within(name, "/etc") && !fspath.Within(path, "/etc")
	}) {
		return nil
	}
	for _, other := range n.packages {
		if paths := other.tree(); other != old && slices.ContainsFunc(hit, func(name string) bool { return paths[name].path != "" }) {
			p.exclude(other)
		}
	}
	steps.add(p, step{kind: returnToLink, path: dir.path}, old)
	return nil
}

// retireConffile takes away a conffile that no package has any more, which dpkg would leave in
// force. If it has only moved, the administrator's changes move with it.
func (s steps) retireConffile(p *successor, old *predecessor, path string) {
	was := repack.FilePlan{From: path, Conffile: fspath.Within(path, "/etc")} // the manifest does not describe an unchanged file
	if i := slices.IndexFunc(old.record.Files, func(file repack.FilePlan) bool { return file.Path == path }); i >= 0 {
		was = old.record.Files[i]
	}
	if !was.Conffile {
		return
	}
	retired := step{kind: retireConffile, path: path}
	if i := slices.IndexFunc(p.Files, func(file repack.FilePlan) bool { return file.Conffile && file.From == cmp.Or(was.From, path) }); i >= 0 {
		retired.other = p.Files[i].Path
	}
	s.add(p, retired, old)
}
