package iso_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"mofedeb/internal/bundle/iso"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/vendortree"
)

func TestReadsWhatXorrisoWrote(t *testing.T) {
	// The long name needs a continuation area, and the many files a directory of several sectors.
	want := map[string]string{".mlnx": "1", "empty": "", "a/b/" + strings.Repeat("Long", 60): "long"}
	for i := range 60 {
		want[fmt.Sprintf("DEBS/lib%d_1.0~rc1+x_amd64.deb", i)] = strings.Repeat("x", i*100)
	}
	tree := vendortree.Tree{"link": {Link: "empty"}}
	for name, content := range want {
		tree[name] = vendortree.File{Data: []byte(content)}
	}
	image := bundletest.ISO(t, tree, "-joliet", "on")
	got := map[string]string{}
	err := iso.Walk(bytes.NewReader(image), int64(len(image)), func(name string, content *io.SectionReader) error {
		data, err := io.ReadAll(content)
		got[name] = string(data)
		return err
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %d files, want %d; %v", len(got), len(want), err)
	}
}

// The fuzzer patches a real image: it would take long to grow one of 32 KiB by itself.
func FuzzWalk(f *testing.F) {
	valid := bundletest.ISO(f, vendortree.Tree{"a/" + strings.Repeat("b", 240): {Data: []byte("x")}}, "-joliet", "on")
	f.Add(uint16(156), []byte{34, 0, 16, 0, 0, 0})
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		image := bytes.Clone(valid)
		copy(image[min(32768+int(at), len(image)):], patch)
		_ = iso.Walk(bytes.NewReader(image), int64(len(image)), func(name string, content *io.SectionReader) error {
			if n, _ := io.Copy(io.Discard, content); n != content.Size() {
				t.Errorf("%q lies outside the image", name)
			}
			return nil
		})
	})
}
