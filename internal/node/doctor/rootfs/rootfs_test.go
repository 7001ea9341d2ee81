package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"
)

func TestLinksStayInTheTree(t *testing.T) {
	root := t.TempDir()
	if err := errors.Join(
		os.MkdirAll(root+"/etc/[a]/b", 0o755),
		os.WriteFile(root+"/etc/passwd", []byte("\ufeffinside\n"), 0o644),
		os.Symlink("/etc/passwd", root+"/absolute"),
		os.Symlink("../../../../../../etc/passwd", root+"/climbing"),
		os.Symlink("etc/[a]", root+"/deep"),
		os.Symlink("loop", root+"/loop"),
		syscall.Mkfifo(root+"/pipe", 0o644),
	); err != nil {
		t.Fatal(err)
	}
	tree := Tree(root)
	for _, name := range []string{"/absolute", "/climbing", "/deep/../passwd", "/../etc//passwd"} {
		if text, err := tree.Text(name); text != "inside" {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
	}
	for _, name := range []string{"/loop", "/pipe", "/etc"} {
		if _, err := tree.Read(name); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want it to be unreadable rather than absent", name, err)
		}
	}
	if got := tree.Glob("/etc/[a]", "*"); !slices.Equal(got, []string{"/etc/[a]/b"}) {
		t.Errorf("got %v", got)
	}
}
