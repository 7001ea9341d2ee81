package aptrepo

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/aptrepo/internal/repostore"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/disk"
	"mofedeb/internal/pgp/signing"
)

// Source is a source package to publish.
type Source struct {
	// DSC is the path of the .dsc file. The files that it lists lie beside it.
	// It may be empty, to publish only Extra.
	DSC string
	// Extra are the paths of files to keep with it that no index lists, such as .changes and .buildinfo.
	Extra           []string
	Redistributable bool
}

// stored describes s as it will lie in the pool, the .dsc first, and says where each file comes from.
func (s Source) stored() (stored repostore.Source, origins map[repostore.File]string, err error) {
	if s.DSC == "" && len(s.Extra) == 0 {
		return stored, nil, errors.New("a source has neither a .dsc nor other files")
	}
	stored.Redistributable, origins = s.Redistributable, map[repostore.File]string{}
	var paragraph control.Paragraph
	var files, listed []repostore.File // by their paths outside the pool
	names := slices.Sorted(slices.Values(s.Extra))
	if s.DSC == "" {
		stored.Name, _, _ = strings.Cut(filepath.Base(names[0]), "_")
	} else {
		if paragraph, listed, err = readDSC(s.DSC); err != nil {
			return stored, nil, fmt.Errorf("%s: %w", s.DSC, err)
		}
		stored.Name, stored.Version = paragraph.Get("Source"), paragraph.Get("Version")
		names = slices.Insert(names, 0, s.DSC)
	}
	var identity []byte
	for _, name := range names {
		file, err := describeFile(name)
		if err != nil {
			return stored, nil, err
		}
		files, identity = append(files, file), append(identity, file.SHA256...)
	}
	// The .dsc names its files, so they keep their names, and share a directory.
	dir := repostore.Addressed(path.Join("pool", plainName(stored.Name)), repostore.Describe("", identity).SHA256, "")
	for _, file := range append(files, listed...) {
		origin := file.Path
		file.Path = path.Join(dir, filepath.Base(origin))
		if !repostore.Immutable(file.Path) || slices.ContainsFunc(stored.Files, func(f repostore.File) bool { return f.Path == file.Path }) {
			return stored, nil, fmt.Errorf("%s: a source's files need distinct names that begin with the package's", origin)
		}
		stored.Files, origins[file] = append(stored.Files, file), origin
	}
	if s.DSC != "" {
		stored.Paragraph = sourcesEntry(paragraph, dir, append(files[:1:1], listed...))
	}
	return stored, origins, nil
}

func readDSC(name string) (paragraph control.Paragraph, listed []repostore.File, err error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return paragraph, nil, err
	}
	if unsigned, err := signing.ClearText(text); err == nil {
		text = unsigned
	}
	if paragraph, err = control.ParseOne(text); err != nil {
		return paragraph, nil, err
	}
	sums, err := paragraph.Checksums("Checksums-Sha256")
	if err != nil {
		return paragraph, nil, err
	}
	for _, sum := range sums {
		if strings.Contains(sum.Path, "/") || strings.HasPrefix(sum.Path, ".") {
			return paragraph, nil, fmt.Errorf("bad line in Checksums-Sha256: %q is not beside it", sum.Path)
		}
		listed = append(listed, repostore.File{Path: filepath.Join(filepath.Dir(name), sum.Path), Size: sum.Size, SHA256: sum.SHA256})
	}
	return paragraph, listed, errors.Join(control.CheckName(paragraph.Get("Source")), control.CheckVersion(paragraph.Get("Version")))
}

func sourcesEntry(dsc control.Paragraph, dir string, files []repostore.File) string {
	var entry strings.Builder
	fmt.Fprintf(&entry, "Package: %s\n", dsc.Get("Source"))
	dsc.Delete("Source", "Files", "Checksums-Sha1", "Checksums-Sha256", "Checksums-Sha512", "Directory")
	fmt.Fprintf(&entry, "%sDirectory: %s\nChecksums-Sha256:\n", dsc, dir)
	for _, file := range files {
		fmt.Fprintf(&entry, " %s %d %s\n", file.SHA256, file.Size, filepath.Base(file.Path))
	}
	return entry.String()
}

func describeFile(name string) (repostore.File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return repostore.File{}, err
	}
	sum, err := disk.SHA256(name)
	return repostore.File{Path: name, Size: info.Size(), SHA256: sum}, err
}
