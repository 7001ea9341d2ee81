package resolver

import (
	"path"
	"strings"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/plaintext"
)

// unshipped lists, by directory, globs of names that belong to Debian but are not in Contents: a
// maintainer script creates them, or a program reads them if they exist.
var unshipped = map[string]string{
	"/": "boot dev etc home media mnt opt proc root run srv sys tmp usr var initrd.img* vmlinuz*",
	// What update-alternatives makes.
	"/usr/bin": `aptitude arptables* automake aclocal awk nawk c++ c89 c99 cc cpp f77 f95 ctags etags convert identify display mogrify csh ksh rksh
		ebtables* ip6tables* iptables* editor emacs emacsclient eview evim ex gview gvim gvimdiff pico rgview rgvim rview rvim vi view vim vimdiff
		fakeroot from ftp go gofmt h5pcc h5pfc infobrowser jar jarsigner java* jconsole jdb jexec jps jshell jstack keytool jsondiff lft locate updatedb
		lua luac lzcat lzcmp lzdiff lzegrep lzfgrep lzgrep lzip lzless lzma lzmore unlzma mail mailx mpi* mt mvn nc netcat node nodejs js osh* shmem*
		pager pftp phar php pinentry* python* rcp rlogin rsh rename rmt tcptraceroute telnet traceproto traceroute* unrar vncserver vncviewer w
		which write www-browser gnome-*-browser gnome-text-editor x-* yacc nvidia-smi nvidia-settings nvidia-debugdump nvidia-bug-report.sh`,
	"/usr/sbin": "policy-rc.d",
	// Aliases, and the units that systemd makes by itself.
	"/etc/systemd/system": `chronyd.service ctrl-alt-del.target dbus-*.service default.target display-manager.service iscsi.service
		mysql.service mysqld.service ntp.service ntpd.service smartd.service sshd.service syslog.service systemd-*`,
	"/etc": `adjtime aliases alternatives anacrontab at.allow at.deny binfmt.d credstore* cron.* crontab crypttab environment* ethers exports* fstab
		group* gshadow* hostid hostname hosts* inetd.conf initramfs-tools inittab inputrc kernel ld.so.* locale.* localtime machine-id machine-info mailcap
		mailname modprobe.* modules* motd* mtab netgroup networks nologin nsswitch.conf pam.* passwd* profile* rc.local rc?.d resolv.conf securetty
		security shadow* shells skel subgid subuid sudoers* sysctl.* sysusers.d timezone tmpfiles.d udev userdb vconsole.conf xdg`,
	"/etc/default": "console-setup grub keyboard locale",
	"/usr":         "bin games include lib* local sbin share src *-linux-*",
	"/usr/local":   "bin etc games include lib libexec man sbin share src",
	// The loader prefers a library in one of these.
	"/usr/lib":       "glibc-hwcaps tls aarch64 atomics avx512_1 haswell x86_64 xeon_phi cmake confexts credstore* extensions locale modules python* userdb ssl libmpi* libblas.* liblapack.*",
	"/usr/include":   "mpi",
	"/usr/local/lib": "glibc-hwcaps tls perl* python* site_perl site_ruby",
	"/var":           "backups cache lib local lock log mail opt run spool tmp www",
	"/var/lib":       "apt confexts dkms dpkg extensions machines misc pam portables private ucf",
	"/var/spool":     "anacron cron mail",
	"/var/log":       "btmp journal lastlog private wtmp",
}

// hasFile reports whether a path is the name of one of Debian's files.
func (s *Suite) hasFile(name string) bool {
	dir := strings.Replace(path.Dir(name), "/"+fspath.Triplet(s.architecture), "", 1)
	return plaintext.MatchAny(strings.Fields(unshipped[dir]), path.Base(name)) || len(s.Owners(name)) > 0
}
