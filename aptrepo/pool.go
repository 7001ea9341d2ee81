package aptrepo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/debian/control"
)

// extend stages packages and sources, adds them to record and lists, and then stages record and lists.
func (c *change) extend(ctx context.Context, entry repostore.Entry, record *repostore.Record, lists *repostore.FileLists,
	packages []Package, sources []Source) (none repostore.File, err error) {
	taken, err := c.publishedIn(entry.Suite)
	if err != nil {
		return none, err
	}
	imports := map[repostore.File]string{}
	for _, p := range packages {
		stored, err := p.stored()
		switch {
		case err != nil:
			return none, fmt.Errorf("%s: %w", p.Path, err)
		case stored.Name == keyringPackageName:
			return none, fmt.Errorf("%s: the repository makes %s itself", p.Path, keyringPackageName)
		case stored.Architecture != "all" && stored.Architecture != entry.Architecture:
			return none, fmt.Errorf("%s is for %s, not %s", p.Path, stored.Architecture, entry.Architecture)
		}
		if err := checkFile(p.Path, stored); err != nil {
			return none, err
		}
		if err := taken.claim(stored.Name, stored.Version, stored.Architecture, stored.File); err != nil {
			return none, err
		}
		if !slices.ContainsFunc(record.Packages, func(q repostore.Package) bool { return q.File == stored.File }) {
			record.Packages = append(record.Packages, stored)
		}
		lists.Paths[p.SHA256], imports[stored.File] = p.contents(), p.Path
	}
	for _, s := range sources {
		stored, paths, err := s.stored()
		if err != nil {
			return none, err
		}
		if stored.Paragraph != "" {
			if err := taken.claim(stored.Name, stored.Version, "source", stored.Files[0]); err != nil {
				return none, err
			}
		}
		if !slices.ContainsFunc(record.Sources, func(q repostore.Source) bool { return slices.Equal(q.Files, stored.Files) }) {
			record.Sources = append(record.Sources, stored)
		}
		maps.Copy(imports, paths)
	}
	slices.SortFunc(record.Packages, comparePackages)
	slices.SortFunc(record.Sources, func(a, b repostore.Source) int { return cmp.Compare(a.Files[0].Path, b.Files[0].Path) })
	if err := c.importAll(ctx, imports); err != nil {
		return none, err
	}
	if record.Contents, err = c.putJSON(entry, "contents.json", lists); err != nil {
		return none, err
	}
	return c.putJSON(entry, "release.json", record)
}

func (c *change) importAll(ctx context.Context, imports map[repostore.File]string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for file, source := range imports {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return c.tx.Import(file, source)
		})
	}
	return group.Wait()
}

func (c *change) putJSON(entry repostore.Entry, name string, v any) (repostore.File, error) {
	text, err := repostore.Encode(v)
	if err != nil {
		return repostore.File{}, err
	}
	return c.putReleaseFile(entry, name, text)
}

func (c *change) putReleaseFile(entry repostore.Entry, name string, data []byte) (repostore.File, error) {
	dir := path.Join("releases", plainName(entry.Suite+"_"+entry.Version+"_"+entry.Architecture))
	return c.tx.Put(repostore.Addressed(dir, repostore.Describe("", data).SHA256, name), data)
}

// plainName replaces the characters that S3 and other hosts mishandle in paths.
func plainName(name string) string {
	return strings.NewReplacer("+", "-", "~", "-", ":", "-").Replace(name)
}

// published maps a name, version and architecture to the SHA256 that clients may have seen for it.
type published map[[3]string]string

func (c *change) publishedIn(suite string) (published, error) {
	taken := published{}
	for _, entry := range c.next.Releases {
		if entry.Suite != suite {
			continue
		}
		record, err := c.record(entry)
		if err != nil {
			return nil, err
		}
		for _, p := range record.Packages {
			taken[[3]string{p.Name, p.Version, p.Architecture}] = p.File.SHA256
		}
		for _, s := range record.Sources {
			if s.Paragraph != "" {
				taken[[3]string{s.Name, s.Version, "source"}] = s.Files[0].SHA256
			}
		}
	}
	return taken, nil
}

func (p published) claim(name, version, architecture string, file repostore.File) error {
	key := [3]string{name, version, architecture}
	if sum, ok := p[key]; ok && sum != file.SHA256 {
		return fmt.Errorf("%s %s (%s) is there already with other bytes; a published file never changes, so it needs a new version", name, version, architecture)
	}
	p[key] = file.SHA256
	return nil
}

func comparePackages(a, b repostore.Package) int {
	if a.Name != b.Name {
		return cmp.Compare(a.Name, b.Name)
	}
	return cmp.Or(control.CompareVersions(b.Version, a.Version), cmp.Compare(a.File.Path, b.File.Path))
}
