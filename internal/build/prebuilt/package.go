package prebuilt

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/driver/peermem"
)

// pack writes the compiled tree as a deb in dir.
func pack(o Options, p plan, architecture, tree, dir string) (aptrepo.Package, error) {
	files, err := readTree(tree)
	if err != nil {
		return aptrepo.Package{}, err
	}
	fields, err := describe(o, p, architecture)
	if err != nil {
		return aptrepo.Package{}, err
	}
	stamp := cmp.Or(o.Repository.Time, time.Now())
	files = append(files, debiandoc.Package{
		Name: p.name, Version: p.version, Maintainer: fields.Get("Maintainer"), Time: stamp, Suite: o.Debian.Suite,
		Change: "Compiled by mofedeb for Linux " + o.Kernel + ".", Licence: p.sources[0].Licence, Holder: "NVIDIA Corporation and others",
		Terms: "See the copyright.* files beside this one, which come from the packages that were compiled.",
	}.Files()...)
	members := dkms.PrebuiltScripts(p.name, p.driver.Name, o.Kernel, details(p)).Members()
	spec := deb.Spec{Control: fields, Members: members, Files: files, Time: stamp}
	pkg := aptrepo.Package{
		Path: filepath.Join(dir, p.name+".deb"), Control: spec.Fields().Bytes(),
		Licence:         p.sources[0].Licence,
		Redistributable: !slices.ContainsFunc(p.sources, func(s source) bool { return !s.Redistributable }),
	}
	for _, file := range files {
		pkg.Files = append(pkg.Files, file.Path)
	}
	pkg.Size, pkg.SHA256, err = deb.Save(pkg.Path, spec)
	return pkg, err
}

func readTree(tree string) (files []deb.File, err error) {
	err = filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file := deb.File{Path: strings.TrimPrefix(path, tree)}
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			file.Link, err = os.Readlink(path)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("the build left %s, which is not a file", file.Path)
		default:
			if info.Mode()&0o100 != 0 {
				file.Mode = 0o755
			}
			file.Data, err = os.ReadFile(path)
		}
		files = append(files, file)
		return err
	})
	return files, err
}

func describe(o Options, p plan, architecture string) (control.Paragraph, error) {
	names := p.sourceNames()
	depends, conflicts := []string{"kmod"}, slices.Clone(names)
	for _, s := range p.sources {
		relations, err := control.ParseRelations(s.fields.Get("Depends"))
		if err != nil {
			return control.Paragraph{}, err
		}
		for _, relation := range relations {
			// Of a DKMS package's needs, the compilers go, and our own packages stay.
			if strings.HasPrefix(relation[0].Name, "mofed-") && !slices.Contains(names, relation[0].Name) && !slices.Contains(depends, relation.String()) {
				depends = append(depends, relation.String())
			}
		}
		if vendor := s.fields.Get("Conflicts"); vendor != "" {
			conflicts = append(conflicts, vendor)
		}
	}
	image := "linux-image" + strings.TrimPrefix(p.name, dkms.Prebuilt)
	if len(o.Headers) == 0 { // a custom kernel may come from anywhere
		depends = append(depends, image+" | "+image+"-unsigned")
	}
	return control.New(
		"Package", p.name, "Version", p.version, "Architecture", architecture,
		"Maintainer", p.sources[0].fields.Get("Maintainer"), "Section", "non-free/kernel", "Priority", "optional",
		"Depends", strings.Join(depends, ", "), "Recommends", peermem.Name, "Conflicts", strings.Join(conflicts, ", "), "Provides", dkms.Prebuilt,
		builtFrom, p.inputs,
		"Description", "OFED kernel modules for Linux "+o.Kernel+"\n"+details(p),
	), nil
}

// details repeats the driver's own description, which says what it displaces.
func details(p plan) string {
	text := "Compiled from " + strings.Join(p.sourceNames(), ", ") + ".\nOther DKMS packages join it through: mofedeb modules --with\n\n"
	_, long, _ := strings.Cut(p.sources[0].fields.Get("Description"), "\n")
	if _, notice, found := strings.Cut(long, dkms.NoticeStart); found {
		for line := range strings.Lines(dkms.NoticeStart + notice) {
			if line = strings.TrimPrefix(line, " "); strings.TrimSpace(line) == "." {
				line = "\n"
			}
			text += line
		}
	}
	return strings.TrimSpace(text)
}
