package trial_test

import (
	"os"
	"path/filepath"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

func library(t *testing.T, path string, l elftest.Library) deb.File {
	l.Soname = filepath.Base(path)
	return deb.File{Path: path, Data: l.Build(t)}
}

func needs(sonames ...string) elftest.Library { return elftest.Library{Needed: sonames} }

func TestEachKindOfFaultIsFoundAndBlamed(t *testing.T) {
	t.Parallel()
	r := newRelease(t, "1")
	r.add(sample{name: "scripts", lost: []deb.File{debtest.Text("/usr/share/scripts/table", "")}, files: []deb.File{
		script("/usr/bin/sibling", "exit 1"),
		script("/usr/bin/caller", "sibling; exit 0"),
		script("/usr/bin/reader", "cat /usr/share/scripts/table || true"),
		script("/usr/bin/silent", "test -e /usr/share/scripts/table"),
		script("/usr/bin/crasher", "kill -SEGV $$"),
		// In our root alone, the second of these gets in the way of the first, as a shared lock file would.
		script("/usr/bin/victim", "sleep 2; [ ! -e /var/tmp/taken ]"),
		script("/usr/bin/vying", "case $0 in /opt/*) touch /var/tmp/taken; esac"),
		script("/usr/bin/adapter", "cat /sys/class/infiniband/mlx5_0/node_guid"),
		script("/usr/bin/it's a name", `[ "$(ls /sys)$(sed -n '3,$s/:.*//p' /proc/net/dev | xargs)" = lo ] || the-root-is-not-sealed`),
	}})
	r.add(sample{name: "libraries", external: []string{"libcuda.so.1"}, files: []deb.File{
		library(t, "/usr/lib/libown.so.1", elftest.Library{}),
		library(t, "/usr/lib/libbound.so.1", elftest.Library{Needed: []string{"libown.so.1", "libc.so.6"}, RunPath: "$ORIGIN"}),
		library(t, "/usr/lib/libunbound.so.1", needs("libown.so.1")),
		library(t, "/usr/lib/libgpu.so.1", needs("libcuda.so.1")),
		library(t, "/usr/lib/libtoonew.so.1", elftest.Library{Needed: []string{"libc.so.6"}, Versions: map[string]string{"libc.so.6": "GLIBC_9.9"}}),
		// Debian's base system has a library of this name.
		library(t, "/usr/lib/libxxhash.so.0", elftest.Library{}),
		library(t, "/usr/lib/libstray.so.1", needs("libxxhash.so.0")),
	}})
	r.add(sample{name: "shadows", extra: []deb.File{script("/usr/local/bin/tac", "")}, postinst: "echo >>/usr/share/common-licenses/BSD; touch /etc/forgotten"})
	r.add(sample{name: "litter", files: []deb.File{
		script("/usr/sbin/caches", `mkdir -p "${0%/*}/__pycache__"; touch "${0%/*}/__pycache__/a.pyc" /etc/state /var/log/a.log`),
	}})
	r.add(sample{name: "evicts", fields: "Conflicts: ed"})
	r.add(sample{name: "rival", fields: "Conflicts: mofed-litter, mofed-shadows", files: []deb.File{script("/usr/bin/rival", "rivals-helper")}})

	o := options(t)
	o.With = []string{"ed"}
	o.KeepRoots = filepath.Join(t.TempDir(), "roots")
	want(t, r.try(o),
		"fail install|mofed-evicts|REMOVED| ed",
		`fail debian|mofed-shadows|command tac was "/usr/bin/tac", and is now "/usr/local/bin/tac"`,
		"fail debian|/usr/share/common-licenses/BSD should be",
		"fail debian|dpkg --verify|/usr/share/common-licenses/BSD",
		"fail loader|mofed-libraries|/opt/mofed/lib/libunbound.so.1|libown.so.1 is not found",
		"fail loader|libstray.so.1|libxxhash.so.0 is Debian's",
		"warn loader|the vendor's own|libtoonew.so.1|GLIBC_9.9",
		"fail commands|mofed-scripts: /opt/mofed/bin/caller --help|status 0|sibling: not found",
		"fail commands|/opt/mofed/bin/reader|/usr/share/scripts/table: No such file",
		"fail commands|/opt/mofed/bin/silent|status 1, and the untouched one with 0",
		"warn commands|/opt/mofed/bin/crasher|the vendor's own|segmentation fault",
		"warn commands|mofed-rival|rivals-helper: not found",
		"fail purge|mofed-litter|/opt/mofed/sbin/__pycache__/a.pyc stays",
		"fail purge|/etc/forgotten stays",
		"fail purge|mofed-shadows|common-licenses/BSD",
		"warn purge|/etc/state",
		"info upgrade", "info kernel|--kernel", "info boot|--boot")
	for _, file := range []string{"repacked/opt/mofed/bin/caller", "untouched/usr/bin/caller", "repacked-2/opt/mofed/bin/rival"} {
		_, err := os.Stat(filepath.Join(o.KeepRoots, file))
		repotest.Check(t, err)
	}
	_, err := trial.Run(t.Context(), o, r.Subject)
	repotest.WantError(t, err, o.KeepRoots, "name a new directory")
}

// twoReleases returns a release and the one before it, each with one sound package.
func twoReleases(t *testing.T) (older, newer *release) {
	older, newer = newRelease(t, "1"), newRelease(t, "2")
	for _, r := range []*release{older, newer} {
		r.add(sample{name: "tool", files: []deb.File{script("/usr/bin/tool", "echo "+r.Version), library(t, "/usr/lib/libtool.so.1", needs("libc.so.6"))}})
	}
	newer.Previous = &older.Release
	return older, newer
}

func TestWhatCannotBeTriedIsAnError(t *testing.T) {
	t.Parallel()
	_, r := twoReleases(t)
	o := options(t)
	o.Kernel = "0.1-absent"
	_, err := trial.Run(t.Context(), o, r.Subject)
	repotest.WantError(t, err, "linux-headers-0.1-absent", "name a kernel")

	r.Previous.Packages[0].SHA256 = r.Packages[0].SHA256
	_, err = trial.Run(t.Context(), options(t), r.Subject)
	repotest.WantError(t, err, r.Previous.Packages[0].Path, "damaged")

	r.Architecture = "riscv64"
	_, err = trial.Run(t.Context(), options(t), r.Subject)
	repotest.WantError(t, err, "riscv64 machine")
}

func TestScriptsPassShellcheck(t *testing.T) {
	testenv.Run(t, "shellcheck", "boot.sh", "jobs.sh", "survey.sh", "traffic.sh")
}
