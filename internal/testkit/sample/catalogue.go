package sample

import (
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
)

const (
	coreVersion   = "2404mlnx51-1.2404066"
	ucxVersion    = "1.17.0-1.2404066"
	opensmVersion = "5.19.0.MLNX20240421.sample-0.1.2404066"
	kernelVersion = "24.04.OFED.24.04.0.6.6.1-1"
)

// catalogue lists the sample's packages. It keeps the vendor's faults: under-declared
// dependencies, conflicts with Debian, libraries that are provided but not shipped.
func catalogue(triplet string, providers []string) []vendorPackage {
	user := slices.Concat(rdmaCore(providers), applications(triplet), tools())
	kernel := kernelDriver()
	// The vendor's -user-only metapackages pull in parts of the kernel driver too.
	userOnly := append(slices.DeleteFunc(slices.Clone(user), func(p vendorPackage) bool { return p.name == "ucx-cuda" }), kernel[1])
	return slices.Concat(user, kernel, []vendorPackage{
		metapackage("mlnx-ofed-all-user-only", userOnly),
		metapackage("mlnx-ofed-all", append(slices.Clone(userOnly), kernel[0])),
		metapackage("mlnx-ofed-kernel-only", kernel),
	})
}

func metapackage(name string, members []vendorPackage) vendorPackage {
	var depends []string
	for _, member := range members {
		depends = append(depends, member.name+" (>= "+member.version+")")
	}
	return vendorPackage{name: name, version: Version, all: true, relations: "Depends: " + strings.Join(depends, ", ")}
}

func rdmaCore(moreProviders []string) []vendorPackage {
	core := func(name, relations string) vendorPackage {
		return vendorPackage{name: name, version: coreVersion, from: []string{name}, relations: strings.ReplaceAll(relations, "(=)", "(= "+coreVersion+")")}
	}
	providers := core("ibverbs-providers", `Depends: libc6, libibverbs1 (>= 36)
Provides: libefa1, libipathverbs1, libmana1, libmlx5-1, libmthca1
Breaks: libipathverbs1, libmlx5-1, libmthca1
Replaces: libipathverbs1, libmlx5-1, libmthca1`)
	providers.arrange = only(append([]string{"mlx5"}, moreProviders...)...)
	verbs := core("libibverbs1", "Depends: adduser, libc6, libnl-3-200, libnl-route-3-200\nRecommends: ibverbs-providers\nBreaks: ibverbs-providers (<< 34~)")
	verbs.scripts = map[string]string{"postinst": "getent group rdma >/dev/null || addgroup --system --quiet rdma"}
	development := core("libibverbs-dev", "Depends: ibverbs-providers (=), libibverbs1 (=), libnl-3-dev, libnl-route-3-dev")
	development.arrange = only("/usr/include/", "libibverbs.", "libmlx5.")
	base := core("rdma-core", "Depends: udev, libc6, libnl-3-200, libsystemd0, libudev1\nBreaks: infiniband-diags (<< 2.0.0)\nReplaces: infiniband-diags (<< 2.0.0)")
	base.arrange = only("rdma_rename", "rdma-ndd", "persistent-naming")
	umad := core("libibumad3", "Depends: libc6\nProvides: libibumad")
	return []vendorPackage{
		base, verbs, providers, development, umad,
		core("ibverbs-utils", "Depends: libc6, libibverbs1"),
		core("librdmacm1", "Depends: libc6, libibverbs1, libnl-3-200"),
		core("rdmacm-utils", "Depends: libc6, libibverbs1, librdmacm1"),
		core("libibmad5", "Depends: libc6, libibumad3"),
		core("libibnetdisc5", "Depends: libc6, libibmad5, libibumad3"),
		core("infiniband-diags", "Depends: libibnetdisc5 (=), perl, libc6, libibmad5, libibumad3"),
		core("ibacm", "Depends: rdma-core (>= 15), libc6, libibumad3, libibverbs1, libnl-3-200, libnl-route-3-200, libsystemd0"),
	}
}

func applications(triplet string) []vendorPackage {
	plain, rebuilt := plainLibDir(triplet), asIfBuiltForPlainLibDir(triplet)
	debianUCX := "libucx0 (<< " + ucxVersion + "), libucx-dev (<< " + ucxVersion + "), ucx-utils (<< " + ucxVersion + ")"
	return []vendorPackage{
		{
			name: "ucx", version: ucxVersion, from: []string{"libucx0", "ucx-utils", "libucx-dev"}, finish: rebuilt,
			relations: "Depends: libc6, libgomp1\nConflicts: " + debianUCX + "\nReplaces: " + debianUCX,
			arrange: func(name string) string {
				if strings.HasSuffix(name, ".a") {
					return ""
				}
				return plain(name)
			},
		},
		{name: "ucx-cuda", version: ucxVersion, from: []string{"libucx0"}, arrange: only("libuct_cma.so.0.0.0"), finish: cudaModule, relations: "Depends: libc6"},
		{
			name: "libopensm", version: opensmVersion, from: []string{"libopensm9", "libosmcomp5", "libosmvendor5"},
			arrange: plain, finish: rebuilt, relations: "Depends: libc6, libibumad",
		},
		{
			name: "opensm", version: opensmVersion, from: []string{"opensm"}, arrange: only("/usr/sbin/", "/usr/share/man/"),
			relations: "Depends: libopensm (= " + opensmVersion + "), libc6, libwrap0",
			files: []deb.File{
				script("/etc/init.d/opensmd", `[ "$1" != start ] || /usr/sbin/opensm --daemon`),
				text("/etc/logrotate.d/opensm", "/var/log/opensm.log {\n    missingok\n}\n"),
			},
			scripts: map[string]string{"postinst": ": the vendor registers its init script here"},
		},
		{
			name: "ibsim", version: "0.12-1.2404066", from: []string{"ibsim-utils", "libumad2sim0"},
			arrange: plain, finish: rebuilt, relations: "Depends: libc6, libibmad5, libibumad3",
		},
		{name: "perftest", version: "24.04.0-0.41.gd1b3607.2404066", from: []string{"perftest"}, arrange: only("/usr/bin/"), relations: "Depends: libc6, libpci3"},
	}
}

func tools() []vendorPackage {
	return []vendorPackage{
		{name: "ofed-scripts", version: "24.04.OFED.24.04.0.6.6-1", files: []deb.File{
			script("/usr/bin/ofed_info", "echo 'MLNX_OFED_LINUX-"+Version+": (sample)'"),
			script("/usr/sbin/ofed_uninstall.sh", "echo 'The real one removes every package whose name is on its list.'"),
		}},
		{name: "mlnx-tools", version: "24.04.0-1.2404066", relations: "Depends: pciutils, procps", files: []deb.File{
			script("/usr/sbin/show_gids", "grep -r . /sys/class/infiniband/*/ports/*/gids 2>/dev/null || echo 'no GIDs'"),
		}},
	}
}

// kernelDriver returns the DKMS package, then its utilities. The module does nothing, but peermem can be built against it.
func kernelDriver() []vendorPackage {
	const source = "/usr/src/mlnx-ofed-kernel-24.04/"
	return []vendorPackage{
		{
			name: "mlnx-ofed-kernel-dkms", version: kernelVersion, all: true, relations: "Depends: dkms, mlnx-ofed-kernel-utils, libc6-dev, gcc",
			files: []deb.File{
				text(source+"dkms.conf", "PACKAGE_NAME=mlnx-ofed-kernel\nPACKAGE_VERSION=24.04\nAUTOINSTALL=yes\n"+
					"BUILT_MODULE_NAME[0]=mofed_sample\nDEST_MODULE_LOCATION[0]=/updates\nPOST_BUILD=\"post_build.sh $kernelver\"\n"),
				script(source+"post_build.sh", `install -Dm644 -t "/usr/src/ofa_kernel/$(uname -m)/$1" Module.symvers`),
				text(source+"Kbuild", "obj-m := mofed_sample.o\n"),
				text(source+"mofed_sample.c", "#include <linux/module.h>\nMODULE_LICENSE(\"GPL\");\n"+
					"#define EXPORT_NOTHING(name) void *name(void); void *name(void) { return NULL; } EXPORT_SYMBOL(name)\n"+
					"EXPORT_NOTHING(ib_register_peer_memory_client);\nEXPORT_NOTHING(ib_unregister_peer_memory_client);\n"),
			},
		},
		{
			name: "mlnx-ofed-kernel-utils", version: kernelVersion,
			relations: "Depends: pciutils, procps, module-init-tools | kmod, lsof, mlnx-tools (>= 5.2.0)\nConflicts: mlnx-en-utils",
			files:     []deb.File{text("/etc/infiniband/openib.conf", "ONBOOT=yes\n"), script("/usr/sbin/ibdev2netdev", "ls /sys/class/infiniband")},
		},
	}
}
