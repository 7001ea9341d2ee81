// Package mirror finds the Debian mirrors that a machine's apt uses.
package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
)

// DebianKeyring holds the keys that sign Debian's archive.
const DebianKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg"

// Mirrors holds archive URLs without a trailing slash.
type Mirrors struct {
	Debian   string
	Security string // empty when apt has no security source
}

// ErrNone means that apt's sources name no Debian archive.
var ErrNone = errors.New("no Debian mirror in /etc/apt/sources.list or /etc/apt/sources.list.d; name one with --mirror URL")

// Host returns the mirrors of this machine.
func Host() (Mirrors, error) {
	return Find(os.DirFS("/"))
}

// Choose returns the mirror that the user named, or the host's if url is empty.
func Choose(url string) (Mirrors, error) {
	if url == "" {
		return Host()
	}
	return Mirrors{Debian: strings.TrimRight(url, "/")}, nil
}

// Find returns the mirrors of the system whose root directory is root.
func Find(root fs.FS) (Mirrors, error) {
	sources, err := readSources(root)
	if err != nil {
		return Mirrors{}, fmt.Errorf("cannot read apt's sources (--mirror URL does without them): %w", err)
	}
	found := Mirrors{Debian: best(root, sources, false), Security: best(root, sources, true)}
	if found.Debian == "" {
		return Mirrors{}, ErrNone
	}
	return found, nil
}

// How sure we are that a source is Debian's. Third parties also publish
// "bookworm main", so the suite alone says little.
type confidence int

const (
	foreign confidence = iota
	plausible
	likely
	certain
)

func best(root fs.FS, sources []source, security bool) string {
	url, highest := "", foreign
	for _, s := range sources {
		if isSecurity(s.suite) != security {
			continue
		}
		if c, resolved := judge(root, s), resolve(root, s.uri); c > highest && resolved != "" {
			url, highest = resolved, c
		}
	}
	return url
}

func isSecurity(suite string) bool {
	return strings.HasSuffix(suite, "-security") || strings.HasSuffix(suite, "/updates")
}

func judge(root fs.FS, s source) confidence {
	if !slices.Contains(s.components, "main") {
		return foreign
	}
	if origin, known := downloadedOrigin(root, s); known {
		if origin == "Debian" {
			return certain
		}
		return foreign
	}
	release, pocket, _ := strings.Cut(strings.TrimSuffix(s.suite, "/updates"), "-")
	known := control.MajorVersion(release) != "" || slices.Contains([]string{"sid", "oldoldstable", "oldstable", "stable", "testing", "unstable"}, release)
	switch {
	case !known, !slices.Contains([]string{"", "updates", "security"}, pocket):
		return foreign
	case strings.Contains(s.signedBy, "debian-archive-"):
		return likely
	case s.signedBy != "":
		return foreign
	case pocket != "", slices.Contains(s.components, "non-free-firmware"):
		return likely
	case release == "stable" && path.Base(s.uri) != "debian":
		return foreign // "stable main" is what most vendors call their only suite
	}
	return plausible
}

// downloadedOrigin reads Origin from the Release file that apt last fetched.
func downloadedOrigin(root fs.FS, s source) (origin string, known bool) {
	_, location, _ := strings.Cut(s.uri, ":")
	location = strings.TrimPrefix(location, "//")
	if _, afterLogin, ok := strings.Cut(location, "@"); ok {
		location = afterLogin
	}
	stem := strings.NewReplacer("_", "%5f", "~", "%7e", "/", "_").Replace(location + "/dists/" + s.suite + "/")
	for _, name := range []string{"InRelease", "Release"} {
		data, err := fs.ReadFile(root, "var/lib/apt/lists/"+stem+name)
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(data)) {
			if value, ok := strings.CutPrefix(line, "Origin:"); ok {
				return strings.TrimSpace(value), true
			}
		}
		return "", true
	}
	return "", false
}

// resolve returns a URL that can be fetched without apt, or "" if there is none.
func resolve(root fs.FS, uri string) string {
	list, isList := strings.CutPrefix(uri, "mirror+file:")
	if !isList {
		return fetchable(uri)
	}
	data, err := fs.ReadFile(root, strings.TrimLeft(path.Clean(list), "/"))
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Fields(line); len(fields) > 0 && fetchable(fields[0]) != "" {
			return fetchable(fields[0])
		}
	}
	return ""
}

func fetchable(uri string) string {
	scheme, _, _ := strings.Cut(uri, ":")
	if scheme != "http" && scheme != "https" && scheme != "file" {
		return ""
	}
	return strings.TrimRight(uri, "/")
}
