package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/control"
)

// A shelf is a flat apt repository. It holds copies of packages, so that no root has access to the user's own files.
type shelf string

const (
	currentShelf  shelf = "current"
	previousShelf shelf = "previous"
	vendorShelf   shelf = "vendor"

	shelves = "/run/mofedeb/shelves"

	// scriptLimit ends a maintainer script that hangs. It allows for a driver's compile on a slow machine.
	scriptLimit = 4 * time.Hour
)

func (s shelf) path() string { return shelves + "/" + string(s) }

func (t *trial) fillShelves() error {
	debs := map[shelf][]chroot.FlatDeb{currentShelf: shelved(t.Packages)}
	if t.Previous != nil {
		debs[previousShelf] = shelved(t.Previous.Packages)
	}
	for _, vendor := range t.Vendor {
		debs[vendorShelf] = append(debs[vendorShelf], chroot.FlatDeb{Path: vendor.Path, Control: control.New("Package", vendor.Name), SHA256: vendor.SHA256})
	}
	for name, debs := range debs {
		if err := chroot.WriteFlatRepository(filepath.Join(t.work, "shelves", string(name)), debs); err != nil {
			return err
		}
	}
	return nil
}

func shelved(packages []aptrepo.Package) (debs []chroot.FlatDeb) {
	for _, p := range packages {
		debs = append(debs, chroot.FlatDeb{Path: p.Path, Control: p.Control, SHA256: p.SHA256})
	}
	return debs
}

// A node is a root in which every command runs with chroot's Sealed setting. The
// Debian packages that it needs are installed beforehand.
type node struct {
	root    *chroot.Root
	shelves chroot.Bind
	machine *machine
}

func (t *trial) newNode(ctx context.Context, with, needed []string) (node, error) {
	root, err := t.roots.New(ctx, chroot.Spec{Suite: t.Suite, Packages: with, Then: needed})
	return node{root, chroot.Bind{Host: filepath.Join(t.work, "shelves"), Path: shelves, ReadOnly: true}, t.machine}, err
}

// A pair is a root with our packages, and one with the untouched packages if there are any.
type pair struct {
	ours   node
	vendor *node
}

// fork returns independent copies. Remove them before p.
func (p pair) fork(ctx context.Context) (copies pair, err error) {
	copies.ours = p.ours
	if copies.ours.root, err = p.ours.root.Fork(ctx); err != nil || p.vendor == nil {
		return copies, err
	}
	vendor := *p.vendor
	if vendor.root, err = vendor.root.Fork(ctx); err != nil {
		return copies, errors.Join(err, copies.remove())
	}
	return pair{copies.ours, &vendor}, nil
}

func (p pair) remove() error {
	if p.vendor == nil {
		return p.ours.root.Remove()
	}
	return errors.Join(p.ours.root.Remove(), p.vendor.root.Remove())
}

// command leaves /usr/local off the path, where a faulty package could hide the tools that judge it.
func (n node) command(script string, args ...string) chroot.Command {
	return chroot.Command{Args: chroot.Shell(script, args...), Env: []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, Sealed: true, Binds: []chroot.Bind{n.shelves}}
}

// run returns both streams of a script.
func (n node) run(ctx context.Context, script string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scriptLimit)
	defer cancel()
	output, err := n.root.Output(ctx, n.command(script, args...))
	if err != nil && ctx.Err() == nil {
		n.machine.examine(output, err)
		if _, err := n.root.Output(ctx, n.command("")); err != nil {
			n.machine.fail("no command runs in the root: %v", err)
		}
	}
	return output, err
}

// offer starts a script in which apt has these shelves for its only sources.
func offer(names ...shelf) string {
	script := `
		mkdir -p /run/mofedeb/lists/partial
		export APT_CONFIG=/run/mofedeb/apt.conf
		echo 'Dir::Etc { sourcelist /run/mofedeb/sources.list; sourceparts -; }; Dir::State::lists /run/mofedeb/lists;
			Dir::Cache { pkgcache ""; srcpkgcache ""; }; APT::Get::Assume-Yes true; quiet 1;' >$APT_CONFIG
		: >/run/mofedeb/sources.list
	`
	for _, name := range names {
		script += fmt.Sprintf("echo 'deb [trusted=yes] file:%s ./' >>/run/mofedeb/sources.list\n", name.path())
	}
	return script + "apt-get -qq update\n"
}

// keep copies a root out, if the user asked for that.
func (t *trial) keep(ctx context.Context, n node, name string, round int) error {
	if t.KeepRoots == "" {
		return nil
	}
	if round > 0 {
		name += fmt.Sprint("-", round+1)
	}
	dir := filepath.Join(t.KeepRoots, name)
	// A root holds setuid programs, which other users must not reach.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	c := n.command("cp -aT /run/mofedeb/root /run/mofedeb/kept")
	c.Binds = slices.Concat(c.Binds, []chroot.Bind{{Host: chroot.Itself, Path: "/run/mofedeb/root", ReadOnly: true}, {Host: dir, Path: "/run/mofedeb/kept"}})
	if _, err := n.root.Output(ctx, c); err != nil {
		return fmt.Errorf("cannot keep the root in %s: %w", dir, err)
	}
	t.Progress.Note("kept the root in %s", dir)
	return nil
}
