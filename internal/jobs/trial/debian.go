package trial

import (
	"context"
	"maps"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/finding"
)

// A survey is a root's tree, and where its shell and its loader find each name.
type survey struct {
	tree    tree
	lookups map[string]string
}

func (n node) survey(ctx context.Context) (s survey, err error) {
	if s.tree, err = n.tree(ctx); err != nil {
		return s, err
	}
	listing, err := n.describe(ctx, "lookups")
	s.lookups = map[string]string{}
	for _, line := range slices.Backward(linesOf(listing)) { // the first answer wins
		if name, answer, ok := strings.Cut(line, "\t"); ok {
			s.lookups[name] = answer
		}
	}
	return s, err
}

// isKernels reports whether a path is one of those where the driver may displace Debian's files.
func isKernels(path string) bool {
	return fspath.Within(path, "/usr/lib/modules") || fspath.Within(path, "/var/lib/dkms")
}

// compareDebian checks that installing ours has changed and shadowed nothing that was there.
func (t *trial) compareDebian(ctx context.Context, n node, before, after survey) {
	t.Progress.Step("Checking that Debian's files, commands and libraries are as they were")
	const remedy = "Drop or move the file with a recipe (docs/recipes.md), or build without the package, with --exclude."
	for _, path := range before.tree.differences(after.tree) {
		if !isKernels(path) && !isIndex(path) {
			t.report.add(checkDebian, finding.Fail, remedy, "%s: Debian's %s.", t.members.owner(path), before.tree.describeChange(path, after.tree))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before.lookups)) {
		if was, now := before.lookups[name], after.lookups[name]; was != now {
			t.report.add(checkDebian, finding.Fail, remedy, "%s: %s was %q, and is now %q.", t.members.owner(fspath.Fold("/"+strings.TrimPrefix(now, "/"))), name, was, now)
		}
	}
	t.report.count(checkDebian, len(before.lookups))

	complaints := slices.DeleteFunc(n.verify(ctx), func(line string) bool {
		_, path, _ := strings.Cut(line, " /")
		path = fspath.Fold("/" + path)
		return isKernels(path) || before.tree.has(path) && before.tree[path] == after.tree[path]
	})
	if len(complaints) > 0 {
		t.report.add(checkDebian, finding.Fail, remedy, "dpkg --verify is no longer clean:%s", quoted(complaints))
	}
}

// isIndex reports whether Debian's own triggers make a file from what every package ships.
func isIndex(path string) bool {
	return slices.ContainsFunc([]string{
		"/usr/lib/udev/hwdb.bin", "/usr/share/info/dir", "/usr/share/info/dir.old", "/usr/share/mime", "/etc/mailcap", "/var/lib/systemd/catalog", "/var/lib/initramfs-tools",
	}, func(index string) bool { return fspath.Within(path, index) })
}

// verify returns what dpkg finds wrong with the files and the state of some packages, or of all.
func (n node) verify(ctx context.Context, names ...string) []string {
	output, err := n.run(ctx, `dpkg --audit; dpkg --verify "$@"`, names...)
	if err != nil && output == "" {
		return []string{err.Error()}
	}
	return linesOf(output)
}
