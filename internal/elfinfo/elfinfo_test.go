package elfinfo

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/testenv"
)

func library(t testing.TB) []byte {
	return elftest.Library{Soname: "liba.so.1", Needed: []string{"libb.so.2", "libc.so.6"}, RunPath: "$ORIGIN:/opt/x", Strings: []string{"/etc/a"}}.Build(t)
}

func TestReadsWithAndWithoutSectionHeaders(t *testing.T) {
	whole := library(t)
	bare := bytes.Clone(whole)
	clear(bare[0x28:0x30]) // e_shoff
	clear(bare[0x3c:0x40]) // e_shnum and e_shstrndx
	for _, data := range [][]byte{whole, bare} {
		facts, err := Read(bytes.NewReader(data))
		var constants []byte
		for _, part := range facts.Constants {
			constants = append(constants, data[part.Offset:part.Offset+part.Size]...)
		}
		got := fmt.Sprint(facts.Architecture, " ", facts.Soname, facts.Needed, facts.SearchPath(), bytes.Contains(constants, []byte("/etc/a")))
		if want := runtime.GOARCH + " liba.so.1[libb.so.2 libc.so.6] [$ORIGIN /opt/x] true"; err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestDetachedDebugFileNeedsNothing(t *testing.T) {
	name := filepath.Join(t.TempDir(), "lib")
	if err := os.WriteFile(name, library(t), 0o644); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "objcopy", "--only-keep-debug", name)
	data, _ := os.ReadFile(name)
	if facts, err := Read(bytes.NewReader(data)); err != nil || facts.Soname != "" || facts.Needed != nil {
		t.Errorf("got %+v, %v", facts, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(library(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		facts, _ := Read(bytes.NewReader(data))
		for _, part := range facts.Constants {
			if part.Offset < 0 || part.Size < 0 || part.Offset+part.Size < 0 {
				t.Errorf("range %+v", part)
			}
		}
	})
}
