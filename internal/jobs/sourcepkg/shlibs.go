package sourcepkg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/disk"
	"mofedeb/internal/elfinfo"
	"mofedeb/repack"
)

// shlibs returns ${shlibs:Depends}. It is the published value only while the version is, and the programs
// need the same libraries. Otherwise dpkg-shlibdeps finds it, from the libraries that are installed.
func (t *tree) shlibs(ctx context.Context, published repack.Libraries, plan repack.PackagePlan, vendorDeb string) (string, error) {
	if t.Compile == nil && !t.packaging.isUpload() {
		return strings.Join(published.Depends, ", "), nil
	}
	programs, err := t.unpackPrograms(plan, vendorDeb)
	if err != nil {
		return "", err
	}
	var debian []string
	for _, program := range programs {
		debian = append(debian, slices.DeleteFunc(slices.Clone(program.needed), func(soname string) bool { return slices.Contains(published.Others, soname) })...)
	}
	switch {
	case !t.packaging.isUpload() && slices.Equal(slices.Compact(slices.Sorted(slices.Values(debian))), published.Debian):
		return strings.Join(published.Depends, ", "), nil
	case len(debian) == 0:
		return "", nil
	}
	args := []string{"-O", "--warnings=0"}
	for _, program := range programs {
		// The vendor's libraries have Debian's SONAMEs, and must not be taken for Debian's.
		hide := []string{"--remove-rpath"}
		for _, soname := range program.needed {
			if slices.Contains(published.Others, soname) {
				hide = append(hide, "--remove-needed", soname)
			}
		}
		if _, err := t.run(ctx, nil, "patchelf", append(hide, program.path)...); err != nil {
			return "", err
		}
		args = append(args, "-e"+program.path)
	}
	output, err := t.run(ctx, nil, "dpkg-shlibdeps", args...)
	return strings.TrimSpace(strings.TrimPrefix(output, "shlibs:Depends=")), err
}

// A program is a copy of an ELF file that needs libraries.
type program struct {
	path   string
	needed []string
}

func (t *tree) unpackPrograms(plan repack.PackagePlan, vendorDeb string) (programs []program, err error) {
	pkg, err := deb.Open(vendorDeb)
	if err != nil {
		return nil, err
	}
	defer pkg.Close()
	shipped := map[string]bool{}
	for _, file := range plan.Files {
		shipped[file.From] = true
	}
	err = pkg.Walk(func(e deb.Entry, content io.Reader) error {
		if e.Kind != deb.Regular || !shipped[e.Path] {
			return nil
		}
		buffered := bufio.NewReader(content)
		if magic, _ := buffered.Peek(len(elfinfo.Magic)); string(magic) != elfinfo.Magic {
			return nil
		}
		name := filepath.Join(t.scratch, fmt.Sprint(len(programs), "-", filepath.Base(e.Path)))
		if err := disk.StreamAtomic(name, 0o644, func(out io.Writer) error { _, err := buffered.WriteTo(out); return err }); err != nil {
			return err
		}
		copied, err := os.Open(name)
		if err != nil {
			return err
		}
		defer copied.Close()
		// A malformed file has no facts, and is shipped as it is.
		if facts, _ := elfinfo.Read(copied); facts.Architecture == plan.Architecture && len(facts.Needed) > 0 {
			programs = append(programs, program{name, facts.Needed})
		}
		return nil
	})
	return programs, err
}
