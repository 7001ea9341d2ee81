package bundle

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/disk"
)

// readLoose takes the packages that are there. An unsigned index proves nothing, and is often stale in a rebuilt bundle.
func (r *reader) readLoose(ctx context.Context, l *layout, e evidence) error {
	names := current(l.filter(func(name string) bool {
		return l.kinds[name] == unpack.Deb || strings.HasSuffix(strings.ToLower(name), ".deb")
	}))
	var found []Deb
	for _, name := range names {
		d, err := identify(l.tree[name].Path)
		if err == nil && isDOCAHost(d.Name) && !r.excludes(d.Name) {
			return r.refuse("holds "+name+", a whole bundle, among other packages", "give that file alone, or pass --exclude "+d.Name)
		} else if err == nil {
			d.Size = l.tree[name].Size
			found = append(found, d)
			continue
		}
		project, _, _ := strings.Cut(path.Base(name), "_")
		if !l.isLostLink(name, names) && !r.excludes(project) {
			return r.refuse(fmt.Sprintf("holds %s, which is not a valid package (%v)", name, strings.TrimPrefix(err.Error(), path.Base(name)+": ")),
				"download it again, or remove that file")
		}
	}
	if len(found) == 0 {
		return r.refuse("holds no Debian packages", downloadAgain)
	}
	if err := r.choose(found, e); err != nil {
		return err
	}
	return r.eachDeb(ctx, "Reading", runtime.GOMAXPROCS(0), func(_ context.Context, d *Deb) (err error) {
		d.SHA256, err = disk.SHA256(d.Path)
		return err
	})
}

// isLostLink recognises the stub that Windows leaves for a symlink: a small file named like a real package elsewhere.
func (l *layout) isLostLink(name string, names []string) bool {
	return l.kinds[name] != unpack.Deb && l.tree[name].Size < 2048 && slices.ContainsFunc(names, func(other string) bool {
		return path.Base(other) == path.Base(name) && l.kinds[other] == unpack.Deb
	})
}

// identify reads a package's control file, and nothing of its payload.
func identify(file string) (Deb, error) {
	archive, err := deb.Open(file)
	if err != nil {
		return Deb{}, err
	}
	defer archive.Close()
	d := describe(archive.Control)
	d.Path = file
	return d, nil
}

func describe(p control.Paragraph) Deb {
	return Deb{Name: p.Get("Package"), Version: p.Get("Version"), Architecture: p.Get("Architecture")}
}

// digestOfContents is the checksum of a bundle that is a directory. It depends on the packages used, not on their paths.
func (r *reader) digestOfContents() (string, error) {
	var list strings.Builder
	for _, d := range r.Debs {
		fmt.Fprintf(&list, "%s  %s\n", d.SHA256, d.Name)
	}
	for _, source := range r.Sources {
		digest, err := disk.SHA256(source)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&list, "%s  %s\n", digest, filepath.Base(source))
	}
	return hexSHA256([]byte(list.String())), nil
}
