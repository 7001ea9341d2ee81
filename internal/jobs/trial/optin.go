package trial

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/finding"
	"mofedeb/resolver"
)

// debiansUsers are Debian's packages of RDMA and MPI programs, which the release must leave working.
func debiansUsers() []string {
	return []string{"ibverbs-providers", "ibverbs-utils", "infiniband-diags", "libfabric-bin", "netpipe-openmpi", "openmpi-bin", "perftest", "rdmacm-utils", "ucx-utils"}
}

// file returns the first path of the packages whose end matches a pattern, or "".
func (all members) file(pattern string) string {
	matches := regexp.MustCompile(pattern + "$").MatchString
	for _, m := range all {
		if i := slices.IndexFunc(m.files, func(f resolver.File) bool { return matches(f.Path) }); i >= 0 {
			return m.files[i].Path
		}
	}
	return ""
}

// prefix returns the directory of the opt-in's files, or "" if the packages lack them.
func (all members) prefix() string {
	return strings.TrimSuffix(all.named([]string{"mofed-env"}).file(`/env-libs\.sh`), "/env-libs.sh")
}

func (m *member) hasLibrary() bool {
	return slices.ContainsFunc(m.files, func(f resolver.File) bool { return f.Soname != "" })
}

// tryDebiansUsers installs user space beside Debian's RDMA and MPI programs, in a root of its own, and tries those.
func (t *trial) tryDebiansUsers(ctx context.Context) (err error) {
	wanted := t.members.where(func(m *member) bool {
		return m.userSpace() && t.tried[m.Name] && (t.Traffic || m.hasLibrary() && t.members.prefix() != "")
	})
	if len(wanted) == 0 {
		return nil
	}
	t.Progress.Step("Installing %d packages beside Debian's RDMA and MPI programs", len(wanted))
	with := slices.Concat(debiansUsers(), t.trafficSystem())
	r, err := t.plan(ctx, with, currentShelf, t.members, wanted.names())
	if err != nil {
		return err
	}
	n, err := t.newNode(ctx, with, r.debian)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.root.Remove()) }()
	if output, err := n.run(ctx, offer(currentShelf)+aptInstall, r.ours...); err != nil {
		t.report.add(checkInstall, finding.Fail, remedyRecipe, "apt-get install fails beside Debian's RDMA and MPI programs:%s", dpkgsComplaint(output))
		return nil
	}
	installed := t.members.named(r.ours)
	if omitted := except(wanted.names(), r.ours); len(omitted) > 0 {
		t.report.add(checkOptIn, finding.Info, "", "Not installed beside Debian's RDMA and MPI programs, because of conflicts: %s.", strings.Join(omitted, ", "))
	}
	if err := t.tryOptIns(ctx, n, installed.prefix()); err != nil {
		return err
	}
	return t.tryTraffic(ctx, n, installed)
}

// listUsersFiles prints the packages' programs, and the plug-in through which Open MPI 4 reaches UCX.
const listUsersFiles = `dpkg --listfiles "$@" | grep -E '^(/usr)?/s?bin/.'; find /usr/lib -name mca_pml_ucx.so`

// tryOptIns loads Debian's programs under each opt-in. One that would break them has to refuse.
func (t *trial) tryOptIns(ctx context.Context, n node, prefix string) error {
	if prefix == "" {
		return nil
	}
	listing, err := n.run(ctx, listUsersFiles, debiansUsers()...)
	if err != nil {
		return err
	}
	files := linesOf(listing)
	t.Progress.Step("Loading %d of Debian's programs under each opt-in", len(files))
	plain, err := t.traceWith(ctx, n, files, nil)
	if err != nil {
		return err
	}
	t.report.count(checkOptIn, len(slices.DeleteFunc(slices.Clone(plain), func(tr trace) bool { return len(tr.loaded) == 0 })))
	for _, optIn := range []string{prefix + "/env.sh", prefix + "/env-libs.sh"} {
		output, err := n.run(ctx, `. "$1"; env | grep ^LD_ || true`, optIn)
		if err != nil && strings.Contains(output, "nothing was changed") {
			t.report.add(checkOptIn, finding.Warn, "", "%s refuses, so only the vendor's own programs can use this release's libraries:%s", optIn, quoted(linesOf(output)))
			continue
		} else if err != nil {
			t.report.add(checkOptIn, finding.Fail, remedyRecipe, "%s fails:%s", optIn, lastWords(output))
			continue
		}
		variables := slices.DeleteFunc(linesOf(output), func(line string) bool { return !strings.HasPrefix(line, "LD_") })
		traces, err := t.traceWith(ctx, n, files, variables)
		if err != nil {
			return err
		}
		t.judgeOptIn(optIn, files, plain, traces)
	}
	return nil
}

func (t *trial) judgeOptIn(optIn string, files []string, plain, optedIn []trace) {
	var broken []string
	for i, file := range files {
		if faults := except(optedIn[i].faults(nil, true), plain[i].faults(nil, true)); len(faults) > 0 {
			broken = append(broken, path.Base(file)+": "+faults[0])
		}
	}
	if len(broken) > 0 {
		t.report.add(checkOptIn, finding.Fail, "If an earlier mofedeb built the release, build it again. Otherwise leave the library's package out with --exclude.",
			"After %s, these of Debian's no longer load:%s", optIn, quoted(broken))
	}
}

func (t *trial) traceWith(ctx context.Context, n node, files, variables []string) (traces []trace, err error) {
	var jobs []job
	for _, file := range files {
		jobs = append(jobs, job{file, slices.Concat(variables, []string{"/usr/bin/ldd", "-r", file})})
	}
	outcomes, err := t.runJobs(ctx, n, jobs, sideBySide(5*time.Minute))
	for _, o := range outcomes {
		traces = append(traces, parseTrace(o.output))
	}
	return traces, err
}
