package bundle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
)

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

const maxIndexSize = 64 << 20

// A repository gives the small files of a flat apt repository, on disk or online.
type repository interface {
	// read returns fs.ErrNotExist for a file that is absent.
	read(ctx context.Context, name string) ([]byte, error)
	// keys yields, one by one, the files that may hold the vendor's key.
	keys(ctx context.Context, yield func([]byte) bool)
}

// followRelease returns the packages that a trusted Release vouches for. The Path of each is its Filename field.
func (r *reader) followRelease(ctx context.Context, files repository, release []byte) ([]Deb, error) {
	_, sums, err := control.ParseRelease(release)
	if err != nil {
		return nil, r.refuse("has an index that cannot be trusted ("+err.Error()+")", downloadAgain)
	}
	var listed []Deb
	var done []string
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		dir, base := path.Split(name)
		if !strings.HasPrefix(base, "Packages") || slices.Contains(done, dir) {
			continue
		}
		done = append(done, dir)
		text, err := r.readPackagesFile(ctx, files, dir, sums)
		if err != nil {
			return nil, err
		}
		debs, err := parsePackages(text)
		if err != nil {
			return nil, r.refuse("has a malformed Packages index ("+err.Error()+")", downloadAgain)
		}
		listed = append(listed, debs...)
	}
	if len(listed) == 0 {
		return nil, r.refuse("has an index that lists no packages", downloadAgain)
	}
	return listed, nil
}

// readPackagesFile returns the first form of a Packages file that is present. It must match the Release.
func (r *reader) readPackagesFile(ctx context.Context, files repository, dir string, sums map[string]control.Checksum) ([]byte, error) {
	for _, extension := range []string{"", ".xz", ".gz", ".bz2", ".zst"} {
		name := dir + "Packages" + extension
		sum, listed := sums[name]
		if !listed {
			continue
		}
		data, err := files.read(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if hexSHA256(data) != sum.SHA256 && extension == "" {
			data = unixLines(data)
		}
		if hexSHA256(data) != sum.SHA256 {
			return nil, r.refuse("has a "+name+" index that does not match its signed Release", downloadAgain)
		}
		return decompress(data)
	}
	return nil, r.refuse("lacks the "+dir+"Packages index that its signed Release lists", downloadAgain)
}

func decompress(data []byte) ([]byte, error) {
	stream, err := codec.NewReader(bytes.NewReader(data))
	if err == nil {
		defer stream.Close()
		data, err = io.ReadAll(io.LimitReader(stream, maxIndexSize+1))
	}
	if err != nil {
		return nil, fmt.Errorf("%w (Packages: %w)", unpack.ErrDamaged, err)
	}
	if len(data) > maxIndexSize {
		return nil, fmt.Errorf("%w: Packages is larger than %d MiB", unpack.ErrLimit, maxIndexSize>>20)
	}
	return data, nil
}

func parsePackages(text []byte) ([]Deb, error) {
	paragraphs, err := control.Parse(text)
	if err != nil {
		return nil, err
	}
	var debs []Deb
	for _, p := range paragraphs {
		if err := p.CheckIdentity(); err != nil {
			return nil, err
		}
		d := describe(p)
		d.Path, d.SHA256 = p.Get("Filename"), strings.ToLower(p.Get("SHA256"))
		d.Size, err = strconv.ParseInt(p.Get("Size"), 10, 64)
		if err != nil || d.Size <= 0 || d.Path == "" || !sha256Pattern.MatchString(d.SHA256) {
			return nil, fmt.Errorf("%s lacks a valid Filename, Size or SHA256", d.Name)
		}
		debs = append(debs, d)
	}
	return debs, nil
}

// unixLines undoes what Windows tools do to text files. The result is trusted only if it then verifies.
func unixLines(data []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}

func hexSHA256(data []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
