package repack

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/repotest"
)

// spreadOut appends a second copy of a 64-bit library between two long runs of zeros, and points the
// headers at that copy. All of its tables and constants then lie where a window drops them.
func spreadOut(t *testing.T, library []byte) []byte {
	const gap = 2 * endBlocks * blockSize
	var header elf.Header64
	repotest.Check(t, binary.Read(bytes.NewReader(library), binary.LittleEndian, &header))
	spread := make([]byte, 2*gap)
	copy(spread, library)
	copy(spread[gap:], library)
	shift := func(at uint64) {
		binary.LittleEndian.PutUint64(spread[at:], binary.LittleEndian.Uint64(spread[at:])+gap)
	}
	for i := range uint64(header.Phnum) {
		shift(header.Phoff + i*uint64(header.Phentsize) + 8)
	}
	for i := range uint64(header.Shnum) {
		shift(header.Shoff + i*uint64(header.Shentsize) + 24)
	}
	// The section headers go last, where linkers put them.
	binary.LittleEndian.PutUint64(spread[40:], uint64(len(spread)))
	return append(spread, spread[header.Shoff:][:header.Shnum*header.Shentsize]...)
}

func TestDescribeReadsWhatScanDoesWithoutTheDisk(t *testing.T) {
	library := elftest.Library{Soname: "libv.so.1", Needed: []string{"libw.so.2"}, Defines: "V_1", Strings: []string{"/etc/v/v.conf"}}.Build(t)
	debs := []string{debtest.Write(t, t.TempDir(), "Package: vv",
		debtest.Executable("/usr/bin/v", "#!/bin/sh\nexec /usr/sbin/w\n"),
		deb.File{Path: "/usr/lib/liblarge.so.1", Data: spreadOut(t, library)},
		deb.File{Path: "/usr/lib/libsmall.so.1", Data: library},
		deb.File{Path: "/usr/lib/libtorn.so.1", Data: library[:100]},
		deb.File{Path: "/usr/lib/libv.so", Link: "libsmall.so.1"},
	)}
	scanned, err := Scan(t.Context(), debs, t.TempDir(), nil)
	repotest.Check(t, err)
	t.Setenv("TMPDIR", os.DevNull)
	described, err := Describe(t.Context(), debs, nil)
	repotest.Check(t, err)
	for _, file := range scanned.packages[0].files {
		file.spooled = spooled{}
	}
	if !reflect.DeepEqual(described.packages, scanned.packages) {
		t.Errorf("described %+v\nscanned %+v", described.Untouched(), scanned.Untouched())
	}
	files := described.packages[0].files
	large := files[slices.IndexFunc(files, func(f *vendorFile) bool { return f.Size > blockSize })]
	if large.elf == nil || large.elf.Soname != "libv.so.1" || !slices.Equal(large.compiledPaths, []string{"/etc/v/v.conf"}) {
		t.Errorf("the large library has %+v and the paths %q", large.elf, large.compiledPaths)
	}
}

func TestAWindowIsRightAndBounded(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	data := make([]byte, 4*endBlocks*blockSize+123)
	_, _ = source.Read(data)
	for range 10 {
		var offsets []int64
		for range 8 {
			offsets = append(offsets, random.Int64N(int64(len(data))))
		}
		pinned := map[int64]bool{}
		for pass := range 2 {
			w := newWindow(bytes.NewReader(data), int64(len(data)), pinned)
			for _, offset := range offsets {
				got := make([]byte, blockSize/2)
				n, err := w.ReadAt(got, offset)
				if errors.Is(err, errPassed) && pass == 0 {
					continue
				}
				if want := data[offset:min(int(offset)+len(got), len(data))]; !bytes.Equal(got[:n], want) || err != nil && !errors.Is(err, io.EOF) {
					t.Fatalf("pass %d read %d bytes at %d, with the error %v", pass, n, offset, err)
				}
				if len(w.blocks) > 2*endBlocks+len(pinned) {
					t.Fatalf("it holds %d blocks", len(w.blocks))
				}
			}
		}
	}
}
