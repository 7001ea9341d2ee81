package standin

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/testkit/debtest"
)

// VendorVersion is the package version of an OFED release such as 24.04.
func VendorVersion(release string) string { return release + "-OFED." + release + ".1" }

// OFED returns the vendor's kernel packages of a release: the driver, its
// utilities, and iSER, which is built against the driver.
func OFED(t testing.TB, release string) []deb.Spec {
	t.Helper()
	version := "\nVersion: " + VendorVersion(release)
	driver := append(tree("ofed", Names{Name: "mlnx-ofed-kernel", Version: release}),
		deb.File{Path: "/usr/src/ofa_kernel", Kind: deb.Directory},
		debtest.Text("/usr/share/dkms/modules_to_force_install/mlnx-ofed-kernel.force", "mlnx-ofed-kernel\n"),
		debtest.Text("/usr/share/doc/mlnx-ofed-kernel-dkms/copyright", "License: GPL-2\n"))
	return []deb.Spec{
		debtest.Spec(t, "Package: mlnx-ofed-kernel-dkms\nArchitecture: all\nDepends: dkms, mlnx-ofed-kernel-utils, libc6-dev, gcc"+version, driver...),
		debtest.Spec(t, "Package: mlnx-ofed-kernel-utils\nArchitecture: amd64\nDepends: pciutils, procps, module-init-tools | kmod, lsof"+version,
			debtest.Text("/etc/infiniband/openib.conf", "ONBOOT=yes\n"),
			debtest.Text("/etc/modprobe.d/ib_ipoib.conf", "alias netdev-ib* ib_ipoib\n"),
			debtest.Executable("/etc/init.d/openibd", "#!/bin/sh\necho \"$1\" >>/openibd-was-run\n"),
			debtest.Text("/lib/systemd/system/openibd.service",
				"[Service]\nType=oneshot\nExecStart=/etc/init.d/openibd start\n\n[Install]\nWantedBy=sysinit.target\n")),
		debtest.Spec(t, "Package: iser-dkms\nArchitecture: all\nDepends: dkms, make, mlnx-ofed-kernel-dkms"+version,
			tree("ulp", Names{Name: "iser", Version: release})...),
	}
}

// GPUDriver returns a package that registers the GPU driver with DKMS as Debian's packages do.
func GPUDriver(t testing.TB, pkg string, names Names) deb.Spec {
	t.Helper()
	return dkmsPackage(t, pkg, "gpu", names)
}

// Storage returns the package NAME-dkms, whose module NAME uses the RDMA core as those of BeeGFS and DRBD do.
func Storage(t testing.TB, name string) deb.Spec {
	t.Helper()
	return dkmsPackage(t, name+"-dkms", "storage", Names{Name: name, Version: "1.0"})
}

func dkmsPackage(t testing.TB, pkg, source string, names Names) deb.Spec {
	t.Helper()
	spec := debtest.Spec(t, "Package: "+pkg+"\nArchitecture: all\nDepends: dkms\nVersion: "+names.Version, tree(source, names)...)
	spec.Members = map[string][]byte{
		"postinst": fmt.Appendf(nil, "#!/bin/sh\nset -e\n[ \"$1\" != configure ] || /usr/lib/dkms/common.postinst %s %s\n", names.Name, names.Version),
		"prerm":    fmt.Appendf(nil, "#!/bin/sh\ndkms remove --all %s/%s || true\n", names.Name, names.Version),
	}
	return spec
}

func tree(name string, names Names) []deb.File {
	var files []deb.File
	for _, source := range Source(name, names) {
		file := deb.File{Path: "/usr/src/" + names.Name + "-" + names.Version + "/" + source.Path, Data: source.Data}
		if strings.HasPrefix(string(source.Data), "#!") {
			file.Mode = 0o755
		}
		files = append(files, file)
	}
	return files
}

// DebianIndex is a Packages index with the names that the stand-ins need from Debian.
func DebianIndex() (index string) {
	for _, name := range []string{"dkms", "gcc", "kmod", "libc6-dev", "lsof", "make", "pciutils", "procps"} {
		index += "Package: " + name + "\nVersion: 1\nArchitecture: amd64\n\n"
	}
	return index
}
