package kmod

import (
	"fmt"
	"path"
	"strings"

	"mofedeb/internal/node/doctor/rootfs"
)

// An Index finds the module files of one kernel.
type Index struct {
	tree  rootfs.Tree
	paths map[string]string
}

// ReadIndex lists the modules that modprobe would choose for a kernel. It
// returns nil if the tree does not hold that kernel's, as in most containers.
func ReadIndex(tree rootfs.Tree, release string) *Index {
	for _, base := range []string{"/lib/modules/", "/usr/lib/modules/"} {
		dir := base + release
		if release == "" || !tree.Exists(dir) {
			continue
		}
		index := &Index{tree, map[string]string{}}
		for line := range strings.Lines(tree.Value(dir + "/modules.dep")) {
			if file, _, ok := strings.Cut(line, ":"); ok {
				index.add(path.Join(dir, strings.TrimPrefix(file, dir)))
			}
		}
		// An interrupted installation leaves files that depmod has not seen.
		for _, file := range tree.Glob(dir, "updates/dkms/*.ko*") {
			index.add(file)
		}
		return index
	}
	return nil
}

func (x *Index) add(file string) {
	if name := Name(file); x.paths[name] == "" {
		x.paths[name] = file
	}
}

// Name returns the name of the module in a file, with underscores.
func Name(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}

// Has reports whether the kernel has a module of that name.
func (x *Index) Has(name string) bool { return x != nil && x.paths[Name(name)] != "" }

// Matching returns the names that fit a path.Match pattern, in no order.
func (x *Index) Matching(pattern string) []string {
	if x == nil {
		return nil
	}
	var names []string
	for name := range x.paths {
		if ok, _ := path.Match(pattern, name); ok {
			names = append(names, name)
		}
	}
	return names
}

// Read parses a module that the index has.
func (x *Index) Read(name string) (*Module, error) {
	filename := x.paths[Name(name)]
	file, err := x.tree.Open(filename)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	module, err := Parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	module.Path = filename
	return module, nil
}
