package sourcebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/debian/chroot"
)

const builderUID = 1000

// unpackScript takes the directory in the tarball that holds debian/, and the builder's ID.
const unpackScript = `
mkdir -p /build/unpacked
tar -C /build/unpacked --no-same-owner -xf /mnt/source
mv "$(realpath "/build/unpacked/$1")" /build/source
echo "builder:x:$2:$2::/build:/bin/sh" >>/etc/passwd
echo "builder:x:$2:" >>/etc/group
chown -R builder:builder /build
`

// offerScript makes apt prefer the packages built so far to Debian's, whatever their versions.
const offerScript = `
cp -r /mnt/earlier /srv/earlier
cd /srv/earlier
dpkg-scanpackages . >Packages
list=/etc/apt/sources.list.d/earlier.list
echo 'deb [trusted=yes] file:/srv/earlier ./' >$list
for deb in *.deb; do
	dpkg-deb --show --showformat 'Package: ${Package}\nPin: version ${Version}\nPin-Priority: 1001\n\n' "$deb"
done >/etc/apt/preferences.d/earlier
apt-get -qq update --no-list-cleanup -o Dir::Etc::SourceList=$list -o Dir::Etc::SourceParts=/nonexistent
`

// Script is the shell code that compiles the source in the current directory. Options for dpkg-buildpackage may follow it.
// The vendor's rules take kernelver for the running kernel unless it is set. The repack has no use for -dbgsym packages.
// Nor has it for the vendor's Maintainer and Uploaders, some of which the dpkg of Debian 14 refuses.
// A newer compiler must not stop code that was written before it, with a warning or, from GCC 15 on, by reading it as C23.
const Script = `
find debian -maxdepth 1 -type f -name 'control*' -exec sed -Ei 's/^(Maintainer|Uploaders):/X-&/I; s/^Source:.*/&\nMaintainer: ` + buildinfo.Maintainer + `/I' {} +
for headers in /lib/modules/*/build; do
	if [ -d "$headers" ]; then export kernelver="${kernelver:-$(basename "${headers%/build}")}"; fi
done
export DEB_BUILD_OPTIONS="parallel=$(nproc) noautodbgsym $DEB_BUILD_OPTIONS"
export DEB_CFLAGS_APPEND="-Wno-error $DEB_CFLAGS_APPEND" DEB_CXXFLAGS_APPEND="-Wno-error $DEB_CXXFLAGS_APPEND"
[ "$(gcc -dumpversion)" -lt 15 ] || DEB_CFLAGS_APPEND="-std=gnu17 $DEB_CFLAGS_APPEND"
eval "${` + setupVariable + `:-}"
dpkg-buildpackage --build=binary --no-sign`

// buildFailure is a fault of one source. Any other error stops all builds.
type buildFailure struct{ reason string }

func (f *buildFailure) Error() string { return f.reason }

// compile builds s against the earlier debs, and leaves its own in out.
func (b *builder) compile(ctx context.Context, s *source, earlier []string, out, logPath string) (err error) {
	if b.store == nil {
		b.notify("preparing a clean %s root", b.Suite)
		if b.store, err = b.Store(); err != nil {
			return err
		}
	}
	root, err := b.newRoot(ctx, s)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Remove()) }()
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()

	b.notify("building %s (log: %s)", s.name, logPath)
	j := job{source: s, root: root, log: log}
	if err := j.prepare(ctx, earlier); err != nil {
		return err
	}
	err = j.run(ctx, "debian/rules failed", chroot.Command{
		Args: chroot.Shell(Script),
		Dir:  "/build/source", UID: builderUID, Offline: true,
		// These debs are soon unpacked again, so tight compression is wasted on them.
		Env: append([]string{"HOME=/build", "USER=builder", "DPKG_DEB_COMPRESSOR_LEVEL=1"}, s.env...),
	})
	if err != nil {
		return err
	}
	return j.run(ctx, "it made no package", chroot.Command{
		Args:  chroot.Shell("install -m 644 /build/*.deb /build/*.buildinfo /mnt/out"),
		Binds: []chroot.Bind{{Host: out, Path: "/mnt/out"}},
	})
}

// job is one source in its root.
type job struct {
	*source
	root *chroot.Root
	log  *os.File
}

func (j job) prepare(ctx context.Context, earlier []string) error {
	err := j.run(ctx, "its tarball does not unpack", chroot.Command{
		Args:  chroot.Shell(unpackScript, j.top, strconv.Itoa(builderUID)),
		Binds: []chroot.Bind{{Host: j.tarball, Path: "/mnt/source", ReadOnly: true}},
	})
	if err != nil {
		return err
	}
	if len(earlier) > 0 {
		offer := chroot.Command{Args: chroot.Shell(offerScript)}
		for _, deb := range earlier {
			offer.Binds = append(offer.Binds, chroot.Bind{Host: deb, Path: "/mnt/earlier/" + filepath.Base(deb), ReadOnly: true})
		}
		if err := j.run(ctx, "apt refused the packages built before it", offer); err != nil {
			return err
		}
	}
	if len(j.extra) > 0 {
		if err := j.aptGet(ctx, append([]string{"satisfy", "--"}, j.extra...)...); err != nil {
			return err
		}
	}
	profiles := ""
	for _, variable := range j.env {
		if value, ok := strings.CutPrefix(variable, "DEB_BUILD_PROFILES="); ok {
			profiles = strings.Join(strings.Fields(value), ",")
		}
	}
	return j.aptGet(ctx, "build-dep", "-o", "APT::Build-Profiles="+profiles, "/build/source")
}

func (j job) aptGet(ctx context.Context, args ...string) error {
	out, err := j.root.AptGet(ctx, append([]string{"--allow-downgrades"}, args...)...)
	fmt.Fprint(j.log, out)
	return j.blame("its build dependencies cannot be installed", err)
}

func (j job) run(ctx context.Context, failure string, c chroot.Command) error {
	c.Stdout, c.Stderr = j.log, j.log
	return j.blame(failure, j.root.Run(ctx, c))
}

// blame turns a command's exit status into a buildFailure.
func (j job) blame(failure string, err error) error {
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		return err
	}
	if log, err := os.ReadFile(j.log.Name()); err == nil {
		if line := firstError(string(log)); line != "" {
			failure += ": " + line
		}
	}
	return &buildFailure{failure}
}

// firstError picks the line that most likely says why a build stopped.
func firstError(log string) string {
	log, _, _ = strings.Cut(log, "==> config.log <==") // debhelper appends it, and it is full of expected errors
	const tail = 32 << 10                              // earlier errors were survived
	find := func(signs string) string {
		return strings.TrimSpace(regexp.MustCompile(`(?m)^.*(` + signs + `).*$`).FindString(log[max(0, len(log)-tail):]))
	}
	// The first kind is fatal. A script may get over a missing command.
	line := cmp.Or(find(`(^configure|:\d+): (fatal )?error: |CMake Error`), find(`: (fatal )?error: |Depends: .* (but|not) |(: |command )not found$|^E: |\*\*\* `))
	return strings.ToValidUTF8(line[:min(len(line), 200)], "")
}
