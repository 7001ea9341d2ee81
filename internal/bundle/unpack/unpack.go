package unpack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// NotArchiveError reports a file, perhaps found under layers of compression, that cannot be unpacked.
type NotArchiveError struct {
	Kind Kind
}

func (*NotArchiveError) Error() string { return "is not an archive" }

// An Unpacker extracts archives into one directory, under one budget.
type Unpacker struct {
	Dir    string
	Limits Limits

	bytes           int64
	entries, layers int
	stored          map[string]int // how many files have each name, in lower case
}

// Archive unpacks a tar, zip, ISO image or .deb, under any compression. Archives inside it are left as files.
func (u *Unpacker) Archive(ctx context.Context, file string) (Tree, error) {
	if u.stored == nil {
		u.stored = map[string]int{}
	}
	c := collector{Unpacker: u, ctx: ctx, tree: Tree{}, links: map[string]string{}}
	if err := c.read(file); err != nil {
		return nil, classify(err)
	}
	c.resolveLinks()
	return c.tree, nil
}

// classify reports an error as damage to the archive, unless it came from the operating system.
func classify(err error) error {
	switch {
	case errors.Is(err, ErrLimit), errors.Is(err, ErrUnsafe), errors.As(err, new(*NotArchiveError)),
		errors.As(err, new(*fs.PathError)), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return ErrTruncated
	}
	return fmt.Errorf("%w (%w)", ErrDamaged, err)
}

// rehearseFrom is the number of entries at which the rest of an archive is checked against the limits before it is extracted.
// No real bundle has as many. Creating and removing a file takes a thousand times as long as reading its header.
const rehearseFrom = 1000

// A collector gathers the entries of one archive.
type collector struct {
	*Unpacker
	ctx      context.Context
	tree     Tree
	links    map[string]string
	admitted int
	// rehearse reads the current layer again from its start, storing nothing.
	rehearse func() error
	dry      bool
}

// admit counts an entry and returns its name, which is empty if the entry is of no interest.
func (c *collector) admit(raw string) (string, error) {
	if c.entries++; c.entries > c.Limits.Entries {
		return "", c.Limits.tooManyEntries()
	}
	if c.admitted++; c.admitted == rehearseFrom && !c.dry {
		if err := c.rehearse(); err != nil {
			return "", err
		}
	}
	name, err := cleanName(raw)
	if err != nil || name == "." || isLitter(name) {
		return "", err
	}
	return name, nil
}

func (c *collector) addFile(raw string, size int64, content io.Reader) error {
	name, err := c.admit(raw)
	if err != nil {
		return err
	}
	if size > c.Limits.Bytes-c.bytes {
		return c.Limits.tooLarge()
	}
	if name == "" || c.dry {
		return c.drain(content)
	}
	c.tree[name], err = c.store(path.Base(name), content)
	return err
}

func (c *collector) store(base string, content io.Reader) (File, error) {
	c.stored[strings.ToLower(base)]++
	dir := filepath.Join(c.Dir, strconv.Itoa(c.stored[strings.ToLower(base)]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return File{}, err
	}
	out, err := os.Create(filepath.Join(dir, base))
	if err != nil {
		return File{}, err
	}
	size, err := c.copy(out, content)
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	return File{Path: out.Name(), Size: size}, err
}

func (c *collector) drain(content io.Reader) error {
	_, err := c.copy(io.Discard, content)
	return err
}

// copy charges what it copies to the budget, and stops when the context ends.
func (c *collector) copy(to io.Writer, from io.Reader) (int64, error) {
	const chunk = 4 << 20
	for total := int64(0); ; {
		if err := c.ctx.Err(); err != nil {
			return total, err
		}
		n, err := io.Copy(to, io.LimitReader(from, chunk))
		total += n
		if c.bytes += n; c.bytes > c.Limits.Bytes {
			return total, c.Limits.tooLarge()
		}
		if err != nil || n < chunk {
			return total, err
		}
	}
}

// resolveLinks gives each link the file it leads to within the archive. The others are dropped.
func (c *collector) resolveLinks() {
	for name, target := range c.links {
		for hops := 0; hops < 8 && c.links[target] != ""; hops++ {
			target = c.links[target]
		}
		if file, found := c.tree[target]; found && c.links[target] == "" {
			c.tree[name] = file
		}
	}
}
