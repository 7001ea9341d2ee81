package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"mofedeb/internal/debian/system"
)

const (
	dpkgDiversions = "/var/lib/dpkg/diversions"
	dpkgInfo       = "/var/lib/dpkg/info/"
)

// A rootFS is what is known of an image's file system: every header, and the text of the few files that say what is installed.
type rootFS struct {
	entries map[string]*tar.Header // by absolute path
	text    map[string]string
}

func readRootFS(ctx context.Context, img v1.Image) (*rootFS, error) {
	flattened := mutate.Extract(img)
	defer flattened.Close()
	root := &rootFS{entries: map[string]*tar.Header{}, text: map[string]string{}}
	for archive := tar.NewReader(flattened); ctx.Err() == nil; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, flattened) // a layer's error comes after the archive's end
			return root, err
		} else if err != nil {
			return nil, err
		}
		name := path.Join("/", header.Name)
		root.entries[name] = header
		if name == system.StatusFile || name == dpkgDiversions || path.Base(name) == "os-release" || strings.HasPrefix(name, dpkgInfo) && path.Ext(name) == ".list" {
			data, err := io.ReadAll(io.LimitReader(archive, 256<<20))
			if err != nil {
				return nil, err
			}
			root.text[name] = string(data)
		}
	}
	return nil, ctx.Err()
}

func (r *rootFS) is(name string, kind byte) bool {
	header := r.entries[name]
	return header != nil && header.Typeflag == kind
}

// resolve follows every symlink in an absolute path, as far as the path exists.
func (r *rootFS) resolve(name string) string {
	resolved, rest := "/", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if !r.is(next, tar.TypeSymlink) || hops == 40 {
			resolved = next
			continue
		}
		hops++
		target := r.entries[next].Linkname
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved
}

// place returns where an entry lands: its directories are followed, as with /lib on a merged /usr, but not the entry itself.
func (r *rootFS) place(name string) string {
	return path.Join(r.resolve(path.Dir(name)), path.Base(name))
}

// suite returns the code name of the Debian release.
func (r *rootFS) suite() (string, error) {
	fields := system.ParseOSRelease(r.text[r.resolve("/etc/os-release")])
	if fields["ID"] != "debian" || fields["VERSION_CODENAME"] == "" {
		return "", fmt.Errorf("it is not Debian (its os-release says %q); start from a Debian image", fields["PRETTY_NAME"])
	}
	return fields["VERSION_CODENAME"], nil
}

// divert returns where dpkg would put a package's file.
func (r *rootFS) divert(name, owner string) string {
	text := r.text[dpkgDiversions]
	if !strings.Contains(text, name) {
		return name
	}
	for lines := strings.Split(text, "\n"); len(lines) >= 3; lines = lines[3:] {
		if lines[0] == name && lines[2] != owner {
			return lines[1]
		}
	}
	return name
}
