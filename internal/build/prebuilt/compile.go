package prebuilt

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/mirror"
)

var (
	//go:embed prepare.sh
	prepareScript string
	//go:embed collect.sh
	collectScript string
	//go:embed sign.sh
	signScript string
)

// compile builds the modules in a throw-away root, and returns a directory that holds the package's files.
func compile(ctx context.Context, o Options, p plan, release []aptrepo.Package, work string) (_ string, err error) {
	tree := filepath.Join(work, "tree")
	if err := os.Mkdir(tree, 0o755); err != nil {
		return "", err
	}
	out := chroot.Bind{Host: tree, Path: "/mofedeb/out"}
	repository, err := showRelease(o.Dir, release, work)
	if err != nil {
		return "", err
	}
	tools, err := rootWithHeaders(ctx, o)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, tools.Remove()) }()

	// The vendor's code runs in a copy, so that it never meets the signing key.
	builder, err := tools.Fork(ctx)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, builder.Remove()) }()
	if _, err := builder.Output(ctx, chroot.Command{Args: chroot.Shell(prepareScript, p.sourceNames()...), Binds: repository}); err != nil {
		return "", fmt.Errorf("cannot fetch what %s needs: %w", p.sources[0].name(), err)
	}
	o.Progress.Step("Compiling %s for %s, which can take half an hour", strings.Join(p.sourceNames(), ", "), o.Kernel)
	install := chroot.Shell(`apt-get -qy install "$@"`, p.sourceNames()...)
	if _, err := builder.Output(ctx, chroot.Command{Args: install, Binds: repository, Offline: true}); err != nil {
		return "", fmt.Errorf("the compile for %s failed; %s: %w", o.Kernel, keepLog(ctx, builder, filepath.Join(o.Debian.CacheDir, "logs"), p.name), err)
	}
	collect := chroot.Shell(collectScript, append([]string{o.Kernel, p.name}, p.sourceNames()...)...)
	if _, err := builder.Output(ctx, chroot.Command{Args: collect, Binds: []chroot.Bind{out}, Offline: true}); err != nil {
		return "", fmt.Errorf("cannot collect the modules: %w", err)
	}
	if o.SignKey == "" {
		return tree, nil
	}
	o.Progress.Step("Signing the modules")
	if _, err := tools.Output(ctx, chroot.Command{Args: chroot.Shell(signScript, o.Kernel), Offline: true, Binds: []chroot.Bind{
		out, {Host: o.SignKey, Path: "/mofedeb/key", ReadOnly: true}, {Host: o.SignCertificate, Path: "/mofedeb/certificate", ReadOnly: true},
	}}); err != nil {
		return "", fmt.Errorf("cannot sign the modules: %w", err)
	}
	return tree, nil
}

func rootWithHeaders(ctx context.Context, o Options) (*chroot.Root, error) {
	o.Progress.Step("Preparing a %s root with the headers of %s", o.Debian.Suite, o.Kernel)
	mirrors, err := mirror.Choose(o.Debian.Mirror)
	if err != nil {
		return nil, err
	}
	roots, err := chroot.Open(ctx, filepath.Join(o.Debian.CacheDir, "chroot"), mirrors)
	if err != nil {
		return nil, err
	}
	root, err := roots.New(ctx, chroot.Spec{Suite: o.Debian.Suite, Packages: []string{"build-essential", "fakeroot"}})
	if err != nil {
		return nil, err
	}
	if err := installHeaders(ctx, root, o); err != nil {
		return nil, errors.Join(err, root.Remove())
	}
	return root, nil
}

func installHeaders(ctx context.Context, root *chroot.Root, o Options) error {
	if len(o.Headers) == 0 {
		if err := root.Install(ctx, "linux-headers-"+o.Kernel); err != nil {
			return fmt.Errorf("if %s is not a kernel of Debian's %s, pass its header packages with --headers: %w", o.Kernel, o.Debian.Suite, err)
		}
		return nil
	}
	var binds []chroot.Bind
	for i, file := range o.Headers {
		binds = append(binds, chroot.Bind{Host: file, Path: "/mofedeb/headers/" + strconv.Itoa(i) + ".deb", ReadOnly: true})
	}
	const script = `apt-get -qq update; apt-get -qy install /mofedeb/headers/*.deb
		[ -d "/lib/modules/$1/build/include" ] || { echo "they are for $(ls /lib/modules), not $1"; exit 1; }`
	if _, err := root.Output(ctx, chroot.Command{Args: chroot.Shell(script, o.Kernel), Binds: binds}); err != nil {
		return fmt.Errorf("cannot use the packages given with --headers: %w", err)
	}
	return nil
}

// showRelease makes one release an apt source in /mofedeb/apt. Its index comes
// from records whose signature was checked, and apt holds each file to its hash.
func showRelease(dir string, release []aptrepo.Package, work string) ([]chroot.Bind, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	var index strings.Builder
	for _, pkg := range release {
		fields, err := control.ParseOne(pkg.Control)
		if err != nil {
			return nil, err
		}
		file, err := filepath.Abs(pkg.Path)
		if err != nil {
			return nil, err
		}
		fields.Set("Filename", "repository"+strings.TrimPrefix(file, dir))
		fields.Set("Size", strconv.FormatInt(pkg.Size, 10))
		fields.Set("SHA256", pkg.SHA256)
		index.WriteString(fields.String() + "\n")
	}
	indexFile := filepath.Join(work, "Packages")
	return []chroot.Bind{
		{Host: indexFile, Path: "/mofedeb/apt/Packages", ReadOnly: true},
		{Host: dir, Path: "/mofedeb/apt/repository", ReadOnly: true},
	}, os.WriteFile(indexFile, []byte(index.String()), 0o644)
}

// keepLog takes the compiler's output out of a root that is about to go, and says where it is.
func keepLog(ctx context.Context, root *chroot.Root, dir, name string) string {
	log, err := root.Output(ctx, chroot.Command{Args: chroot.Shell("cat /var/log/mofed-*/*.log")})
	file := filepath.Join(dir, name+".log")
	if err != nil || errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(file, []byte(log), 0o644)) != nil {
		return "it left no log"
	}
	return "its log is " + file
}
