//go:build full

package migrate_test

import (
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/node/migrate"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

// smallSite is a node with an edited and enabled vendor stack, and a source that has the counterparts.
func smallSite(t *testing.T) *testroot.Root {
	const version, srp = "2404mlnx51-1.2404066", "# no rules\n"
	vendor, ours := t.TempDir(), t.TempDir()
	save := func(dir, fields string, files ...deb.File) {
		spec := debtest.Spec(t, fields+"\nArchitecture: all", files...)
		for _, script := range []string{"preinst", "postinst", "prerm", "postrm"} {
			spec.Members[script] = []byte(testroot.Killer)
		}
		debtest.Save(t, dir, spec)
	}
	pair := func(name, relations string, vendors, repacked []deb.File) {
		save(vendor, "Package: "+name+"\nVersion: "+version, vendors...)
		save(ours, "Package: mofed-"+name+"\nVersion: "+version+"+mofedeb1\nMofedeb-Vendor-Package: "+name+relations, repacked...)
	}
	pair("srptools", "",
		[]deb.File{debtest.Text("/etc/srp_daemon.conf", srp), debtest.Text("/etc/default/srptools", "PORTS=NONE\n"), debtest.Executable("/etc/init.d/srptools", "#!/bin/sh\n")},
		[]deb.File{debtest.Text("/etc/mofed/srp.conf", "# other text\n")})
	pair("opensm", "",
		[]deb.File{debtest.Executable("/etc/init.d/opensmd", "#!/bin/sh\n"), debtest.Text("/etc/logrotate.d/opensm", "theirs\n")},
		[]deb.File{debtest.Text("/usr/lib/systemd/system/mofed-opensm.service", "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"),
			debtest.Text("/etc/logrotate.d/mofed-opensm", "ours\n")})
	pair("ucx", "\nConflicts: ucx\nReplaces: ucx",
		[]deb.File{debtest.Text("/etc/ucx/ucx.conf", "a\n"), debtest.Text("/etc/ucx/moved.conf", "b\n"), debtest.Text("/etc/ucx/plain.conf", "c\n")},
		[]deb.File{debtest.Text("/etc/ucx/ucx.conf", "a2\n"), debtest.Text("/etc/mofed/by-site-recipe", "b\n"), debtest.Text("/etc/mofed/ucx/plain.conf", "c2\n")})

	root := testroot.New(t, "bookworm", "systemd")
	root.Bind(vendor, "/vendor")
	root.Bind(ours, "/ours")
	root.WriteFile("/usr/local/bin/mofedeb", testexe.Read(t), 0o755)
	root.Run(`dpkg --install /vendor/*.deb
		for file in /etc/srp_daemon.conf /etc/default/srptools /etc/logrotate.d/opensm /etc/ucx/ucx.conf /etc/ucx/moved.conf; do echo "edit of $file" >$file; done
		chmod 600 /etc/srp_daemon.conf
		mkdir -p /etc/rc3.d; ln -s ../init.d/opensmd /etc/rc3.d/S01opensmd
		cd /ours
		for deb in *.deb; do
			dpkg-deb --field $deb; printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' $deb $(stat -c %s $deb) $(sha256sum <$deb | cut -c-64)
		done >Packages
		echo 'deb [trusted=yes] copy:/ours ./' >/etc/apt/sources.list.d/ours.list; chmod 755 .
		apt-get update -o Dir::Etc::SourceList=sources.list.d/ours.list -o Dir::Etc::SourceParts=- -o APT::Get::List-Cleanup=0`)
	return root
}

func TestAKilledMigrationIsFinishedAndKeepsWhatTheSiteHad(t *testing.T) {
	site := smallSite(t)
	testenv.Contains(t, site.Run("mofedeb migrate; test ! -e /var/lib/mofedeb -a ! -e "+migrate.NamingRule), "your edits to /etc/srp_daemon.conf", "opensmd.service enabled")
	for _, script := range []string{"srptools.prerm", "ucx.postrm", "mofed-opensm.preinst", "mofed-ucx.postinst"} {
		t.Run(script, func(t *testing.T) {
			root := site.ForkFor(t)
			root.Run("echo " + script + " >/kill-at; if mofedeb migrate --apply; then exit 1; fi; test ! -e /kill-at")
			testenv.Contains(t, root.Run("mofedeb migrate --apply"), "was interrupted", "The node is migrated",
				"Copied your /etc/srp_daemon.conf to /etc/mofed/srp.conf", "warning: your edits stay in /etc/default/srptools")
			got := root.Run(`dpkg --audit; dpkg-query -W -f '${db:Status-Status} ${Package}\n' '*ucx' '*opensm' '*srptools' | grep ^installed
				cd /etc; cat mofed/srp.conf mofed/srp.conf.dpkg-dist ucx/ucx.conf mofed/by-site-recipe mofed/ucx/plain.conf logrotate.d/mofed-opensm
				stat -c %a mofed/srp.conf; systemctl is-enabled mofed-opensm; test ! -e /var/lib/mofedeb`)
			want := []string{
				"installed mofed-opensm", "installed mofed-srptools", "installed mofed-ucx",
				"edit of /etc/srp_daemon.conf", "# other text", "edit of /etc/ucx/ucx.conf", "edit of /etc/ucx/moved.conf", "c2", "ours", "600", "enabled\n",
			}
			if got != strings.Join(want, "\n") {
				t.Errorf("the node has\n%s", got)
			}
		})
	}
}
