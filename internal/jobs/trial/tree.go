package trial

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

//go:embed survey.sh
var surveyScript string

// An entry is what lies at one path.
type entry struct {
	kind        string // as find's %y prints it
	permissions string // the mode in octal, then the owner
	// content is a link's target, the digest of a file in /etc, or the size of another.
	content string
	written string // the time, which two equal files need not share
}

const (
	regular   = "f"
	directory = "d"
	symlink   = "l"
)

func (e entry) same(other entry) bool {
	e.written = other.written
	return e == other
}

func (e entry) executable() bool {
	mode, _, _ := strings.Cut(e.permissions, " ")
	bits, _ := strconv.ParseUint(mode, 8, 32) // find wrote it
	return e.kind == regular && bits&0o111 != 0
}

func (e entry) String() string {
	switch e.kind {
	case "":
		return "nothing"
	case directory:
		return "a directory (" + e.permissions + ")"
	case symlink:
		return "a link to " + e.content
	}
	return "a file (" + e.permissions + ", " + e.content + ")"
}

// A tree is a root's files by path, less those that change on any running system.
type tree map[string]entry

func (tr tree) has(path string) bool {
	_, found := tr[path]
	return found
}

func (tr tree) paths() []string { return slices.Sorted(maps.Keys(tr)) }

func (tr tree) without(other tree) tree {
	rest := maps.Clone(tr)
	maps.DeleteFunc(rest, func(path string, _ entry) bool { return other.has(path) })
	return rest
}

// differences lists the paths of tr that are missing or different in later.
func (tr tree) differences(later tree) (paths []string) {
	for path, was := range tr {
		if !was.same(later[path]) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func (tr tree) describeChange(path string, later tree) string {
	return fmt.Sprintf("%s should be %s, and is %s", path, tr[path], later[path])
}

func (n node) describe(ctx context.Context, what string) (string, error) {
	var stdout, stderr bytes.Buffer
	c := n.command(surveyScript, what)
	c.Stdout, c.Stderr = &stdout, &stderr
	if err := n.root.Run(ctx, c); err != nil {
		return "", fmt.Errorf("cannot read the root's %s: %w%s", what, err, lastWords(stderr.String()))
	}
	return stdout.String(), nil
}

func (n node) tree(ctx context.Context) (tree, error) {
	listing, err := n.describe(ctx, "tree")
	if err != nil {
		return nil, err
	}
	digests, err := n.describe(ctx, "digests")
	return parseTree(listing, digests), err
}

func parseTree(listing, digests string) tree {
	tr := tree{}
	for f := strings.Split(listing, "\x00"); len(f) > 6; f = f[6:] {
		e := entry{kind: f[1], permissions: f[2], content: f[5], written: f[4]}
		if e.kind == regular {
			e.content = f[3] + " bytes"
		}
		tr[f[0]] = e
	}
	for record := range strings.SplitSeq(digests, "\x00") {
		digest, path, _ := strings.Cut(record, "  ")
		if e, listed := tr[path]; listed {
			e.content = "MD5 " + digest
			tr[path] = e
		}
	}
	return tr
}
