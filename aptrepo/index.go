package aptrepo

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/pgp/signing"
)

const component = "non-free"

// index is an index of a distribution, by its path below dists/<name>.
type index struct {
	name string
	text []byte
}

func (c *change) writeDistribution(ctx context.Context, dist distribution) error {
	indexes, err := c.indexes(dist)
	if err != nil {
		return err
	}
	dir := path.Join("dists", dist.name)
	release := bytes.NewBufferString(c.releaseHeader(dist))
	for _, plain := range indexes {
		compressed, err := gzipped(plain.text)
		if err != nil {
			return err
		}
		for _, form := range []index{plain, {plain.name + ".gz", compressed}} {
			file := repostore.Describe(path.Join(dir, form.name), form.text)
			fmt.Fprintf(release, " %s %d %s\n", file.SHA256, file.Size, form.name)
			// apt wants the hash of the plain Contents, but never the file.
			if strings.HasPrefix(path.Base(form.name), "Contents") && form.name == plain.name {
				continue
			}
			if err := errors.Join(c.put(file.ByHash().Path, form.text), c.put(file.Path, form.text)); err != nil {
				return err
			}
		}
	}
	inline, err := signing.Clear(ctx, c.keys.keys, release.Bytes(), c.next.Date)
	if err != nil {
		return err
	}
	detached, err := signing.Detached(ctx, c.keys.keys, release.Bytes(), c.next.Date)
	if err != nil {
		return err
	}
	return cmp.Or(c.put(dir+"/Release", release.Bytes()), c.put(dir+"/Release.gpg", detached), c.put(dir+"/InRelease", inline))
}

func (c *change) releaseHeader(dist distribution) string {
	var header strings.Builder
	fmt.Fprintf(&header, "Origin: mofedeb\nLabel: mofedeb\nSuite: %[1]s\nCodename: %[1]s\nDate: %s\n", dist.name, c.next.Date.Format(time.RFC1123))
	if !c.next.ValidUntil.IsZero() {
		fmt.Fprintf(&header, "Valid-Until: %s\n", c.next.ValidUntil.Format(time.RFC1123))
	}
	fmt.Fprintf(&header, "Acquire-By-Hash: yes\nArchitectures: %s\nComponents: %s\n", strings.Join(dist.architectures, " "), component)
	fmt.Fprintf(&header, "Description: NVIDIA's InfiniBand stack, repacked to install beside Debian %s\nSHA256:\n", dist.suite)
	return header.String()
}

func (c *change) indexes(dist distribution) ([]index, error) {
	var indexes []index
	sources := map[string]string{}
	for _, architecture := range dist.architectures {
		keyring := c.next.Keyring.Package
		packages := []repostore.Package{keyring}
		owners := map[string][]string{}
		for _, name := range keyringFiles() {
			owners[name] = []string{location(keyring)}
		}
		for _, entry := range dist.offered {
			if entry.Architecture != architecture {
				continue
			}
			record, err := c.record(entry)
			if err != nil {
				return nil, err
			}
			lists, err := c.tx.Reader().FileLists(record)
			if err != nil {
				return nil, err
			}
			packages = append(packages, record.Packages...)
			for _, p := range record.Packages {
				owner := location(p)
				for _, name := range lists.Paths[p.File.SHA256] {
					owners[name] = append(owners[name], owner)
				}
			}
			for _, s := range record.Sources {
				if s.Paragraph != "" {
					sources[s.Name+" "+s.Version] = s.Paragraph + "\n"
				}
			}
		}
		indexes = append(indexes,
			index{component + "/binary-" + architecture + "/Packages", packagesIndex(packages)},
			index{component + "/Contents-" + architecture, contentsIndex(owners)})
	}
	// Write the index even if it is empty: apt on a node with a deb-src line would warn that it is missing.
	var sourcesIndex []byte
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		sourcesIndex = append(sourcesIndex, sources[key]...)
	}
	return append(indexes, index{component + "/source/Sources", sourcesIndex}), nil
}

func packagesIndex(packages []repostore.Package) []byte {
	slices.SortFunc(packages, comparePackages)
	var text bytes.Buffer
	for _, p := range slices.CompactFunc(packages, func(a, b repostore.Package) bool { return a.File == b.File }) {
		fmt.Fprintf(&text, "%sFilename: %s\nSize: %d\nSHA256: %s\n\n", p.Control, p.File.Path, p.File.Size, p.File.SHA256)
	}
	return text.Bytes()
}

func contentsIndex(owners map[string][]string) []byte {
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		slices.Sort(owners[name])
		fmt.Fprintf(&text, "%s %s\n", name, strings.Join(slices.Compact(owners[name]), ","))
	}
	return text.Bytes()
}

// location names a package as Contents does: section/name.
func location(p repostore.Package) string {
	if section := strings.Fields(p.Control.Get("Section")); len(section) == 1 && !strings.Contains(section[0], ",") {
		return section[0] + "/" + p.Name
	}
	return "misc/" + p.Name
}

func gzipped(text []byte) ([]byte, error) {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(text)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}
