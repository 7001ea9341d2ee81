package trial

import (
	"context"
	"maps"
	"path"
	"slices"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/finding"
)

// purge removes our packages from a root whose commands have run, and compares its tree with the one before them.
func (t *trial) purge(ctx context.Context, n node, ours members, before, installed tree) error {
	t.Progress.Step("Purging, and comparing the tree")
	used, err := n.tree(ctx)
	if err != nil {
		return err
	}
	if output, err := n.run(ctx, offer()+`apt-get purge -- "$@"`, ours.names()...); err != nil {
		t.report.add(checkPurge, finding.Fail, remedyRecipe, "apt-get purge fails:%s", dpkgsComplaint(output))
		return nil
	}
	purged, err := n.tree(ctx)
	if err != nil {
		return err
	}
	t.report.count(checkPurge, len(ours))
	left, data := leftovers(before, installed, used, purged)
	byOwner := map[string][]string{}
	for _, file := range left {
		line := file + " stays"
		if before.has(file) {
			line = before.describeChange(file, purged)
		}
		owner := ours.owner(file)
		byOwner[owner] = append(byOwner[owner], line)
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		t.report.add(checkPurge, finding.Fail, remedyRecipe, "%s: after apt-get purge:%s", owner, quoted(byOwner[owner]))
	}
	if len(data) > 0 {
		t.report.add(checkPurge, finding.Warn, "", "The vendor's commands changed these when they ran, and a purge does not undo that:%s", quoted(data))
	}
	return nil
}

// leftovers lists how the tree after a purge differs from the original: changes that a package should have undone, and
// data that the commands wrote. For a directory that remains, it lists only the contents.
func leftovers(before, installed, used, purged tree) (left, data []string) {
	stays := purged.without(before)
	for file := range purged {
		delete(stays, path.Dir(file))
	}
	for _, file := range slices.Concat(before.differences(purged), stays.paths()) {
		byCommand := !installed[file].same(used[file])
		switch {
		case isIndex(file), isKernelState(file):
		case !byCommand, !before.has(file) && amongOurCode(file, before, installed):
			left = append(left, file)
		case path.Base(path.Dir(file)) != "__pycache__": // Debian's Python keeps its own
			data = append(data, file)
		}
	}
	return left, data
}

// amongOurCode reports whether a new file lies in a directory that our packages brought, outside those for settings and state.
func amongOurCode(file string, before, installed tree) bool {
	dir := path.Dir(file)
	for dir != "/" && !installed.has(dir) {
		dir = path.Dir(dir)
	}
	return !before.has(dir) && !fspath.Within(dir, "/etc") && !fspath.Within(dir, "/var")
}

// isKernelState reports whether depmod or DKMS keeps a file for itself.
func isKernelState(file string) bool {
	index, _ := path.Match("/usr/lib/modules/*/modules.*", file)
	key, _ := path.Match("/var/lib/dkms/mok.*", file)
	return index || key
}
