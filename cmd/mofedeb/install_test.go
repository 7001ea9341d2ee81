package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/resolver"
)

// freshCheckout copies the source, without anything built from it.
func freshCheckout(t *testing.T) string {
	testenv.Need(t, "go", "make", "tar")
	dir := t.TempDir()
	testenv.Run(t, "sh", "-ec", `tar -C ../.. --exclude=./.git --exclude=./bin --exclude=./dist -cf - . | tar -C "$1" -xf -`, "sh", dir)
	return dir
}

func lintToolPackage(t *testing.T, checkout, architecture string) string {
	testenv.Need(t, "lintian")
	debs, _ := filepath.Glob(checkout + "/dist/mofedeb_*_" + architecture + ".deb")
	if len(debs) != 1 {
		t.Fatalf("make deb wrote %v for %s", debs, architecture)
	}
	testenv.Run(t, "lintian", "--fail-on", "error,warning", debs[0])
	return debs[0]
}

// buildAsUser does the main job in a root that holds no checkout, and leaves the repository in /home/user/repo.
func buildAsUser(t *testing.T, root *testroot.Root, program string) {
	t.Helper()
	var output strings.Builder
	err := root.Exec(chroot.Command{
		Args: []string{program, "build", "/bundle", "--suite", "bookworm", "--out", "repo", "--with", "perftest"},
		Dir:  "/home/user", Env: []string{"HOME=/home/user"}, UID: 1000, Stdout: &output, Stderr: &output,
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	testenv.Contains(t, root.Run("cat /home/user/repo/dists/bookworm/non-free/binary-*/Packages"), "Package: mofed-ibdump\n", "Package: mofedeb\n")
}

func TestInstalledToolDoesItsJobAsAnOrdinaryUser(t *testing.T) {
	checkout, staged, bundle := freshCheckout(t), t.TempDir(), t.TempDir()
	testenv.Run(t, "make", "-C", checkout, "deb", "install", "ARCHITECTURES="+runtime.GOARCH, "DESTDIR="+staged)
	deb, err := os.ReadFile(lintToolPackage(t, checkout, runtime.GOARCH))
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile("/bin/true")
	if err != nil {
		t.Fatal(err)
	}
	debtest.Write(t, bundle, "Package: ibdump\nArchitecture: "+runtime.GOARCH, debtest.Executable("/usr/bin/ibdump", string(program)))

	// The user starts with the indexes that other tests have downloaded.
	if _, err := resolver.Load(t.Context(), debindex.Options{Suite: "bookworm", Architecture: runtime.GOARCH, CacheDir: testenv.CacheDir(t)}); err != nil {
		t.Fatal(err)
	}
	root := testroot.New(t, "bookworm")
	root.Bind(bundle, "/mnt/bundle")
	root.Bind(staged, "/mnt/staged")
	root.Bind(testenv.CacheDir(t), "/mnt/cache")
	root.WriteFile("/mofedeb.deb", deb, 0o644)
	root.Run(`mkdir -p /home/user/.cache/mofedeb; cp -a /mnt/cache/debian-v* /home/user/.cache/mofedeb; cp -r /mnt/bundle /bundle
chown -R 1000:1000 /home/user /bundle`)
	node := root.Fork()

	// From the package, with nothing but what it depends on.
	root.Run("apt-get install -y /mofedeb.deb")
	buildAsUser(t, root, "mofedeb")

	// From make install.
	root.Run("dpkg --purge mofedeb; rm -r /home/user/repo; cp -r /mnt/staged/usr/local /usr")
	root.Run("cd /usr/local/share; test -s man/man1/mofedeb.1; test -s bash-completion/completions/mofedeb")
	buildAsUser(t, root, "/usr/local/bin/mofedeb")
	testenv.Run(t, "make", "-C", checkout, "uninstall", "DESTDIR="+staged)
	if left := testenv.Run(t, "find", staged, "-type", "f"); left != "" {
		t.Errorf("make uninstall left %s", left)
	}

	// A node gets doctor from that repository, and no build tool with it.
	exchange := t.TempDir()
	root.Bind(exchange, "/mnt/exchange")
	root.Run("cp -r /home/user/repo /mnt/exchange")
	node.Bind(exchange+"/repo", "/home/user/repo")
	testenv.Contains(t, node.Run(`cp /home/user/repo/mofedeb-archive-keyring.gpg /usr/share/keyrings
rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*; cp /home/user/repo/mofedeb.sources /etc/apt/sources.list.d
apt-get update; apt-get install -y --install-recommends mofedeb; mofedeb doctor --verbose`),
		" 1 newly installed", "ok      [packages] /usr/share/keyrings/mofedeb-archive-keyring.gpg: valid", "No problem found")
}
