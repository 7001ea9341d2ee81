package testroot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachSuiteHasAWorkingApt(t *testing.T) {
	for _, suite := range []string{"bookworm", "trixie"} {
		t.Run(suite, func(t *testing.T) {
			t.Parallel()
			root := New(t, suite, "hello")
			got := root.Run(`. /etc/os-release; echo $VERSION_CODENAME; readlink /lib; hello; apt-cache policy | grep -o 'c=non-free,' | uniq`)
			if want := suite + "\nusr/lib\nHello, world!\nc=non-free,\n"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			if out, err := New(t, suite).Try("hello"); err == nil {
				t.Errorf("a layer's package shows in the base: %s", out)
			}
		})
	}
}

func TestFilesAndBindsFollowAFork(t *testing.T) {
	host := t.TempDir()
	root := New(t, "bookworm")
	root.Bind(host, "/mnt/host")
	root.WriteFile("/new/dir/tool", []byte("#!/bin/sh\necho ran >/mnt/host/out\n"), 0o755)
	fork := root.Fork()
	fork.Run("/new/dir/tool")
	if data, err := os.ReadFile(filepath.Join(host, "out")); string(data) != "ran\n" {
		t.Errorf("the host has %q, %v", data, err)
	}
	if got := string(fork.ReadFile("/new/dir/tool")); !strings.HasPrefix(got, "#!/bin/sh\n") {
		t.Errorf("read %q", got)
	}
}
