package debindex

import (
	"bufio"
	"bytes"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/linetable"
)

// A contents table has a line "PATH\tOWNERS" for each line of Debian's file.
// Shared libraries have a second one, which finds them in whatever directory:
// "/NAME/PATH\tOWNERS". No path starts with a slash, so the two never mix.

const maxLine = 16 << 20

// convertContents turns a Contents index into a table.
func convertContents(w io.Writer, r io.Reader) error {
	table := linetable.NewWriter(w)
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 256<<10), maxLine)
	var line []byte
	var libraries []string
	for lines.Scan() {
		text := bytes.TrimRight(lines.Bytes(), " \t")
		gap := max(bytes.LastIndexByte(text, ' '), 0)
		gap += bytes.IndexByte(text[gap:], '\t') + 1
		if gap == 0 {
			continue
		}
		file := bytes.TrimPrefix(bytes.TrimPrefix(trimBlanks(text[:gap]), []byte("./")), []byte("/"))
		line = append(append(append(line[:0], file...), '\t'), bytes.TrimLeft(text[gap:], " \t")...)
		if name := libraryName(file); name != nil {
			libraries = append(libraries, "/"+string(name)+"/"+string(line))
		}
		if err := table.Add(line); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if err := table.Flush(); err != nil {
		return err
	}
	slices.Sort(libraries)
	for _, library := range libraries {
		if err := table.Add([]byte(library)); err != nil {
			return err
		}
	}
	return table.Close()
}

// trimBlanks is bytes.TrimRight for a call made seven million times.
func trimBlanks(text []byte) []byte {
	for len(text) > 0 && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}

func libraryName(file []byte) []byte {
	if !bytes.HasPrefix(bytes.TrimPrefix(file, []byte("usr/")), []byte("lib")) {
		return nil
	}
	name := file[bytes.LastIndexByte(file, '/')+1:]
	if !bytes.Contains(name, []byte(".so.")) && !bytes.HasSuffix(name, []byte(".so")) {
		return nil
	}
	return name
}

// Contents knows which package ships which file. It is safe for concurrent
// use, and nil knows of no file.
type Contents struct {
	tables []*linetable.Table
	hidden []string // packages whose files do not count

	mutex       sync.Mutex
	directories map[string]bool
	err         error
}

// File is a path, with merged /usr folded, and the packages that ship it.
type File struct {
	Path   string
	Owners []string
}

// NewContents indexes a listing from absolute paths to package names.
func NewContents(listing map[string][]string) (*Contents, error) {
	var text, converted bytes.Buffer
	for file, owners := range listing {
		text.WriteString(file + " " + strings.Join(owners, ",") + "\n")
	}
	if err := convertContents(&converted, &text); err != nil {
		return nil, err
	}
	table, err := linetable.Open(bytes.NewReader(converted.Bytes()), int64(converted.Len()))
	return &Contents{tables: []*linetable.Table{table}}, err
}

// Err reports a read of the cache that failed, after which answers are incomplete.
func (c *Contents) Err() error {
	if c == nil {
		return nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.err
}

func (c *Contents) find(prefix string, each func(rest string) bool) {
	if c == nil {
		return
	}
	for _, table := range c.tables {
		if err := table.Find(prefix, c.visible(each)); err != nil {
			c.mutex.Lock()
			c.err = err
			c.mutex.Unlock()
		}
	}
}

// spellings returns the ways in which Contents may write a path, with and without merged /usr.
func spellings(file string) []string {
	folded := fspath.Fold(file)
	if alias := strings.TrimPrefix(folded, "/usr"); alias != folded && strings.HasPrefix(alias, "/") && fspath.Fold(alias) == folded {
		return []string{folded[1:], alias[1:]}
	}
	return []string{folded[1:]}
}

// Owners returns the packages that ship a file or symbolic link, sorted.
func (c *Contents) Owners(file string) []string {
	file = path.Clean("/" + file)
	if !c.IsDirectory(path.Dir(file)) {
		return nil
	}
	var owners []string
	for _, spelling := range spellings(file) {
		c.find(spelling+"\t", func(list string) bool {
			owners = append(owners, ownerNames(list)...)
			return true
		})
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// IsDirectory reports whether a package ships something below a path.
func (c *Contents) IsDirectory(dir string) bool {
	if dir = path.Clean("/" + dir); c == nil || dir == "/" {
		return c != nil
	}
	c.mutex.Lock()
	found, known := c.directories[dir]
	c.mutex.Unlock()
	if known {
		return found
	}
	// Checking the parent first avoids a search for each path in a tree that Debian lacks.
	if dir == "/usr" {
		found = true
	} else if c.IsDirectory(path.Dir(dir)) {
		for _, spelling := range spellings(dir) {
			c.find(spelling+"/", func(string) bool { found = true; return false })
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.directories == nil {
		c.directories = map[string]bool{}
	}
	c.directories[dir] = found
	return found
}

// Libraries returns the shared libraries below /usr/lib whose file name starts with prefix.
func (c *Contents) Libraries(prefix string) []File {
	var files []File
	c.find("/"+prefix, func(rest string) bool {
		_, line, _ := strings.Cut(rest, "/")
		file, list, _ := strings.Cut(line, "\t")
		files = append(files, File{fspath.Fold("/" + file), ownerNames(list)})
		return true
	})
	return files
}

// ownerNames drops the sections from "libs/libfoo1,non-free/libs/libbar1".
func ownerNames(list string) []string {
	names := strings.Split(list, ",")
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names
}
