package testvm

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/disk"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// Root returns a bookworm root with DKMS and the headers of the kernel that Run boots.
// It lacks the kernel itself, which would make every depmod slow.
func Root(t testing.TB) *testroot.Root {
	t.Helper()
	return testroot.New(t, "bookworm", "cpio", "dkms", "iproute2", "libc6-dev", "linux-headers-amd64", "lsof", "mount", "openssl", "pciutils", "procps")
}

// Release returns what "uname -r" says in a machine made from root.
func Release(t testing.TB, root *testroot.Root) string {
	t.Helper()
	return strings.TrimSpace(root.Run(`dpkg-query -Wf '${Depends}' linux-headers-amd64 | sed 's/^linux-headers-//; s/ .*//'`))
}

// kernelTree returns a directory with Debian's kernel package unpacked in it.
func kernelTree(t testing.TB, root *testroot.Root, release string) string {
	t.Helper()
	return cached(t, root, "linux-"+release, `
		apt-get -qq -o APT::Sandbox::User=root download "linux-image-$1"
		dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x --exclude=gpu --exclude=media --exclude=sound --exclude=wireless
		rm linux-image-*.deb
		depmod -b . "$1"`, release)
}

// cached returns a directory, shared by all tests, that script has filled from inside root.
func cached(t testing.TB, root *testroot.Root, name, script string, args ...string) string {
	t.Helper()
	dir := filepath.Join(testenv.CacheDir(t), "vm", name)
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	lock, err := disk.LockExclusive(t.Context(), dir+".lock")
	must(t, err)
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	draft := dir + ".new"
	must(t, os.RemoveAll(draft))
	must(t, os.Mkdir(draft, 0o755))
	var out bytes.Buffer
	if err := root.Exec(chroot.Command{
		Args: chroot.Shell(script, args...), Dir: "/vm/out", Binds: []chroot.Bind{{Host: draft, Path: "/vm/out"}}, Stdout: &out, Stderr: &out,
	}); err != nil {
		t.Fatalf("making %s: %v\n%s", name, err, &out)
	}
	must(t, os.Rename(draft, dir))
	return dir
}
