// Package mirror finds the Debian mirrors that a machine's apt uses.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/control"
)

// DebianKeyring holds the keys that sign Debian's archive.
const DebianKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg"

// Mirrors holds archive URLs without a trailing slash.
type Mirrors struct {
	Debian   string
	Security string // empty when apt has no security source
	Further  []Further
}

// ErrNone means that apt's sources name no Debian archive.
var ErrNone = errors.New("no Debian mirror in apt's sources, such as /etc/apt/sources.list; name one with --mirror URL")

// Host returns the mirrors of this machine.
func Host() (Mirrors, error) {
	targets, err := apt.Targets(context.Background())
	if err != nil {
		return Mirrors{}, fmt.Errorf("cannot read apt's sources (--mirror URL does without them): %w", err)
	}
	found := Mirrors{Debian: best(targets, false), Security: best(targets, true)}
	if found.Debian == "" {
		return Mirrors{}, ErrNone
	}
	return found, nil
}

// Choose returns the mirror that the user named, or the host's if url is empty, with the sources in the further files.
func Choose(url string, further ...string) (mirrors Mirrors, err error) {
	if mirrors.Debian = strings.TrimRight(url, "/"); url == "" {
		if mirrors, err = Host(); err != nil {
			return mirrors, err
		}
	}
	mirrors.Further, err = ReadFurther(further)
	return mirrors, err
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

func best(targets []apt.Target, security bool) string {
	url, highest := "", foreign
	for _, t := range targets {
		if isSecurity(t.Suite) != security || t.Component != "main" || strings.HasPrefix(t.URI, "cdrom:") {
			continue
		}
		if c := judge(t, targets); c > highest {
			url, highest = t.URI, c
		}
	}
	return url
}

// isList reports whether a URI leads to a list of mirrors, as in apt-transport-mirror(1).
func isList(uri string) bool { return strings.HasPrefix(uri, "mirror") }

func isSecurity(suite string) bool {
	return strings.HasSuffix(suite, "-security") || strings.HasSuffix(suite, "/updates")
}

func judge(t apt.Target, all []apt.Target) confidence {
	if origin, known := downloadedOrigin(t); known {
		if origin == "Debian" {
			return certain
		}
		return foreign
	}
	release, pocket, _ := strings.Cut(strings.TrimSuffix(t.Suite, "/updates"), "-")
	known := control.MajorVersion(release) != "" || slices.Contains([]string{"sid", "oldoldstable", "oldstable", "stable", "testing", "unstable"}, release)
	hasFirmware := slices.ContainsFunc(all, func(other apt.Target) bool { return other.URI == t.URI && other.Component == "non-free-firmware" })
	switch signedBy := entryOf(t).signedBy; {
	case !known, !slices.Contains([]string{"", "updates", "security"}, pocket):
		return foreign
	case strings.Contains(signedBy, "debian-archive-"):
		return likely
	case signedBy != "":
		return foreign
	case pocket != "", hasFirmware:
		return likely
	case release == "stable" && path.Base(t.URI) != "debian":
		return foreign // "stable main" is what most vendors call their only suite
	}
	return plausible
}

// downloadedOrigin reads Origin from the Release file that apt last fetched. Asking apt would make it read every index.
func downloadedOrigin(t apt.Target) (origin string, known bool) {
	for _, name := range t.ReleaseFiles() {
		if data, err := os.ReadFile(name); err == nil {
			_, rest, _ := strings.Cut("\n"+string(data), "\nOrigin:")
			origin, _, _ = strings.Cut(rest, "\n")
			return strings.TrimSpace(origin), true
		}
	}
	return "", false
}
