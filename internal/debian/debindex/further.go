package debindex

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"mofedeb/internal/debian/apt"
	"mofedeb/internal/debian/mirror"
	"mofedeb/internal/disk"
)

// maxFurther bounds the cached lists of further sources, for each suite.
const maxFurther = 16

// ownOrigin marks our own packages, which would clash with themselves.
const ownOrigin = "mofedeb"

// trust identifies the keys in use. It ignores an unreadable key, which apt will report.
func (l *loader) trust() (sums []string) {
	for _, keyring := range append(l.mirrors.Keyrings(), l.Keyring) {
		sum, _ := disk.SHA256(keyring)
		sums = append(sums, sum)
	}
	return sums
}

// furtherIndexes has apt fetch and verify a further source. Only apt knows every form that one can take.
func (l *loader) furtherIndexes(ctx context.Context, further mirror.Further) (indexes []Index, err error) {
	// Lists that passed under another key or text must not serve.
	dir := filepath.Join(l.dir, "further", shortHash(fmt.Sprintln(further.Text, l.trust(), l.Architecture, l.NoContents)))
	lock, err := disk.LockEntry(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	lists := apt.Lists{Dir: dir, Sources: filepath.Join(dir, "source"+further.Extension()), Architecture: l.Architecture, Contents: !l.NoContents}
	if lists.Keyring, err = filepath.Abs(l.Keyring); err != nil {
		return nil, err
	}
	if err := os.WriteFile(lists.Sources, []byte(further.Text), 0o600); err != nil {
		return nil, err
	}
	targets, err := lists.Update(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w\nIt needs a Signed-By that names its key, or Trusted: yes. If only its Contents fail, pass --no-contents", err)
	}
	for _, target := range targets {
		if target.Origin == ownOrigin {
			l.notify("warning: %s names a repository of mofedeb's, which is left out", further.Name)
			continue
		}
		index := Index{Suite: target.Suite, Path: target.Path, Source: further.Name, Contents: target.Kind != "Packages", archive: target.URI, file: target.File}
		if index.SHA256, err = disk.SHA256(target.File); err != nil {
			return nil, err
		}
		indexes = append(indexes, index)
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("it has no packages for %s; check its components and architectures", l.Architecture)
	}
	return indexes, nil
}
