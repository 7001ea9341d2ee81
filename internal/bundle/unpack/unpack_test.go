package unpack_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/codec"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/vendortree"
)

func TestLinksLeadNowhereButToTheArchivesOwnFiles(t *testing.T) {
	outside := filepath.Dir(bundletest.File(t, "private", []byte("private")))
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, header := range []*tar.Header{
		{Name: "door", Typeflag: tar.TypeSymlink, Linkname: outside},
		{Name: "door/planted"},
		{Name: "absolute", Typeflag: tar.TypeSymlink, Linkname: outside + "/private"},
		{Name: "hard", Typeflag: tar.TypeLink, Linkname: outside + "/private"},
		{Name: "loop", Typeflag: tar.TypeSymlink, Linkname: "loop"},
		{Name: "device", Typeflag: tar.TypeChar},
		{Name: "a/soft", Typeflag: tar.TypeSymlink, Linkname: "../same"},
		{Name: "same", Typeflag: tar.TypeLink, Linkname: "./door/planted"},
	} {
		if err := w.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
	}
	w.Close()
	u := unpack.Unpacker{Dir: t.TempDir(), Limits: unpack.DefaultLimits()}
	tree, err := u.Archive(t.Context(), bundletest.File(t, "a.tar", archive.Bytes()))
	if want := []string{"a/soft", "door/planted", "same"}; err != nil || !slices.Equal(tree.Names(), want) {
		t.Fatalf("got %v, %v", tree.Names(), err)
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("wrote outside: %v", entries)
	}
	_ = filepath.WalkDir(u.Dir, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !entry.Type().IsRegular() {
			t.Errorf("created %s, a %s", path, entry.Type())
		}
		return nil
	})
}

func TestLimits(t *testing.T) {
	tree := vendortree.Tree{"a": {Data: make([]byte, 6000)}, "b": {Data: make([]byte, 6000)}, "._litter": {Data: make([]byte, 6000)}}
	for _, archive := range [][]byte{bundletest.Tgz(t, tree), bundletest.Zip(t, tree), bundletest.ISO(t, tree)} {
		for limits, want := range map[unpack.Limits]error{
			{Bytes: 18_000, Entries: 3, Nesting: 1}: nil,
			{Bytes: 17_999, Entries: 3, Nesting: 1}: unpack.ErrLimit,
			{Bytes: 18_000, Entries: 2, Nesting: 1}: unpack.ErrLimit,
			{Bytes: 18_000, Entries: 3, Nesting: 0}: unpack.ErrLimit,
		} {
			u := unpack.Unpacker{Dir: t.TempDir(), Limits: limits}
			if _, err := u.Archive(t.Context(), bundletest.File(t, "a", archive)); !errors.Is(err, want) {
				t.Errorf("%+v: got %v, want %v", limits, err, want)
			}
		}
	}
}

func TestAnOversizedEntryIsRefusedFromItsHeader(t *testing.T) {
	var archive bytes.Buffer
	if err := tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "big", Size: 1 << 30}); err != nil {
		t.Fatal(err)
	}
	u := unpack.Unpacker{Dir: t.TempDir(), Limits: unpack.DefaultLimits().For(1 << 20)}
	if _, err := u.Archive(t.Context(), bundletest.File(t, "a", archive.Bytes())); !errors.Is(err, unpack.ErrLimit) {
		t.Fatal(err)
	}
}

func TestTooManyEntriesAreRefusedBeforeMostAreWritten(t *testing.T) {
	tree := vendortree.Tree{}
	for i := range 1500 {
		tree[fmt.Sprintf("%d/%d", i%3, i/3)] = vendortree.File{Data: fmt.Append(nil, i)}
	}
	tgz := bundletest.Tgz(t, tree)
	for _, archive := range [][]byte{tgz, bundletest.Compress(t, codec.Gzip, tgz)} {
		u := unpack.Unpacker{Dir: t.TempDir(), Limits: unpack.Limits{Bytes: 1 << 20, Entries: 1499, Nesting: 2}}
		_, err := u.Archive(t.Context(), bundletest.File(t, "a", archive))
		if written, _ := filepath.Glob(u.Dir + "/*/*"); !errors.Is(err, unpack.ErrLimit) || len(written) >= 1000 {
			t.Errorf("got %v after writing %d files", err, len(written))
		}
	}
	u := unpack.Unpacker{Dir: t.TempDir(), Limits: unpack.Limits{Bytes: 1 << 20, Entries: 1500, Nesting: 1}}
	got, err := u.Archive(t.Context(), bundletest.File(t, "a", tgz))
	for name, file := range tree {
		if data, _ := os.ReadFile(got[name].Path); !bytes.Equal(data, file.Data) {
			t.Fatalf("within the limit, %s holds %q (%v)", name, data, err)
		}
	}
}
