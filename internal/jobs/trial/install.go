package trial

import (
	"context"
	"slices"
	"strings"

	"mofedeb/internal/bundle"
	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/finding"
)

const aptInstall = `apt-get --no-remove install -- "$@"`

// install puts user space in first, so that it is tried even if the driver does not compile. It returns what is installed.
func (t *trial) install(ctx context.Context, n node, wanted members) members {
	user, kernel := wanted.where((*member).userSpace), wanted.where(func(m *member) bool { return !m.userSpace() })
	t.Progress.Step("Installing %d packages with apt", len(user))
	if output, err := n.run(ctx, offer(currentShelf)+aptInstall, user.names()...); err != nil {
		t.report.add(checkInstall, finding.Fail, remedyRecipe, "apt-get install fails:%s", dpkgsComplaint(output))
		return nil
	}
	t.report.count(checkInstall, len(user))
	if len(kernel) > 0 && t.installKernel(ctx, n, kernel) {
		t.report.count(checkInstall, len(kernel))
		return wanted
	}
	return user
}

// dpkgsComplaint quotes the output from just before dpkg's first error, which names the package.
func dpkgsComplaint(output string) string {
	lines := linesOf(output)
	first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "dpkg: error") })
	if first < 0 {
		return aptsComplaint(output)
	}
	return quoted(lines[max(0, first-4):min(len(lines), first+4)])
}

// installUntouched installs the vendor's packages as its installer would, but with force: the bundle
// may be for another distribution, and its scripts may expect an adapter.
const installUntouched = `
	timeout -k 10 1800 dpkg --force-all --abort-after=9999 --unpack "$@" || true
	timeout -k 10 1800 dpkg --force-all --abort-after=9999 --configure --pending || true
	ldconfig`

// vendorNode returns a root with the untouched packages, or nil if there are none. It omits the --with packages: their
// libraries would break the vendor's programs, which would hide the same failures in ours.
func (t *trial) vendorNode(ctx context.Context, installed members) (*node, error) {
	var debs []string
	for _, m := range installed.where(func(m *member) bool { return m.Vendor != nil && len(m.dkmsSources()) == 0 }) {
		if i := slices.IndexFunc(t.Vendor, func(d bundle.Deb) bool { return d.Name == m.Vendor.Name }); i >= 0 {
			debs = append(debs, vendorShelf.path()+"/"+chroot.FlatName(t.Vendor[i].SHA256))
		}
	}
	if len(debs) == 0 {
		return nil, nil
	}
	t.Progress.Step("Installing the %d untouched packages in a second root", len(debs))
	r, err := t.plan(ctx, nil, currentShelf, t.members, installed.names())
	if err != nil {
		return nil, err
	}
	n, err := t.newNode(ctx, nil, r.debian)
	if err != nil {
		return nil, err
	}
	if output, err := n.run(ctx, installUntouched, debs...); err != nil || strings.Contains(output, "dpkg: error") {
		t.machine.hear(output)
		t.report.add(checkInstall, finding.Info, "", "The untouched packages do not install cleanly, so some of ours may lack a comparison:%s", dpkgsComplaint(output))
	}
	return &n, nil
}
