package dkms

import (
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/debian/maintscript"
)

// Common is the package of mofed-dkms, and CommonUnit the service that it wants enabled. Each DKMS package of ours
// pre-depends on it, because it must have copied an earlier release's modules before that release's prerm runs.
const (
	Common     = "mofed-kernel-common"
	CommonUnit = "mofed-dkms.service"

	commonLib = "/usr/lib/" + Common
)

// CommonDescription describes the package Common.
const CommonDescription = `safe upgrades of the OFED driver and of modules built on it
During an upgrade, this package keeps each kernel's modules in force until all
of their successors are built. When the OFED driver arrives, changes or goes,
it rebuilds the DKMS modules that use RDMA, such as those of BeeGFS and Lustre.`

// RebuildingProgram returns a shell script that has the functions of rebuild.sh before its body.
func RebuildingProgram(name, body string) []byte {
	fill := strings.NewReplacer("@PROGRAM@", name, "@LIB@", commonLib, "@PACKAGE@", Common)
	return []byte("#!/bin/sh\n" + fill.Replace(functions("rebuild")+body))
}

// CommonFiles returns the payload of the package Common.
func CommonFiles() []deb.File {
	program := functions("first-error", "headers", "initramfs", "displaced", "build", "sync-peermem", "keep", "follow") + source("mofed-dkms.sh")
	files := []deb.File{
		{Path: "/usr/sbin/mofed-dkms", Mode: 0o755, Data: RebuildingProgram("mofed-dkms", program)},
		{Path: commonLib + "/bin/uname", Mode: 0o755, Data: standalone(source("uname.sh"))},
		{Path: commonLib + "/mofed-witness", Mode: 0o755, Data: standalone(source("witness.sh"))},
		{Path: "/usr/lib/systemd/system/" + CommonUnit, Data: []byte(source(CommonUnit))},
		{Path: "/usr/share/man/man8/mofed-dkms.8.gz", Data: debiandoc.Compress([]byte(source("mofed-dkms.8")))},
		// The last place where NVIDIA's GPU driver looks. See placeholder.sh.
		{Path: "/usr/src/ofa_kernel/Module.symvers"},
		kernelHook("prerm.d/mofed-dkms", "kernel-goes"),
	}
	// These names sort before and right after DKMS's own hook.
	for _, dir := range []string{"postinst.d", "header_postinst.d"} {
		files = append(files, kernelHook(dir+"/00-mofed-dkms", "kernel-comes"), kernelHook(dir+"/dkms-mofed", "auto"))
	}
	return files
}

func kernelHook(name, command string) deb.File {
	script := "# A conffile outlives its package.\n[ -x /usr/sbin/mofed-dkms ] || exit 0\n\n/usr/sbin/mofed-dkms " + command + ` "$1" >&2 || true` + "\n"
	return deb.File{Path: "/etc/kernel/" + name, Mode: 0o755, Data: standalone(script), Conffile: true}
}

// CommonScripts returns the maintainer scripts of the package Common. The driver, other DKMS packages and kernel headers all arrive in /usr/src.
func CommonScripts() maintscript.Set {
	return maintscript.Set{
		Postinst: []string{when("configure | triggered", "mofed-dkms auto")},
		Prerm:    []string{when("remove", "mofed-dkms leave")},
		Postrm:   []string{when("remove", "rm -rf /var/lib/mofed-dkms"), when("purge", "rm -rf /var/log/mofed-dkms")},
		Triggers: []string{"interest-noawait /usr/src"},
	}
}
