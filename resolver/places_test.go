package resolver_test

import (
	"strings"
	"testing"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

func realBookworm(t *testing.T) *resolver.Suite {
	t.Helper()
	suite, err := resolver.Load(t.Context(), debindex.Options{Suite: "bookworm", Architecture: "amd64", CacheDir: testenv.CacheDir(t)})
	if err != nil {
		t.Fatal(err)
	}
	return suite
}

func TestTheClosedListOnRealDebian(t *testing.T) {
	suite := realBookworm(t)
	for want, paths := range map[resolver.Standing]string{
		resolver.Listed: `/opt/mofed/bin/ls /opt/dpdk/x /usr/mpi/gcc/x/bin/mpirun /usr/src/ofa_kernel/x /usr/lib64/mft/libz.so.1 /usr/share/ibdm2.1.1/x /usr/mst/etc/x
			/usr/bin/mst /usr/bin/flint /usr/bin/mlxconfig /usr/bin/mlxlink /usr/bin/mcra /usr/bin/i2c /usr/bin/mstdump /usr/bin/mstop /usr/bin/minit /usr/bin/mremote /usr/bin/mtserver /usr/bin/fwtrace /usr/bin/resourcedump /usr/bin/mget_temp /usr/bin/wqdump
			/usr/bin/mofed-run /usr/share/bash-completion/completions/mofed-run /usr/share/zsh/vendor-completions/_mofed-run /etc/bash_completion.d/mft/flint
			/usr/include/mft/mtcr.h /usr/share/man/man1/flint.1 /usr/share/doc/mft/README /usr/lib/libmtcr.so.1 /usr/lib/debug/.build-id/00/0.debug
			/etc/mft/mft.conf /etc/libmft.conf /etc/mft-plugins.d/x /etc/mellanox/x /etc/mofed/cron.d/x /etc/rdma/new.conf /etc/init.d/mst /etc/default/mofed-opensm
			/lib/systemd/system/mst.service /etc/systemd/system/mst@.service /lib/systemd/system/mofed-ibacm.service.d/x.conf /lib/udev/rules.d/99-mst.rules
			/usr/lib/sysusers.d/mft.conf /var/lib/mft/ /var/log/ /etc/modprobe.d/ /usr/bin/ /etc/lmod/modules/mofed`,
		resolver.Unnamed: `/etc/gitconfig /etc/krb5.conf /etc/other/x /other/x /usr/local/share/other/x`,
		resolver.Unlisted: `/usr/bin/itrace /usr/local/bin/new /usr/games/new /etc/cron.d/mft /etc/profile.d/mft.sh /etc/sudoers.d/mft /etc/apt/apt.conf.d/mofed /etc/binfmt.d/x.conf
			/etc/unheard-of.d/x /etc/nologin/ /etc/default/grub.d/x.cfg /etc/ld.so.conf.d/mft.conf /root/.bashrc /boot/x /var/run/mft/x /var/lib/dpkg/status /var/spool/cron/crontabs/root
			/lib/systemd/system/ssh.service.d/x.conf /lib/systemd/system/service.d/x.conf /lib/systemd/system/rdma-.service.d/x.conf /lib/systemd/system/sshd.service.d/x.conf
			/lib/systemd/system/getty@tty1.service.d/x.conf /lib/systemd/system/multi-user.target.wants/mst.service /lib/systemd/system/home.mount
			/lib/systemd/system-generators/mft /etc/systemd/system.conf.d/x.conf /lib/modules/6.1/updates/x.ko /usr/lib/python3/dist-packages/sitecustomize2.pth
			/usr/lib/x86_64-linux-gnu/glibc-hwcaps/x86-64-v2/libc.so.6 /usr/lib/x86_64-linux-gnu/tls/libc.so.6 /usr/local/lib/python3.11/dist-packages/x.py`,
		resolver.Overrides: `/usr/local/bin/ls /usr/sbin/ls /bin/ps /usr/sbin/iptables /usr/bin/nc /usr/sbin/awk /usr/bin/editor /usr/bin/mpirun /usr/bin/vim
			/etc/ld.so.preload /etc/passwd /etc/rc.local /etc/environment /etc/hosts /etc/default/grub /etc/default/ibacm /etc/init.d/ibacm
			/etc/systemd/system/ssh.service /run/systemd/system/ssh.service /lib/systemd/system/sshd.service /lib/systemd/system/ssh.timer /lib/systemd/system/getty@tty1.service
			/etc/udev/rules.d/60-rdma-ndd.rules /etc/tmpfiles.d/tmp.conf /usr/lib/libz.so.1 /usr/local/lib/libz.a /usr/lib/x86_64-linux-gnu/libblas.so.3
			/usr/share/pkgconfig/libibverbs.pc /usr/include/x86_64-linux-gnu/stdio.h /usr/share/man/man1/ls.1 /etc/bash_completion.d/ls`,
	} {
		for name := range strings.FieldsSeq(paths) {
			if got, reason := suite.Standing(resolver.Writer{Name: "mofed-mft"}, file{Path: strings.TrimSuffix(name, "/"), Dir: strings.HasSuffix(name, "/")}); got != want {
				t.Errorf("%s has the standing %d (%s), want %d", name, got, reason, want)
			}
		}
	}
	for name := range strings.FieldsSeq("/lib/modules/6.1/updates/x.ko /etc/kernel/postrm.d/mofed-kernel-dkms") {
		if got, reason := suite.Standing(resolver.Writer{Name: "mofed-kernel-dkms", Kernel: true}, file{Path: name}); got != resolver.Listed {
			t.Errorf("the driver may not write %s, %s", name, reason)
		}
	}
	if got, _ := suite.Standing(resolver.Writer{}, file{Path: "/lib/systemd/system/mst.service", Link: "ssh.service"}); got != resolver.Overrides {
		t.Errorf("an alias of Debian's unit has the standing %d", got)
	}
	for name, want := range map[string]bool{"iptables": true, "x-www-browser": true, "lua": true, "wish": true, "ibdev2netdev": false, "ofed_info": false, "ibdump": false} {
		if suite.MayHaveCommand(name) != want {
			t.Errorf("MayHaveCommand(%s) is %v", name, !want)
		}
	}
}

func TestTheClosedListWithoutContents(t *testing.T) {
	suite, err := resolver.NewSuite("trixie", "amd64", paragraphs("ssh", "systemd", "rsyslog"), nil)
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(`/usr/local/bin/ls /etc/ld.so.preload /etc/systemd/system/ssh.service /etc/systemd/system/rsyslog.service.d/x.conf
		/usr/sbin/iptables /etc/cron.d/mft /etc/apt/sources.list.d/mft.list /usr/lib/systemd/system-generators/mft`) {
		if got, _ := suite.Standing(resolver.Writer{Name: "mofed-mft"}, file{Path: name}); got == resolver.Listed {
			t.Errorf("%s is allowed", name)
		}
	}
}

func TestOnlyTheDriverMayAdjustTheUnitThatLoadsModules(t *testing.T) {
	suite := realBookworm(t)
	for kernel, want := range map[bool]resolver.Standing{true: resolver.Listed, false: resolver.Unlisted} {
		dropIn := file{Path: "/lib/systemd/system/rdma-load-modules@.service.d/mofed.conf"}
		if got, reason := suite.Standing(resolver.Writer{Name: "mofed-utils", Kernel: kernel}, dropIn); got != want {
			t.Errorf("kernel %v: %v, %s", kernel, got, reason)
		}
	}
}
