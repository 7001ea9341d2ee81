//go:build full

package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

// slimScript leaves apt with a small Debian, of the installed packages and the debs in /debian, since apt reads all
// of its lists several times in each run. The real sources stay, without an architecture, for the build to find its mirror.
const slimScript = `cd /debian
	{
		for deb in *.deb; do
			dpkg-deb --field $deb; printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' $deb $(stat -c %s $deb) $(sha256sum <$deb | cut -c-64)
		done
		grep -v '^Status: ' /var/lib/dpkg/status
	} >Packages
	. /etc/os-release
	printf 'Origin: Debian\nCodename: %s\nDate: %s\nSHA256:\n %s %s Packages\n' $VERSION_CODENAME "$(date -Ru)" $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) >Release
	sed -i "s/^deb \[/deb [arch-=$(dpkg --print-architecture) /" /etc/apt/sources.list
	echo 'deb [trusted=yes] copy:/debian ./' >/etc/apt/sources.list.d/slim.list
	echo 'Acquire::Retries "0";' >/etc/apt/apt.conf.d/99zzz-retries
	apt-get -qq update
`

const (
	listPackages = `dpkg-query -W -f '${db:Status-Abbrev}${Package} ${Version}\n'; apt-mark -o Dir::Cache=/tmp showauto` + "\n"
	// listFiles shows what a run may not touch, down to the times.
	listFiles = `find /etc /opt /usr/bin /usr/share/keyrings /var/lib /var/log /var/cache ! -type d ! -path '/etc/apt/apt.conf.d/*' -printf '%p %s %T@\n' | sort` + "\n"
	listNames = `find /etc/apt /etc/udev/ /opt /usr/share/keyrings /var/lib/mofedeb /var/lib/apt/lists/*mofedeb* ! -type d 2>/dev/null | sort` + "\n"

	installOld = "mofedeb install /old --release 24.04-1 --with hello --no-contents"
	installNew = "mofedeb install /new --release 24.10-1 --with hello --no-contents"
)

// smallBundle writes a release whose user space needs Debian's rdma-core and hello.
func smallBundle(t *testing.T, version string, more ...string) string {
	dir := t.TempDir()
	save := func(fields string, files ...deb.File) {
		debtest.Write(t, dir, fields+"\nArchitecture: all\nVersion: "+version, files...)
	}
	save("Package: mlnx-ofed-all-user-only\nDepends: " + strings.Join(append([]string{"fabric-tool", "fabric-data"}, more...), ", "))
	save("Package: fabric-tool\nDepends: rdma-core, hello", debtest.Executable("/usr/bin/fabric-tool", "#!/bin/sh\necho "+version+"\n"), debtest.Text("/etc/fabric-tool.conf", "shipped\n"))
	for _, name := range append(more, "fabric-data") {
		save("Package: "+name, debtest.Text("/usr/share/"+name+"/notes", version))
	}
	return dir
}

// smallNode has no patchelf, an orphan that autoremove would take, and a package of the site's with a name like ours.
func smallNode(t *testing.T) *testroot.Root {
	debian := t.TempDir()
	core := debtest.Spec(t, "Package: rdma-core\nArchitecture: all\nVersion: 44.0-2", debtest.Text("/etc/rdma/modules/rdma.conf", "\n"))
	for _, script := range []string{"preinst", "postinst", "prerm", "postrm"} {
		core.Members[script] = []byte(testroot.Killer)
	}
	debtest.Save(t, debian, core)
	for _, fields := range []string{"hello", "mmdebstrap", "orphan", "mofed-site-config", "needs-ours\nDepends: mofed-fabric-tool", "needs-hello\nDepends: hello"} {
		debtest.Write(t, debian, "Package: "+fields+"\nArchitecture: all\nVersion: 1")
	}
	root := testroot.New(t, "bookworm")
	root.Bind(debian, "/debian")
	root.Bind(smallBundle(t, "1.0-1.2404066", "fabric-dropped"), "/old")
	root.Bind(smallBundle(t, "2.0-1.2410114"), "/new")
	root.Bind(debianIndexes(t), "/root/.cache/mofedeb/debian-v1")
	root.WriteFile("/usr/local/bin/mofedeb", testexe.Read(t), 0o755)
	root.WriteFile("/usr/local/bin/killer", []byte(testroot.Killer), 0o755)
	root.WriteFile("/etc/apt/apt.conf.d/50killer", []byte(`APT::Update::Pre-Invoke { "killer update"; }; DPkg::Post-Invoke { "killer done"; };`), 0o644)
	root.Run("cd /debian; apt-get -qq download patchelf; dpkg -i orphan_* mofed-site-config_*; " + slimScript + "apt-mark auto orphan")
	return root
}

func debianIndexes(t *testing.T) string {
	dir := filepath.Join(testenv.CacheDir(t), "debian-v1")
	repotest.Check(t, os.MkdirAll(dir, 0o755))
	return dir
}

// refused runs a script that has to fail and to say all of words.
func refused(t *testing.T, root *testroot.Root, script string, words ...string) {
	t.Helper()
	output, err := root.Try(script)
	if err == nil {
		t.Fatalf("%s succeeded:\n%s", script, output)
	}
	testenv.Contains(t, output, words...)
}

// unchanged returns a function that fails the test if a listing is no longer what it is now.
func unchanged(t *testing.T, root *testroot.Root, listing string) func(after string) {
	before := strings.Split(root.Run(listing), "\n")
	return func(after string) {
		t.Helper()
		count := map[string]int{}
		for _, line := range before {
			count[line]--
		}
		for line := range strings.SplitSeq(root.Run(listing), "\n") {
			count[line]++
		}
		for line, n := range count {
			if n != 0 {
				t.Errorf("after %s: %+d %s", after, n, line)
			}
		}
	}
}

// shown runs mofedeb, and returns its output as one line.
func shown(t *testing.T, root *testroot.Root, script string) string {
	t.Helper()
	output := root.Run(script)
	t.Log(output)
	return strings.Join(strings.Fields(output), " ")
}
