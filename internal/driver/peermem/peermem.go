// Package peermem makes mofed-peermem, the package that keeps NVIDIA's peermem
// module built against the OFED driver of the same kernel, and loads it at boot.
package peermem

import (
	_ "embed"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/internal/driver/dkms"
)

// Name is the package's name, and Unit the service that it wants enabled.
const (
	Name = "mofed-peermem"
	Unit = Name + ".service"
)

// Summary and Details describe the package.
const (
	Summary = "nvidia-peermem that loads, for GPUDirect RDMA"
	Details = `NVIDIA's GPU driver builds its peermem module as a stub, which fails to load
with "Invalid argument", unless the OFED driver was built first for the same
kernel. This package checks that module in every kernel, rebuilds it when it
does not fit OFED, and loads it at boot.

A rebuild happens apart from the installed GPU driver and replaces one file.
It needs a driver from DKMS. With no NVIDIA driver, the package waits for one.`
)

var (
	//go:embed files/mofed-peermem.sh
	body string
	//go:embed files/mofed-peermem.service
	unit []byte
	//go:embed files/mofed-peermem.8
	manual []byte
)

// Program returns the text of the mofed-peermem command, a shell script.
func Program() string { return string(dkms.RebuildingProgram(Name, body)) }

// Depends returns the package's dependencies, given the dependency on the OFED driver, which makes dpkg configure the driver first.
func Depends(driver string) string { return driver + ", kmod" }

// Files returns the payload.
func Files() []deb.File {
	return []deb.File{
		{Path: "/usr/lib/systemd/system/" + Unit, Data: unit},
		{Path: "/usr/sbin/" + Name, Mode: 0o755, Data: []byte(Program())},
		{Path: "/usr/share/man/man8/" + Name + ".8.gz", Data: debiandoc.Compress(manual)},
	}
}

// Scripts returns the maintainer scripts. GPU drivers, OFED and kernel headers all arrive in /usr/src.
func Scripts() maintscript.Set {
	return maintscript.Set{
		Postinst: []string{`case $1 in
configure | triggered) mofed-peermem sync ;;
esac`},
		Postrm: []string{`case $1 in
remove) rm -rf /var/lib/mofed-peermem ;;
purge) rm -rf /var/lib/mofed-peermem /var/log/mofed-peermem ;;
esac`},
		Triggers: []string{"interest-noawait /usr/src"},
	}
}
