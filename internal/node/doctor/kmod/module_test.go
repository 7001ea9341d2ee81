package kmod

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func assemble(t testing.TB) []byte {
	testenv.Need(t, "as")
	file := t.TempDir() + "/a.ko"
	as := exec.Command("as", "-o", file)
	as.Stdin = strings.NewReader(`.data
.quad old, new
.section .modinfo
.asciz "description=a dummy kernel module"
.section __versions
.quad 0xfeed0001
.ascii "old"
.zero 53
.section __version_ext_crcs
.long 2
.section __version_ext_names
.asciz "new"
`)
	if output, err := as.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReadsBothFormsOfSymbolVersions(t *testing.T) {
	module, err := Parse(bytes.NewReader(assemble(t)))
	if err != nil || !module.IsDummy() || !module.Imports["new"] || module.Signed {
		t.Fatalf("got %+v, %v", module, err)
	}
	for symvers, want := range map[string]string{"0xfeed0001\told\n0x00000002\tnew": "", "0x1\told": "old", "0x00000010\tnew": "new"} {
		if got, _ := module.Disagrees(ParseSymvers(symvers)); got != want {
			t.Errorf("%q: got %q, want %q", symvers, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(assemble(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if module, err := Parse(bytes.NewReader(data)); (module == nil) == (err == nil) {
			t.Errorf("got %v and %v", module, err)
		}
	})
}
