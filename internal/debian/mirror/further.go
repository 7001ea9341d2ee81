package mirror

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

const maxSourceFile = 1 << 20

// Further is a file of apt sources that a node has beside Debian's.
type Further struct {
	Name string // the file's own, without its directory
	Text string // with no byte order mark, and Unix line ends
}

// ReadFurther reads the .list and .sources files that the user named.
func ReadFurther(files []string) ([]Further, error) {
	var all []Further
	for _, name := range files {
		further, err := readFurther(name)
		if err != nil {
			return nil, fmt.Errorf("cannot use the apt source %q: %w", name, err)
		}
		all = append(all, further)
	}
	return all, nil
}

func readFurther(name string) (f Further, err error) {
	file, err := os.Open(name)
	if err != nil {
		return f, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSourceFile+1))
	f = Further{filepath.Base(name), strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")}
	switch {
	case err != nil:
		return f, err
	case f.Extension() != ".list" && f.Extension() != ".sources":
		return f, fmt.Errorf("apt tells the format by the name, which must end in .list or .sources, not %q", f.Extension())
	case len(data) > maxSourceFile:
		return f, fmt.Errorf("it is larger than the limit of %d KiB; name a file such as those in /etc/apt/sources.list.d", maxSourceFile>>10)
	case strings.ContainsRune(f.Text, 0) && !utf8.Valid(data):
		return f, fmt.Errorf("it is not UTF-8 text; save %s as that", f.Name)
	case len(f.sources()) == 0:
		return f, fmt.Errorf(`it has no enabled source of binary packages; a %s file needs %s`, f.Extension(),
			map[string]string{".list": `a line "deb URI SUITE COMPONENT"`, ".sources": `"Types: deb", URIs and Suites`}[f.Extension()])
	}
	return f, nil
}

// Extension tells apt the file's format.
func (f Further) Extension() string { return strings.ToLower(filepath.Ext(f.Name)) }

func (f Further) sources() []source { return parseSources(f.Extension(), f.Text) }

// URIs returns every archive: Debian's, then the further ones.
func (m Mirrors) URIs() []string {
	uris := []string{m.Debian}
	if m.Security != "" {
		uris = append(uris, m.Security)
	}
	for _, f := range m.Further {
		for _, s := range f.sources() {
			uris = append(uris, s.uri)
		}
	}
	return uris
}

// Keyrings returns the files that the further sources are signed by.
func (m Mirrors) Keyrings() (files []string) {
	for _, f := range m.Further {
		for _, s := range f.sources() {
			files = append(files, s.keyrings()...)
		}
	}
	return files
}
