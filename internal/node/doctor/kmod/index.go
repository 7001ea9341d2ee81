package kmod

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/rootfs"
)

// An Index finds the module files of one kernel. A nil Index has none.
type Index struct {
	tree    rootfs.Tree
	entries map[string]Entry
	builtin []string
}

// An Entry is what depmod recorded of a module.
type Entry struct {
	Path   string
	InTree bool     // it came with the kernel
	Needs  []string // the modules that load before it
}

// ReadIndex lists the modules that modprobe would choose for a kernel. It
// returns nil if the tree does not hold that kernel's, as in most containers.
func ReadIndex(tree rootfs.Tree, release string) *Index {
	for _, base := range []string{"/lib/modules/", "/usr/lib/modules/"} {
		dir := base + release
		if release == "" || !tree.Exists(dir) {
			continue
		}
		index := &Index{tree, map[string]Entry{}, names(tree.Value(dir + "/modules.builtin"))}
		add := func(file, needs string) {
			if file = path.Join(dir, strings.TrimPrefix(file, dir)); !index.Has(file) {
				index.entries[Name(file)] = Entry{file, strings.HasPrefix(file, dir+"/kernel/"), names(needs)}
			}
		}
		for line := range strings.Lines(tree.Value(dir + "/modules.dep")) {
			if file, needs, ok := strings.Cut(line, ":"); ok {
				add(file, needs)
			}
		}
		// An interrupted installation leaves files that depmod has not seen.
		for _, file := range tree.Glob(dir, "updates/dkms/*.ko*") {
			add(file, "")
		}
		return index
	}
	return nil
}

// Name returns the name of the module in a file, with underscores.
func Name(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}

func names(files string) []string {
	list := strings.Fields(files)
	for i, file := range list {
		list[i] = Name(file)
	}
	return list
}

// Entry returns the zero Entry for a module that the kernel does not have.
func (x *Index) Entry(name string) Entry {
	if x == nil {
		return Entry{}
	}
	return x.entries[Name(name)]
}

// Has reports whether the kernel has a module of that name.
func (x *Index) Has(name string) bool { return x.Entry(name).Path != "" }

// Lacks reports whether the kernel is known to have the code neither as a module nor built in.
func (x *Index) Lacks(name string) bool {
	return x != nil && len(x.entries)+len(x.builtin) > 0 && !x.Has(name) && !slices.Contains(x.builtin, Name(name))
}

// Matching returns the sorted names that fit a path.Match pattern.
func (x *Index) Matching(pattern string) []string {
	if x == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(x.entries)), func(name string) bool {
		ok, _ := path.Match(pattern, name)
		return !ok
	})
}

// Read parses a module that the index has.
func (x *Index) Read(name string) (*Module, error) {
	entry := x.Entry(name)
	file, err := x.tree.Open(entry.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	module, err := Parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry.Path, err)
	}
	module.Entry = entry
	return module, nil
}
