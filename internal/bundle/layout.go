package bundle

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/debian/fspath"
)

// A layout is a tree with each file's kind. The vendor moves things between releases, so it is searched, not assumed.
type layout struct {
	tree  unpack.Tree
	kinds map[string]unpack.Kind
}

func survey(tree unpack.Tree) (*layout, error) {
	l := &layout{tree: tree, kinds: make(map[string]unpack.Kind, len(tree))}
	for name, file := range tree {
		kind, err := unpack.Sniff(file.Path)
		if err != nil {
			return nil, err
		}
		l.kinds[name] = kind
	}
	return l, nil
}

func (l *layout) filter(keep func(name string) bool) []string {
	return slices.DeleteFunc(l.tree.Names(), func(name string) bool { return !keep(name) })
}

func (l *layout) ofKind(kind unpack.Kind) []string {
	return l.filter(func(name string) bool { return l.kinds[name] == kind })
}

// named returns the files with one of the base names, in any case.
func (l *layout) named(bases ...string) []string {
	return l.filter(func(name string) bool { return slices.Contains(bases, strings.ToLower(path.Base(name))) })
}

// read returns a small file, whose name may have changed case.
func (l *layout) read(name string, limit int64) ([]byte, error) {
	file, found := l.tree[name]
	if !found {
		matches := l.filter(func(other string) bool { return strings.EqualFold(name, other) })
		if len(matches) == 0 {
			return nil, fs.ErrNotExist
		}
		file = l.tree[matches[0]]
	}
	if file.Size > limit {
		return nil, fmt.Errorf("%w: %s is larger than %d KiB", unpack.ErrLimit, name, limit>>10)
	}
	return os.ReadFile(file.Path)
}

var markerPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// marker returns the word in a file such as .mlnx, whose dot may be lost or have become an underscore.
func (l *layout) marker(base string) string {
	names := l.named("."+base, base, "_"+base)
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	for _, name := range names {
		data, _ := l.read(name, 1<<10) // anything unreadable is not a marker
		if word := strings.Trim(string(data), "\ufeff \t\r\n"); markerPattern.MatchString(word) {
			return word
		}
	}
	return ""
}

func (l *layout) distribution() string {
	if word := l.marker("distro"); word != "" && word != "skip-distro-check" {
		return strings.ToLower(word)
	}
	for _, name := range l.tree.Names() {
		for part := range strings.SplitSeq(path.Dir(name), "/") {
			if isDOCAHost(part) || strings.HasPrefix(part, "MLNX_OFED_LINUX-") {
				return upstream.FindDistribution(part)
			}
		}
	}
	return ""
}

var tarballPattern = regexp.MustCompile(`(?i)\.(tar(\.(gz|xz|bz2|zst|lzma))?|t(gz|xz|bz2?))$`)

// sourceTarballs takes each tarball that is named .orig, lies beside one that is, or lies in SOURCES.
// dir is the name of the tree's own directory.
func (l *layout) sourceTarballs(dir string) []string {
	isOrig := func(name string) bool { return strings.Contains(path.Base(name), ".orig.tar") }
	origs := l.filter(isOrig)
	return l.filter(func(name string) bool {
		amongSources := strings.EqualFold(path.Base(path.Dir(path.Join(dir, name))), "SOURCES") ||
			slices.ContainsFunc(origs, func(orig string) bool { return path.Dir(orig) == path.Dir(name) })
		return isOrig(name) || amongSources && tarballPattern.MatchString(name) && !strings.Contains(name, ".debian.tar")
	})
}

// current drops the files of a bundle's other repositories if names include the repository that is based on rdma-core.
func current(names []string) []string {
	under := func(dir string) func(string) bool {
		return func(name string) bool { return slices.Contains(strings.Split(strings.ToUpper(name), "/"), dir) }
	}
	if slices.ContainsFunc(names, under("UPSTREAM_LIBS")) {
		names = slices.DeleteFunc(names, under("MLNX_LIBS"))
	}
	if slices.ContainsFunc(names, under("DEBS")) {
		names = slices.DeleteFunc(slices.DeleteFunc(names, under("DEBS_UPSTREAM_LIBS")), under("DEBS_ETH"))
	}
	return names
}

// repositories returns the directories that hold a Release file or a signature of one. A Release that another lists is not counted:
// mlnx_add_kernel_support.sh writes one above the vendor's, for all the packages below it.
func (l *layout) repositories() []string {
	var dirs []string
	for _, name := range current(l.named("inrelease", "release", "release.gpg")) {
		if dir := path.Dir(name); !strings.HasPrefix(path.Base(dir), "binary-") {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(slices.Clone(dirs)), func(inner string) bool {
		return slices.ContainsFunc(dirs, func(outer string) bool { return outer != inner && (outer == "." || fspath.Within(inner, outer)) })
	})
}
