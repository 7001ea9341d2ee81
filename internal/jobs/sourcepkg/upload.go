package sourcepkg

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/disk"
)

func (s *source) writeDSC(name string, tarballs []string) error {
	return writeListing(name, tarballs, "", control.New(
		"Format", s.format(), "Source", s.name, "Binary", s.each(", ", binary.name), "Architecture", strings.Join(s.architectures(), " "),
		"Version", s.version, "Maintainer", s.binary.Get("Maintainer"), "Homepage", s.binary.Get("Homepage"),
		"Standards-Version", standardsVersion, "Build-Depends", s.buildDepends(),
		"Package-List", s.each("", func(b binary) string {
			return fmt.Sprintf("\n%s deb %s %s arch=%s", b.name(), s.section(), s.priority(), b.architecture())
		})))
}

func (s *source) writeChanges(name string, files []string) error {
	maintainer := s.binary.Get("Maintainer")
	synopses := s.each("", func(b binary) string {
		synopsis, _, _ := strings.Cut(b.Get("Description"), "\n")
		return "\n" + b.name() + " - " + synopsis
	})
	entry, _, _ := strings.Cut(string(s.changelog), "\n\n -- ")
	entry = strings.Replace(entry, ") unstable;", ") "+s.Suite+";", 1)
	return writeListing(name, files, s.section()+" "+s.priority()+" ", control.New(
		"Format", "1.8", "Date", s.time.Format(time.RFC1123Z), "Source", s.name, "Binary", s.each(" ", binary.name),
		"Architecture", "source "+strings.Join(s.architectures(), " "), "Version", s.version,
		"Distribution", s.Suite, "Urgency", "medium", "Maintainer", maintainer, "Changed-By", maintainer,
		"Description", synopses, "Changes", "\n "+strings.ReplaceAll(entry, "\n  ", "\n   ")))
}

// writeListing completes a .dsc or a .changes with the checksums of files.
// In a .changes, placement stands before each name in Files.
func writeListing(name string, files []string, placement string, fields control.Paragraph) error {
	var md5s, sha1s, sha256s strings.Builder
	for _, file := range files {
		sums, err := checksum(file)
		if err != nil {
			return err
		}
		base := filepath.Base(file)
		fmt.Fprintf(&sha1s, "\n%s %d %s", sums.sha1, sums.size, base)
		fmt.Fprintf(&sha256s, "\n%s %d %s", sums.sha256, sums.size, base)
		fmt.Fprintf(&md5s, "\n%s %d %s%s", sums.md5, sums.size, placement, base)
	}
	fields.Set("Checksums-Sha1", sha1s.String())
	fields.Set("Checksums-Sha256", sha256s.String())
	fields.Set("Files", md5s.String())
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
