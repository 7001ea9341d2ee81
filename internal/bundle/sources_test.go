package bundle

import (
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/bundle/unpack"
)

func TestNoSourceTarballIsPassedOver(t *testing.T) {
	for _, c := range []struct{ dir, sources, others string }{
		{"", "top/SOURCES/a_1.orig.tar.gz top/SOURCES/b-1.2.tar.gz top/SOURCES/c-1.tgz", "top/SOURCES/README top/SOURCES/a_1-1.debian.tar.xz top/docs.tar.gz"},
		{"", "sources/b-1.2.TAR.XZ", ""},
		{"/src/SOURCES", "b-1.2.tar.gz", ""},
		{"/src/mine", "a_1.orig.tar.gz b-1.2.tar.bz2", ""},
		{"/downloads", "", "MLNX_OFED_LINUX-24.10-1.1.4.0-debian12.5-x86_64.tgz"},
	} {
		l := &layout{tree: unpack.Tree{}}
		for name := range strings.FieldsSeq(c.sources + " " + c.others) {
			l.tree[name] = unpack.File{}
		}
		if got := l.sourceTarballs(c.dir); !slices.Equal(got, strings.Fields(c.sources)) {
			t.Errorf("got %q, want %s", got, c.sources)
		}
	}
}
