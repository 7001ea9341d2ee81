package sourcepkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/disk"
	"mofedeb/internal/jobs/sourcebuild"
	"mofedeb/repack"
)

// buildDir holds the vendor's debs between the build target and the binary ones.
const buildDir = "debian/build"

// A Target is one of debian/rules. With none, Rebuild does the work of all.
type Target string

// The targets.
const (
	Build       Target = "build"
	Binary      Target = "binary"
	BinaryArch  Target = "binary-arch"
	BinaryIndep Target = "binary-indep"
)

// Rebuilt is a deb that was made from its source package.
type Rebuilt struct {
	Path      string `json:"path"`
	SHA256    string `json:"sha256"`
	Identical bool   `json:"identical"` // to the one that was published
}

// tree is an unpacked source package.
type tree struct {
	Instructions
	root       *os.Root
	dir        string
	scratch    string
	vendorDebs string     // the directory that has them
	packaging  *packaging // nil in the older formats
}

// Rebuild builds the unpacked source package in dir, and puts the debs in outDir.
func Rebuild(ctx context.Context, dir, outDir string, target Target) (all []Rebuilt, err error) {
	var t tree
	if t.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if t.root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	defer t.root.Close()
	if err := os.MkdirAll(outDir, 0o755); err != nil {
		return nil, err
	}
	if t.scratch, err = os.MkdirTemp(outDir, ".mofedeb-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(t.scratch)
	if t.scratch, err = filepath.Abs(t.scratch); err != nil {
		return nil, err
	}
	if err := t.read(ctx); err != nil {
		return nil, err
	}
	if err := t.compile(ctx, target); err != nil || target == Build {
		return nil, err
	}
	for _, product := range t.products() {
		if !t.packaging.builds(product.name(), target) {
			continue
		}
		fields, output, err := t.pack(ctx, product, outDir)
		if err != nil {
			return nil, fmt.Errorf("cannot build %s: %w", product.name(), err)
		}
		sums, err := checksum(output)
		if err != nil {
			return nil, err
		}
		all = append(all, Rebuilt{Path: output, SHA256: sums.sha256, Identical: sums.sha256 == product.SHA256})
		if target != "" {
			if _, err := t.run(ctx, nil, "dpkg-distaddfile", fields.DebName(), cmp.Or(fields.Get("Section"), "misc"), cmp.Or(fields.Get("Priority"), "optional")); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (p Product) name() string {
	name, _, _ := strings.Cut(p.Output, "_")
	return name
}

func (t *tree) read(ctx context.Context) error {
	text, err := t.root.ReadFile(instructionsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s; give a directory that `apt-get source` unpacked from a repository built with --sources", t.root.Name(), instructionsFile)
	} else if err != nil {
		return err
	}
	if t.Instructions, err = parseInstructions(text); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(t.root.Name(), instructionsFile), err)
	}
	if t.Published != nil {
		t.packaging, err = t.readPackaging(ctx)
	}
	return err
}

// run returns the output of one of Debian's tools, run in the source package.
func (t *tree) run(ctx context.Context, env []string, program string, args ...string) (string, error) {
	var complaints strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env, command.Stderr = t.dir, append(os.Environ(), env...), &complaints
	output, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%w; apt-get install dpkg-dev patchelf", err)
	} else if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", program, err, strings.TrimSpace(complaints.String()))
	}
	return string(output), nil
}

// compileScript takes the unpacked source package. The variables are those of the dpkg-buildpackage that runs us.
const compileScript = `
mkdir source
tar -C "$1" --anchored --exclude=./debian --exclude=./.pc --exclude='./.mofedeb-*' -c . | tar -C source -x
cp -a "$1/` + vendorDir + `" source/debian
cd source
unset MAKEFLAGS MAKELEVEL SOURCE_DATE_EPOCH DEB_RULES_REQUIRES_ROOT
` + sourcebuild.Script + ` --no-check-builddeps`

// compile finds the vendor's debs, after making them if that is the target's job.
func (t *tree) compile(ctx context.Context, target Target) error {
	switch {
	case t.Compile == nil:
		t.vendorDebs = t.dir
		return nil
	case target == "":
		t.vendorDebs = filepath.Join(t.scratch, "build")
	default:
		if t.vendorDebs = filepath.Join(t.dir, buildDir); target != Build {
			return nil
		}
	}
	if err := errors.Join(os.RemoveAll(t.vendorDebs), os.Mkdir(t.vendorDebs, 0o755)); err != nil {
		return err
	}
	// dpkg-buildpackage has applied the patches already, and this then does nothing.
	if t.Published != nil {
		if _, err := t.run(ctx, nil, "dpkg-source", "--before-build", "."); err != nil {
			return err
		}
	}
	command := exec.CommandContext(ctx, "sh", "-ec", compileScript, "sh", t.dir)
	command.Dir, command.Env = t.vendorDebs, slices.Concat(os.Environ(), t.Compile.Env)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("the vendor's packaging in %s failed: %w", vendorDir, err)
	}
	return nil
}

// pack writes one deb, and returns its control fields and its path.
func (t *tree) pack(ctx context.Context, p Product, outDir string) (fields control.Paragraph, output string, err error) {
	var write func(io.Writer) error
	if p.Generated != nil {
		fields, write, err = t.generate(ctx, p)
	} else {
		fields, write, err = t.repack(ctx, p)
	}
	if err = cmp.Or(err, fields.CheckIdentity()); err != nil {
		return fields, "", err
	}
	output = filepath.Join(outDir, fields.DebName())
	return fields, output, disk.StreamAtomic(output, 0o644, write)
}

func (t *tree) generate(ctx context.Context, p Product) (fields control.Paragraph, write func(io.Writer) error, err error) {
	spec, err := p.Generated.spec(t.root)
	if err == nil && t.packaging != nil {
		spec.Time = t.packaging.timeOr(spec.Time)
		for i, f := range spec.Files {
			spec.Files[i].Data = t.packaging.documentOr(f.Path, p.name(), f.Data)
		}
		spec.Control, err = t.fields(ctx, spec.Control, spec.Control.Get("Architecture"), "", nil)
	}
	return spec.Control, func(out io.Writer) error { return deb.Build(out, spec) }, err
}

func (t *tree) repack(ctx context.Context, p Product) (fields control.Paragraph, write func(io.Writer) error, err error) {
	var plan repack.PackagePlan
	if err := decodeStrictly(p.Plan, &plan); err != nil {
		return fields, nil, fmt.Errorf("its plan is damaged, or needs a newer mofedeb: %w", err)
	}
	vendorDeb, err := t.vendorDeb(p)
	if err != nil {
		return fields, nil, err
	}
	inventory, err := repack.Scan(ctx, []string{vendorDeb}, t.scratch, nil)
	if err != nil {
		return fields, nil, err
	}
	if t.Compile != nil {
		if plan, err = t.refit(inventory, p, plan); err != nil {
			return fields, nil, err
		}
	}
	if t.packaging != nil {
		shlibs, err := t.shlibs(ctx, p.Libraries, plan, vendorDeb)
		if err != nil {
			return fields, nil, err
		}
		tied, err := interpreters(vendorDeb)
		if err != nil {
			return fields, nil, err
		}
		plan.Time = t.packaging.timeOr(plan.Time)
		for i, f := range plan.Files {
			if f.From == "" {
				plan.Files[i].Content = t.packaging.documentOr(f.Path, p.name(), f.Content)
			}
		}
		if plan.Control, err = t.fields(ctx, plan.Control, plan.Architecture, shlibs, tied); err != nil {
			return fields, nil, err
		}
	}
	return plan.Control, func(out io.Writer) error {
		written, err := inventory.WriteRendered(ctx, []repack.PackagePlan{plan}, t.scratch, nil)
		if err != nil {
			return err
		}
		built, err := os.Open(written[0].Path)
		if err != nil {
			return err
		}
		defer built.Close()
		_, err = io.Copy(out, built)
		return err
	}, nil
}

// vendorDeb finds a compiled deb by its name alone, since its version and architecture may have changed.
func (t *tree) vendorDeb(p Product) (string, error) {
	if t.Compile == nil {
		return filepath.Join(t.vendorDebs, p.VendorDeb), nil
	}
	name, _, _ := strings.Cut(p.VendorDeb, "_")
	found, _ := fs.Glob(os.DirFS(t.vendorDebs), name+"_*.deb")
	if len(found) == 0 {
		return "", fmt.Errorf("the vendor's packaging has made no %s; run debian/rules build, or take the package out of %s", name, controlFile)
	}
	return filepath.Join(t.vendorDebs, found[0]), nil
}

func (t *tree) refit(inventory *repack.Inventory, p Product, plan repack.PackagePlan) (repack.PackagePlan, error) {
	if t.Published == nil { // format 2 does not say what it dropped, and each compile names its debug files anew
		return inventory.Refit(plan, repack.DefaultPrefix, func(name string) bool { return !fspath.Within(name, "/usr/lib/debug/.build-id") })
	}
	return inventory.Refit(plan, t.Published.Prefix, func(name string) bool { return slices.Contains(p.Dropped, name) })
}
