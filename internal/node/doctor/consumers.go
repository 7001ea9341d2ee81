package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/kmod"
)

// A consumer is a module that a service asks for by a transport's name, and not by its own.
// Any other module is found by its name: see readModuleUsers.
type consumer struct {
	module  string
	files   []string // patterns below /, of the files that show it in use
	inUse   string   // a regular expression for a line of those
	vendors string   // the vendor's package with a build for its core
	rebuild string   // or how to build it against the headers, for which {} stands
}

var mountTables = []string{"etc/fstab", "proc/mounts", "etc/auto.*", "etc/auto.master.d/*", "etc/systemd/system/*.mount"}

func consumers() []consumer {
	mountsAnd := func(files ...string) []string { return slices.Concat(mountTables, files) }
	targets := []string{"etc/rtslib-fb-target/saveconfig.json", "etc/target/saveconfig.json"}
	const (
		nfsClient = `(\snfs4?\s+|^Options=|\s-)(\S*[,=])?rdma6?(,|\s|$)|^(default)?proto\s*=\s*rdma`
		nfsServer = `^rdma(\s*=\s*|\s+)"?(y|t|on|[1-9]|nfsrdma)|--rdma\b`
	)
	return []consumer{
		{"rpcrdma", mountsAnd("etc/nfsmount.conf", "etc/nfs.conf", "etc/nfs.conf.d/*.conf", "etc/default/nfs-kernel-server", "proc/fs/nfsd/portlist"), nfsClient + "|" + nfsServer, "mlnx-nfsrdma-dkms", ""},
		{"nvme_rdma", []string{"etc/nvme/*.conf", "etc/nvme/config.json", "etc/stas/*.conf", "sys/class/nvme/*/transport"}, `(^|[\s="]|-t)rdma\b`, "mlnx-nvme-dkms", ""},
		{"nvmet_rdma", []string{"etc/nvmet/*.json", "sys/kernel/config/nvmet/ports/*/addr_trtype"}, `"rdma"|^rdma$`, "mlnx-nvme-dkms", ""},
		{"ib_iser", []string{"etc/iscsi/nodes/*/*", "etc/iscsi/nodes/*/*/*", "etc/iscsi/ifaces/*", "var/lib/iscsi/nodes/*/*", "var/lib/iscsi/nodes/*/*/*"}, `transport_name\s*=\s*iser`, "iser-dkms", ""},
		{"ib_isert", targets, `"iser":\s*true`, "isert-dkms", ""},
		{"ib_srp", []string{"etc/infiniband/openib.conf"}, `^SRP_(LOAD|DAEMON_ENABLE)=yes`, "srp-dkms", ""},
		{"ib_srpt", targets, `"fabric":\s*"srpt"`, "", ""},
		{"cifs", mountTables, `(\s|type=)(cifs|smb3)\b`, "", ""},
		{"9pnet_rdma", mountTables, `trans=rdma`, "", ""},
		{"mmfslinux", mountTables, `\sgpfs\s`, "", "run GPFS's `mmbuildgpl`"},
		{"ksmbd", []string{"etc/ksmbd/ksmbd.conf"}, `^path\s*=`, "", ""},
		{"ko2iblnd", mountsAnd("etc/modprobe.d/*", "etc/lnet.conf", "etc/ldev.conf"), `@o2ib|^options\s+lnet\s.*o2ib|net( type)?:\s*o2ib`, "", "give Lustre's configure `--with-o2ib={}`"},
		{"beegfs", []string{"etc/beegfs/beegfs-mounts.conf"}, `^/`, "",
			"add OFED_INCLUDE_PATH={}/include to buildArgs in /etc/beegfs/beegfs-client-autobuild.conf and run `/etc/init.d/beegfs-client rebuild`, or under DKMS set it in beegfs-client-build.mk"},
		{"drbd_transport_rdma", []string{"etc/drbd.conf", "etc/drbd.d/*", "var/lib/linstor.d/*.res"}, `transport\s+"?rdma`, "", "give DRBD's make `BUILD_OFED=1 OFED_KERNEL_DIR={}`"},
	}
}

// consumerOf returns the zero consumer for a module that has no entry.
func consumerOf(module string) consumer {
	for _, c := range consumers() {
		if c.module == module {
			return c
		}
	}
	return consumer{}
}

// user returns the file that shows the module to be needed, or "".
func (c consumer) user(n *node) string {
	inUse := regexp.MustCompile(`(?i)` + c.inUse)
	for _, file := range n.globAll(c.files...) {
		if slices.ContainsFunc(uncommented(n.Value(file)), inUse.MatchString) {
			return file
		}
	}
	return ""
}

func (n *node) globAll(patterns ...string) []string {
	var files []string
	for _, pattern := range patterns {
		files = append(files, n.Glob("/", pattern)...)
	}
	return files
}

// moduleNamed resolves the aliases under which people and rdma-core ask for RDMA modules.
func moduleNamed(word string) string {
	name := kmod.Name(word)
	return cmp.Or(map[string]string{"xprtrdma": "rpcrdma", "svcrdma": "rpcrdma", "iser": "ib_iser"}[name], name)
}

// A file system's type, in fstab, an automounter's map or a mount unit.
var mountType = regexp.MustCompile(`(?:^\S+\s+/\S*\s+|fstype=|^Type=)(\w{4,})`)

// readModuleUsers returns, for each module that something on the node asks for, the file that does.
func (n *node) readModuleUsers() map[string]string {
	users := map[string]string{}
	need := func(module, file string) {
		for _, name := range append([]string{module}, n.modules().Entry(module).Needs...) {
			users[name] = cmp.Or(users[name], file)
		}
	}
	for _, c := range consumers() {
		if file := c.user(n); file != "" {
			need(c.module, file)
		}
	}
	types := map[string]bool{}
	for _, file := range n.globAll(mountTables...) {
		for _, line := range uncommented(n.Value(file)) {
			if match := mountType.FindStringSubmatch(line); match != nil && !types[match[1]] {
				types[match[1]] = true
				for _, module := range n.modules().Matching(match[1] + "*") { // wekafs has wekafsio and wekafsgw
					need(module, file)
				}
			}
		}
	}
	for _, file := range n.globAll("etc/modules", "etc/modules-load.d/*.conf", "run/modules-load.d/*.conf", "etc/initramfs-tools/modules") {
		for _, line := range uncommented(n.Value(file)) {
			need(moduleNamed(strings.Fields(line)[0]), file)
		}
	}
	for rule, file := range n.modprobeRules() {
		if module, ok := strings.CutPrefix(rule, "options "); ok && strings.HasPrefix(file, "/etc/") && n.modprobeRules()["blacklist "+module] == "" {
			users[module] = cmp.Or(users[module], file)
		}
	}
	return users
}

// loadedUnasked reports whether a package, such as rdma-core or open-iscsi, loads a module on every node, used or not.
func (n *node) loadedUnasked(module string) bool {
	patterns := []string{"etc/rdma/modules/*.conf", "lib/modules-load.d/*.conf", "usr/lib/modules-load.d/*.conf"}
	if n.vendorDriverFits() { // else the other maker's card is the node's fabric
		patterns = append(patterns, "lib/udev/rules.d/*rdma-hw*", "usr/lib/udev/rules.d/*rdma-hw*")
	}
	return slices.ContainsFunc(n.globAll(patterns...), func(file string) bool {
		words := strings.Fields(strings.ReplaceAll(strings.Join(uncommented(n.Value(file)), " "), `"`, " "))
		return slices.ContainsFunc(words, func(word string) bool { return moduleNamed(word) == module })
	})
}
