package prebuilt

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/disk"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/driver/peermem"
)

var (
	//go:embed prepare.sh
	prepareScript string
	//go:embed build.sh
	buildScript string
)

func (j *job) newRoot(ctx context.Context, aptSources []string, packages ...string) (*chroot.Root, error) {
	roots, err := chroot.Open(ctx, j.Debian.CacheDir, j.Debian.Mirror, aptSources...)
	if err != nil {
		return nil, err
	}
	return roots.New(ctx, chroot.Spec{Suite: j.Debian.Suite, Packages: packages})
}

// compileMissing fills the cache, in a throw-away root that has no network while the vendor's code runs.
func (j *job) compileMissing(ctx context.Context, p plan, units []unit, work string) (err error) {
	j.Progress.Step("Preparing a %s root with the headers of %s", j.Debian.Suite, p.kernel)
	root, err := j.newRoot(ctx, j.Debian.AptSources, "build-essential", "fakeroot")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Remove()) }()
	if p.needsBackports() {
		if _, err := root.Output(ctx, chroot.Command{Args: chroot.Shell(prepareScript, "backports", j.Debian.Suite)}); err != nil {
			return err
		}
	}
	if err := j.installHeaders(ctx, root, p.kernel); err != nil {
		return err
	}
	// Other modules are built only against the driver, so any other package is installed only if it has to be compiled.
	needed := units[:1:1]
	for _, u := range units[1:] {
		if !u.cached() {
			needed = append(needed, u)
		}
	}
	if err := j.installSources(ctx, root, needed, p.pins, work); err != nil {
		return err
	}
	for _, u := range needed {
		if u.cached() {
			result := chroot.Bind{Host: u.result(), Path: "/mofedeb/result", ReadOnly: true}
			if _, err := root.Output(ctx, chroot.Command{Args: chroot.Shell(buildScript, "restore", p.kernel, u.Name()), Binds: []chroot.Bind{result}, Offline: true}); err != nil {
				return fmt.Errorf("cannot use %s; delete it to compile again: %w", u.entry, err)
			}
		} else if err := j.compileUnit(ctx, root, p, u); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) installHeaders(ctx context.Context, root *chroot.Root, kernel string) error {
	if len(j.Headers) == 0 {
		headers, _ := headersOf(j.suite, kernel)
		if _, err := root.Output(ctx, chroot.Command{Args: chroot.Shell(prepareScript, "without-image", kernel, headers.Version)}); err != nil {
			return err
		}
		return root.Install(ctx, headers.Name+"="+headers.Version, "dkms")
	}
	var binds []chroot.Bind
	for i, file := range j.Headers {
		binds = append(binds, chroot.Bind{Host: file, Path: "/mofedeb/headers/" + strconv.Itoa(i) + ".deb", ReadOnly: true})
	}
	if _, err := root.Output(ctx, chroot.Command{Args: chroot.Shell(prepareScript, "own-headers", kernel), Binds: binds}); err != nil {
		return fmt.Errorf("cannot use the packages given with --headers: %w", err)
	}
	return nil
}

// signsOfOFED are the packages by which Lustre's configure knows to build for OFED.
var signsOfOFED = []string{"mlnx-ofed-kernel-modules", "mofed-ofed-scripts"}

// installSources installs DKMS packages without compiling them.
func (j *job) installSources(ctx context.Context, root *chroot.Root, units []unit, pins []string, work string) error {
	repository, err := j.showRelease(work)
	if err != nil {
		return err
	}
	var names []string
	for _, u := range units {
		names = append(names, u.Name()+"="+u.version())
	}
	if slices.ContainsFunc(units, unit.fromDebian) {
		names = append(names, pins...)
		for _, name := range signsOfOFED {
			if m, found := j.release.newest(name); found {
				names = append(names, name+"="+m.version())
			}
		}
	}
	for _, step := range []string{"download", "install"} {
		command := chroot.Command{Args: chroot.Shell(prepareScript, append([]string{step}, names...)...), Binds: repository}
		if step == "install" {
			command.Offline, command.Binds = true, append(root.Archives(), repository...)
		}
		if _, err := root.Output(ctx, command); err != nil {
			return fmt.Errorf("cannot %s %s: %w", step, strings.Join(names, ", "), err)
		}
	}
	return nil
}

// showRelease makes the release an apt source in /mofedeb/apt. Its index comes
// from records whose signature was checked, and apt holds each file to its hash.
func (j *job) showRelease(work string) ([]chroot.Bind, error) {
	dir, err := filepath.Abs(j.Dir)
	if err != nil {
		return nil, err
	}
	var index strings.Builder
	for _, m := range j.release.members {
		file, err := filepath.Rel(dir, m.Path)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&index, "%sFilename: repository/%s\nSize: %d\nSHA256: %s\n\n", m.Control, file, m.Size, m.SHA256)
	}
	indexFile := filepath.Join(work, "Packages")
	return []chroot.Bind{
		{Host: indexFile, Path: "/mofedeb/apt/Packages", ReadOnly: true},
		{Host: dir, Path: "/mofedeb/apt/repository", ReadOnly: true},
	}, os.WriteFile(indexFile, []byte(index.String()), 0o644)
}

func (j *job) compileUnit(ctx context.Context, root *chroot.Root, p plan, u unit) error {
	draft := filepath.Join(u.entry, "draft")
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o755)); err != nil {
		return err
	}
	j.Progress.Step("Compiling %s for %s", u.Name(), p.kernel)
	var log strings.Builder
	watcher := watch(j.Progress)
	err := root.Run(ctx, chroot.Command{
		Args: chroot.Shell(buildScript, "compile", p.kernel, u.Name(), p.name), Binds: []chroot.Bind{{Host: draft, Path: "/mofedeb/result"}},
		Offline: true, Stdout: watcher, Stderr: &log,
	})
	watcher.stop()
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return j.explain(ctx, root, p, u, log.String())
	}
	if u.fromDebian() {
		// The GPU driver's build succeeds with a peermem that cannot load.
		if _, err := root.Output(ctx, chroot.Command{Args: []string{"sh", "-c", peermem.Program(), peermem.Name, "status", p.kernel}, Offline: true}); err != nil {
			return fmt.Errorf("%s does not fit the driver of %s: %w", u.Name(), j.release.build, err)
		}
	}
	if err := disk.Seal(draft); err != nil {
		return err
	}
	return os.Rename(draft, u.result())
}

// explain saves the build log before its root is removed, and names the first error in it.
func (j *job) explain(ctx context.Context, root *chroot.Root, p plan, u unit, log string) error {
	// Debian's packages, and ours from earlier releases, do not print their build errors.
	// If this script fails too, the log's last lines are used.
	explanation, _ := root.Output(ctx, chroot.Command{Args: chroot.Shell(dkms.ExplainScript()), Stdin: strings.NewReader(log), Offline: true})
	failure := fmt.Sprintf("%s does not compile for %s:\n%s", u.Name(), p.kernel, dkms.FirstError(log+"\n"+explanation))
	file := filepath.Join(j.Debian.CacheDir, "logs", p.name+".log")
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), disk.WriteAtomic(file, []byte(log), 0o644)); err != nil {
		return fmt.Errorf("%s\nThe log could not be kept: %w", failure, err)
	}
	return fmt.Errorf("%s\nThe whole log is %s", failure, file)
}
