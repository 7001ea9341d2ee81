package image

import (
	"archive/tar"
	"cmp"
	"crypto/md5"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/system"
)

// An installer unpacks packages into a layer and records them as dpkg would, but runs none of their scripts.
type installer struct {
	*layer
	status   []control.Paragraph
	scripted map[string]bool // packages whose postinst has not run
	obsolete []string        // files of the versions that were upgraded from
}

var entryTypes = map[deb.Kind]byte{deb.Regular: tar.TypeReg, deb.Directory: tar.TypeDir, deb.Symlink: tar.TypeSymlink, deb.HardLink: tar.TypeLink}

func (in *installer) install(file string) error {
	p, err := deb.Open(file)
	if err != nil {
		return err
	}
	defer p.Close()
	record, name := p.Control, p.Control.Get("Package")
	conffiles := map[string]string{}
	if old, found := in.forget(record); found {
		record.Set("Config-Version", cmp.Or(old.Get("Config-Version"), old.Get("Version")))
	}

	list := []string{"/."}
	err = p.Walk(func(e deb.Entry, content io.Reader) error {
		list = append(list, e.Path)
		if !slices.Contains(p.Conffiles(), e.Path) {
			return in.unpack(name, e, content)
		}
		digest := md5.New()
		defer func() { conffiles[e.Path] = fmt.Sprintf("%x", digest.Sum(nil)) }()
		if in.root.entries[in.root.place(e.Path)] != nil { // the base's configuration stays
			_, err := io.Copy(digest, content)
			return err
		}
		return in.unpack(name, e, io.TeeReader(content, digest))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}

	members := maps.Clone(p.Members)
	members["list"] = []byte(strings.Join(list, "\n") + "\n")
	for _, member := range slices.Sorted(maps.Keys(members)) {
		mode := int64(0o644)
		if deb.IsScript(member) {
			mode = 0o755
		}
		if err := in.addFile(infoPrefix(record)+path.Base(member), mode, string(members[member])); err != nil {
			return err
		}
	}
	var field string
	for _, conffile := range slices.Sorted(maps.Keys(conffiles)) {
		field += "\n " + conffile + " " + conffiles[conffile]
	}
	record.Set("Conffiles", field)
	record.Set("Status", "install ok installed")
	if members["postinst"] != nil {
		in.scripted[name] = true
	}
	in.status = append(in.status, record)
	return nil
}

func (in *installer) unpack(owner string, e deb.Entry, content io.Reader) error {
	target := in.root.place(in.root.divert(e.Path, owner))
	// Like dpkg, never swap a directory and a symlink to one.
	if e.Kind == deb.Directory && in.root.is(in.root.resolve(target), tar.TypeDir) || e.Kind == deb.Symlink && in.root.is(target, tar.TypeDir) {
		return nil
	}
	header := tar.Header{Typeflag: entryTypes[e.Kind], Mode: e.Mode, Size: e.Size, Linkname: e.Link, ModTime: e.ModTime, Uid: e.UID, Gid: e.GID}
	if e.Kind == deb.HardLink {
		header.Linkname = in.root.place(in.root.divert(e.Link, owner))[1:]
	}
	return in.add(target, header, content)
}

func infoPrefix(record control.Paragraph) string {
	if record.Get("Multi-Arch") == "same" {
		return dpkgInfo + record.Get("Package") + ":" + record.Get("Architecture") + "."
	}
	return dpkgInfo + record.Get("Package") + "."
}

// forget drops the record of the version that a package replaces, and marks that version's files for removal.
func (in *installer) forget(record control.Paragraph) (old control.Paragraph, found bool) {
	name := record.Get("Package")
	at := slices.IndexFunc(in.status, func(p control.Paragraph) bool {
		architectures := []string{p.Get("Architecture"), record.Get("Architecture")}
		return p.Get("Package") == name && (architectures[0] == architectures[1] || slices.Contains(architectures, "all"))
	})
	if at < 0 {
		return old, false
	}
	old = in.status[at]
	in.status = slices.Delete(in.status, at, at+1)
	prefix := infoPrefix(old)
	for file := range strings.SplitSeq(in.root.text[prefix+"list"], "\n") {
		if file != "" && !strings.Contains(old.Get("Conffiles"), " "+file+" ") {
			in.obsolete = append(in.obsolete, in.root.place(in.root.divert(file, name)))
		}
	}
	for file := range in.root.entries {
		if member, ours := strings.CutPrefix(file, prefix); ours && !strings.Contains(member, ".") { // python3.11.list is not python3's
			in.obsolete = append(in.obsolete, file)
		}
	}
	return old, true
}

// finish removes what upgrades left behind, and writes dpkg's status with the pending packages marked for dpkg --configure.
func (in *installer) finish(pending []string) error {
	slices.Sort(in.obsolete)
	for _, file := range in.obsolete {
		if err := in.remove(file); err != nil {
			return err
		}
	}
	slices.SortStableFunc(in.status, func(a, b control.Paragraph) int { return strings.Compare(a.Get("Package"), b.Get("Package")) })
	var text strings.Builder
	for _, record := range in.status {
		if slices.Contains(pending, record.Get("Package")) {
			record.Set("Status", "install ok unpacked")
		} else if strings.HasSuffix(record.Get("Status"), " installed") {
			record.Delete("Config-Version")
		}
		text.WriteString(record.String() + "\n")
	}
	if err := in.addFile(system.StatusFile, 0o644, text.String()); err != nil {
		return err
	}
	return in.archive.Close()
}
