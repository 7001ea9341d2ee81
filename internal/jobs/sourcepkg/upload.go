package sourcepkg

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/buildinfo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/disk"
)

func (s *source) writeDSC(name string, tarballs []string) error {
	testsuite := ""
	if len(s.tested()) > 0 {
		testsuite = "autopkgtest"
	}
	fields := control.New(
		"Format", s.format(), "Source", s.name, "Binary", s.each(", ", binary.name), "Architecture", strings.Join(s.architectures(binary.buildsFor), " "),
		"Version", s.version, "Maintainer", s.first().Get("Maintainer"), "Homepage", s.first().Get("Homepage"),
		"Standards-Version", standardsVersion, "Testsuite", testsuite, "Build-Depends", s.buildDepends(), "Autobuild", s.autobuild(),
		"Package-List", s.each("", func(b binary) string {
			return fmt.Sprintf("\n%s deb %s %s arch=%s", b.name(), s.sectionOf(b), b.priority(), b.buildsFor())
		}))
	return writeListing(name, fields, tarballs, "Files", nil)
}

// An upload is a .changes file and a .buildinfo file. One without debs is source-only.
type upload struct {
	stem, dsc      string
	tarballs, debs []string
}

func (s *source) writeUpload(u upload) error {
	architectures, binaries, synopses, installed := "source", "", "", "mofedeb (= "+buildinfo.Version+")"
	if len(u.debs) > 0 {
		architectures, binaries = "source "+strings.Join(s.architectures(binary.architecture), " "), s.each(" ", binary.name)
		synopses = s.each("", func(b binary) string {
			synopsis, _, _ := strings.Cut(b.Get("Description"), "\n")
			return "\n" + b.name() + " - " + synopsis
		})
	}
	if len(u.debs) > 0 && s.Compiled != nil {
		root, err := compiledIn(filepath.Dir(s.first().VendorDeb))
		if err != nil {
			return err
		}
		installed += "," + root
	}
	record := control.New("Format", "1.0", "Source", s.name, "Binary", binaries, "Architecture", architectures, "Version", s.version,
		"Build-Architecture", s.Architecture, "Installed-Build-Depends", "\n"+installed)
	if err := writeListing(u.stem+".buildinfo", record, append([]string{u.dsc}, u.debs...), "Checksums-Md5", nil); err != nil {
		return err
	}

	maintainer, distribution := s.first().Get("Maintainer"), debiandoc.Distribution(s.Suite)
	entry, _, _ := strings.Cut(string(s.changelog), "\n\n -- ")
	entry = strings.Replace(entry, ") unstable;", ") "+distribution+";", 1)
	changes := control.New(
		"Format", "1.8", "Date", s.time.Format(time.RFC1123Z), "Source", s.name, "Binary", binaries, "Architecture", architectures, "Version", s.version,
		"Distribution", distribution, "Urgency", "medium", "Maintainer", maintainer, "Changed-By", maintainer,
		"Description", synopses, "Changes", "\n "+strings.ReplaceAll(entry, "\n  ", "\n   "))
	files := slices.Concat([]string{u.dsc}, u.tarballs, u.debs, []string{u.stem + ".buildinfo"})
	return writeListing(u.stem+".changes", changes, files, "Files", func(file string) string {
		b := *s.binaries[max(slices.Index(u.debs, file), 0)]
		return s.sectionOf(b) + " " + b.priority() + " "
	})
}

// compiledIn lists the packages of the root in which the debs of a directory were compiled.
func compiledIn(dir string) (string, error) {
	found, _ := fs.Glob(os.DirFS(dir), "*.buildinfo")
	if len(found) == 0 {
		return "", fmt.Errorf("%s has no .buildinfo; pass --rebuild", dir)
	}
	text, err := os.ReadFile(filepath.Join(dir, found[0]))
	if err != nil {
		return "", err
	}
	record, err := control.ParseOne(text)
	return record.Get("Installed-Build-Depends"), err
}

// writeListing completes fields with the checksums of files. In a .changes, a placement stands before each name among the MD5 sums.
func writeListing(name string, fields control.Paragraph, files []string, md5Field string, placement func(file string) string) error {
	var md5s, sha1s, sha256s strings.Builder
	for _, file := range files {
		sums, err := checksum(file)
		if err != nil {
			return err
		}
		base := filepath.Base(file)
		fmt.Fprintf(&sha1s, "\n%s %d %s", sums.sha1, sums.size, base)
		fmt.Fprintf(&sha256s, "\n%s %d %s", sums.sha256, sums.size, base)
		if placement != nil {
			base = placement(file) + base
		}
		fmt.Fprintf(&md5s, "\n%s %d %s", sums.md5, sums.size, base)
	}
	fields.Set("Checksums-Sha1", sha1s.String())
	fields.Set("Checksums-Sha256", sha256s.String())
	fields.Set(md5Field, md5s.String())
	return disk.WriteAtomic(name, fields.Bytes(), 0o644)
}

// checksums has the weak hashes too, which both formats still require.
type checksums struct {
	md5, sha1, sha256 string
	size              int64
}

func checksum(name string) (checksums, error) {
	in, err := os.Open(name)
	if err != nil {
		return checksums{}, err
	}
	defer in.Close()
	a, b, c := md5.New(), sha1.New(), sha256.New()
	size, err := io.Copy(io.MultiWriter(a, b, c), in)
	return checksums{hex.EncodeToString(a.Sum(nil)), hex.EncodeToString(b.Sum(nil)), hex.EncodeToString(c.Sum(nil)), size}, err
}
