//go:build full

package install_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"mofedeb/internal/node/migrate"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestOnASmallNode(t *testing.T) {
	t.Parallel()
	base := smallNode(t)
	for name, scenario := range map[string]func(*testing.T, *testroot.Root){
		"asking": asking, "life": life, "killed": killed, "vendor": vendorsStack, "vendor's source": vendorsSource, "cluster": cluster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, base.ForkFor(t))
		})
	}
}

func asking(t *testing.T, root *testroot.Root) {
	untouched := unchanged(t, root, listFiles)
	refused(t, root, installOld, "no terminal", "--yes")
	testenv.Contains(t, shown(t, root, installOld+" --dry-run"), "release 24.04-1 on Debian bookworm",
		"install mofed-all-user-only: the vendor's user space", "rdma-core: a dependency", "keep the adapters' names", "leave out the kernel driver: there is no GPU", "nothing was changed")
	onTerminal := func(answer string) string {
		return "echo " + answer + " | script -qec '" + installOld + " --package mofed-fabric-data' /dev/null"
	}
	refused(t, root, onTerminal("n"), "Go ahead?", "not yes")
	testenv.Contains(t, shown(t, root, "mofedeb uninstall --yes"), "nothing to do")
	refused(t, root.Fork(), "mkdir -p /var/lib/mofedeb/repository; mofedeb uninstall --yes; "+installOld+" --yes", "nothing to do", "move it elsewhere")
	sources, _ := sourcetest.Write(t, t.TempDir())
	root.Bind(sources, "/"+filepath.Base(sources))
	testenv.Contains(t, shown(t, root, "mofedeb install /"+filepath.Base(sources)+" --no-contents --dry-run"), "Before the rest can be planned", "install mmdebstrap: it makes")
	untouched("runs that were not approved")

	root.Run(onTerminal("y"))
	testenv.Contains(t, shown(t, root, installNew+" --yes; cat /opt/mofed/share/fabric-data/notes; test ! -e /opt/mofed/bin/fabric-tool"), "2.0-1.2410114")
}

func life(t *testing.T, root *testroot.Root) {
	asItWas := unchanged(t, root, listPackages+listNames)
	testenv.Contains(t, shown(t, root, "umask 077; "+installOld+" --yes; /opt/mofed/bin/fabric-tool; cat "+migrate.NamingRule),
		"mofedeb doctor says", ". /opt/mofed/env.sh", "1.0-1.2404066 # mofedeb wrote")
	root.Run(`test -z "$(find /var/lib/mofedeb/ ! -perm -004 ! -name signing-key.asc)"; test "$(stat -c %a /var/lib/mofedeb/signing-key.asc)" = 600`)

	untouched := unchanged(t, root, listFiles)
	testenv.Contains(t, shown(t, root, installOld+" --yes"), "nothing to do")
	testenv.Contains(t, shown(t, root, "mofedeb uninstall --dry-run"), "hello, rdma-core: added by mofedeb install")
	untouched("a second run")

	testenv.Contains(t, shown(t, root, installNew+" --yes; /opt/mofed/bin/fabric-tool; apt-mark showauto"), "upgrade mofed-", "remove mofed-fabric-dropped: not in release 24.10-1", "2.0-1.2410114 hello mofed-env mofed-fabric-data mofed-fabric-tool")
	testenv.Contains(t, shown(t, root, installOld+" --yes; apt-get -qq -y full-upgrade; /opt/mofed/bin/fabric-tool; ls -d /var/lib/mofedeb/repository.* | wc -l"), "downgrade mofed-", "1.0-1.2404066 1")

	used := root.Fork()
	used.Run("apt-get -y install needs-ours needs-hello")
	refused(t, used, "mofedeb uninstall --yes", "needs-ours cannot do without")
	testenv.Contains(t, shown(t, used, `dpkg -P needs-ours; echo mine >/etc/fabric-tool.conf
		mofedeb uninstall --yes; cat /var/backups/mofedeb/etc/fabric-tool.conf; dpkg-query -W -f '${db:Status-Status}' hello`), "mine installed")

	shown(t, root, `echo 'APT::Get::AutomaticRemove "true";' >/etc/apt/apt.conf.d/50killer; mofedeb uninstall --yes; test ! -e /var/lib/mofedeb`)
	asItWas("uninstall")
}

func killed(t *testing.T, base *testroot.Root) {
	kill := func(point, command string) string {
		return "echo " + point + " >/kill-at; if " + command + " --yes; then exit 1; fi; test ! -e /kill-at\n"
	}
	for install, uninstall := range map[string]string{"update": "prerm", "preinst": "postrm", "postinst": "done"} {
		t.Run(install, func(t *testing.T) {
			root := base.ForkFor(t)
			asItWas := unchanged(t, root, listPackages+listNames)
			root.Run(kill(install, installOld))
			abandoned := root.Fork()
			testenv.Contains(t, shown(t, root, installOld+` --yes; test -z "$(dpkg --audit)"; apt-get -qq check; /opt/mofed/bin/fabric-tool; apt-mark showauto`), "1.0-1.2404066 hello mofed-env")
			shown(t, root, kill(uninstall, "mofedeb uninstall")+"mofedeb uninstall --yes")
			asItWas("a killed install and uninstall")

			if want, got := root.Run(listPackages), abandoned.Run("mofedeb uninstall --yes >/log 2>&1 || cat /log; "+listPackages); got != want {
				t.Errorf("uninstall after a killed install left\n%s", got)
			}
		})
	}
}

func vendorsStack(t *testing.T, root *testroot.Root) {
	root.Run("apt-get -y install rdma-core hello; dpkg -i /old/*.deb; echo mine >/etc/fabric-tool.conf")
	untouched := unchanged(t, root, listFiles)
	testenv.Contains(t, shown(t, root, installNew+" --dry-run"), "remove fabric-data, fabric-tool, mlnx-ofed-all-user-only: the vendor's", "keep your edits to /etc/fabric-tool.conf")
	untouched("a dry run")
	root.Run("cp /usr/local/bin/killer /var/lib/dpkg/info/fabric-tool.postrm; echo postrm >/kill-at; if " + installNew + " --yes; then exit 1; fi")
	testenv.Contains(t, shown(t, root, installNew+" --yes; /opt/mofed/bin/fabric-tool; cat /etc/fabric-tool.conf"), "was interrupted", "2.0-1.2410114 mine")
	testenv.Contains(t, shown(t, root, "mofedeb uninstall --yes; dpkg-query -W -f '${db:Status-Status} ' hello rdma-core"), "installed installed")
}

// The vendor's repository offers a higher rdma-core, though nothing of it is installed.
func vendorsSource(t *testing.T, root *testroot.Root) {
	root.Run(`mkdir /vendor; echo 'deb [trusted=yes] file:/vendor ./' >/etc/apt/sources.list.d/vendor.list
		printf 'Package: rdma-core\nVersion: 2404mlnx51-1.2404066\nArchitecture: all\nFilename: absent.deb\nSize: 1\n' >/vendor/Packages
		echo 'deb file:/gone ./' >/etc/apt/sources.list.d/broken.list`)
	testenv.Contains(t, shown(t, root, installOld+" --yes; dpkg-query -W rdma-core"), "going on with older lists", "next upgrade replaces Debian's rdma-core", "rdma-core 44.0-2")
}

func cluster(t *testing.T, root *testroot.Root) {
	served := t.TempDir()
	root.Bind(served, "/served")
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	head := root.Fork()
	build := func(bundle, release, out string) string {
		return head.Run("mofedeb build " + bundle + " --release " + release + " --suite bookworm --with hello --no-contents --out /served/" + out + " --url " + server.URL + "/" + out)
	}
	head.Run("apt-get -y install patchelf")
	printed := regexp.MustCompile(`mofedeb install \S+ --fingerprint \w+`).FindString(build("/old", "24.04-1", "repo"))
	if printed == "" {
		t.Fatal("the build printed no line to install with")
	}
	url, key := server.URL+"/repo", " --key /served/repo/mofedeb-archive-keyring.gpg"

	// A server that has the right key to show, but cannot sign with it.
	head.Run("mv /root/.config/mofedeb /root/.config/mofedeb.first")
	build("/old", "24.04-1", "other")
	head.Run("rm -r /root/.config/mofedeb; mv /root/.config/mofedeb.first /root/.config/mofedeb")
	repotest.Check(t, os.CopyFS(filepath.Join(served, "mixed"), os.DirFS(filepath.Join(served, "other"))))
	head.Run("cp /served/repo/catalog.asc /served/mixed; cat /served/repo/*.gpg >>/served/mixed/mofedeb-archive-keyring.gpg")

	asItWas, untouched := unchanged(t, root, listPackages+listNames), unchanged(t, root, listFiles)
	refused(t, root, "mofedeb install --yes "+url, "--fingerprint")
	refused(t, root, "mofedeb install --yes "+server.URL+"/other"+key, "not signed by the key that you gave")
	refused(t, root, "mofedeb install --yes "+server.URL+"/mixed"+key, "apt refuses the repository")
	refused(t, root, printed+" --yes --series 5.8", "nothing for bookworm-5.8", "bookworm-24.04")
	refused(t, root, printed+" --yes --package fabric-tool", "ours is mofed-fabric-tool")
	const asNobody = "XDG_CACHE_HOME=/tmp/nobody setpriv --reuid=65534 --regid=65534 --clear-groups "
	refused(t, root, asNobody+printed+" --yes", "with sudo")
	testenv.Contains(t, shown(t, root, asNobody+printed+" --dry-run"), "follow "+url+" bookworm:")
	untouched("refusals")

	testenv.Contains(t, shown(t, root, printed+" --yes --series 24.04; /opt/mofed/bin/fabric-tool; test ! -e /var/lib/mofedeb/repository"), "1.0-1.2404066")
	build("/new", "24.10-1", "repo")
	testenv.Contains(t, shown(t, root, "mofedeb install --yes "+url+"/"+key), "nothing to do")
	testenv.Contains(t, shown(t, root, printed+" --yes --series any; /opt/mofed/bin/fabric-tool"), "no longer from "+url+" bookworm-24.04", "2.0-1.2410114")
	root.Run(`mofedeb uninstall --yes; test -z "$(find /var/lib/apt/lists -name '127.0.0.1*repo_dists*')"`)
	asItWas("uninstall")
}
