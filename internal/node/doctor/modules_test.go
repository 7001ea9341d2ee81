package doctor

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/node/doctor/kmod"
)

const headers = "/usr/src/ofa_kernel/x86_64/" + kernel

var (
	fitting = map[string]uint32{"ib_alloc_mr": 7}
	stale   = map[string]uint32{"ib_alloc_mr": 8}
	noCRCs  = map[string]uint32{"ib_alloc_mr": 0}
)

func module(file, info string, imports map[string]uint32) func(*machine) {
	return func(m *machine) { m.module(file, info, imports) }
}

func dummy(name string) func(*machine) {
	return module("updates/dkms/"+name+".ko", "description="+name+" dummy kernel module", nil)
}

func loaded(name string) func(*machine) { return set("/sys/module/"+kmod.Name(name)+"/refcnt", "0") }

func pkg(name string, status ...string) func(*machine) {
	return func(m *machine) { m.pkg(name, "1.0-1", status...) }
}

func without(name string) func(*machine) { return func(m *machine) { m.remove(name) } }

// fromDKMS makes a module one that DKMS built.
func fromDKMS(name string) func(*machine) {
	return set(dkmsTree+"/"+name+"/kernel-"+kernel+"-x86_64/module/"+name+".ko", "")
}

func TestWhatMakesAModuleNeeded(t *testing.T) {
	m := vendorNode(t)
	for _, name := range strings.Fields("rpcrdma nvme-rdma nvmet-rdma ib_iser ib_isert ib_srpt cifs") {
		dummy(name)(m)
	}
	for _, name := range strings.Fields("ko2iblnd beegfs drbd_transport_rdma wekafsio mmfslinux homemade") {
		m.module("extra/"+name+".ko", "", stale)
	}
	m.add(modulesDir+"/modules.dep", "extra/upper.ko: extra/homemade.ko\n")
	for _, c := range []struct{ file, text, want string }{
		{"/etc/nfs.conf", "[nfsd]\r\nrdma = Y\r\n", "rpcrdma|mofed-mlnx-nfsrdma-dkms"},
		{"/etc/nfs.conf.d/a.conf", "[nfsd]\nrdma=20049", "rpcrdma"},
		{"/etc/nfs.conf", "[nfsd]\nrdma=n\nrdma-port=20049\n# rdma=y", ""},
		{"/proc/fs/nfsd/portlist", "rdma 20049\ntcp 2049", "rpcrdma"},
		{"/etc/auto.data", "* -fstype=nfs4,proto=rdma nas:/&", "rpcrdma"},
		{"/etc/systemd/system/data.mount", "[Mount]\nType=nfs\nOptions=rdma,port=20049", "rpcrdma"},
		{"/etc/modules", "svcrdma", "rpcrdma"},
		{"/etc/modules-load.d/nvme.conf", "nvme-rdma", "nvme_rdma|mofed-mlnx-nvme-dkms"},
		{"/etc/nvme/discovery.conf", "--transport=rdma --traddr=192.0.2.9", "nvme_rdma"},
		{"/etc/nvme/discovery.conf", "-t tcp -a 192.0.2.9 -q nqn.2014-08.org.example:rdma", ""},
		{"/etc/nvmet/config.json", `{"ports": [{"addr": {"trtype": "rdma"}}]}`, "nvmet_rdma|mofed-mlnx-nvme-dkms"},
		{"/etc/iscsi/nodes/iqn.a/192.0.2.9,3260", "iface.transport_name = iser", "ib_iser|mofed-iser-dkms"},
		{"/etc/rtslib-fb-target/saveconfig.json", `"iser": true,`, "ib_isert|mofed-isert-dkms"},
		{"/etc/rtslib-fb-target/saveconfig.json", `"iser": false,`, ""},
		{"/etc/target/saveconfig.json", `"fabric": "srpt",`, "ib_srpt|no replacement"},
		{"/etc/fstab", "//nas/a /a smb3 guest 0 0", "cifs|no replacement"},
		{"/etc/modprobe.d/lnet.conf", "options lnet networks=o2ib(ib0) config_on_load=1", "ko2iblnd|--with-o2ib=" + headers},
		{"/etc/lnet.conf", "net:\n  - net type: o2ib1", "ko2iblnd"},
		{"/etc/modprobe.d/lnet.conf", "options lnet networks=tcp0(eth0)\nalias ko2iblnd-opa ko2iblnd\noptions ko2iblnd-opa peer_credits=128", ""},
		{"/etc/beegfs/beegfs-mounts.conf", "/mnt/beegfs /etc/beegfs/beegfs-client.conf", "beegfs|OFED_INCLUDE_PATH=" + headers + "/include"},
		{"/etc/fstab", "beegfs_nodev /mnt/beegfs beegfs cfgFile=/etc/beegfs/a.conf 0 0", "beegfs"},
		{"/etc/drbd.d/r0.res", `net { transport "rdma"; }`, "drbd_transport_rdma|OFED_KERNEL_DIR=" + headers},
		{"/etc/fstab", "backend/default /weka wekafs net=ib0 0 0", "wekafsio|against " + headers},
		{"/etc/modprobe.d/site.conf", "options homemade depth=4", "homemade"},
		{"/etc/modprobe.d/site.conf", "options homemade depth=4\nblacklist homemade", ""},
		{"/etc/fstab", "fs1 /gpfs gpfs rw,noauto 0 0", "mmfslinux|mmbuildgpl"},
		{"/etc/modules", "upper", "homemade"},
	} {
		t.Run(c.file, func(t *testing.T) {
			m.write(c.file, c.text)
			defer m.remove(c.file)
			finding := "fail storage-modules: " + c.file + " needs " + c.want
			if c.want == "" {
				finding = "info storage-modules: homemade|ko2iblnd|rpcrdma"
			}
			expect(t, m.examine(Options{}), finding)
		})
	}
}

func TestModuleVerdicts(t *testing.T) {
	nfs := all(dummy("rpcrdma"), set("/etc/nfs.conf", "rdma=y"))
	lustre := set("/etc/fstab", "192.0.2.9@o2ib:/scratch /scratch lustre _netdev 0 0")
	lnet := func(imports map[string]uint32) func(*machine) {
		return all(lustre, module("updates/dkms/ko2iblnd.ko", "", imports))
	}
	testVerdicts(t, vendorNode, []verdict{
		{"a dummy that someone loaded", all(dummy("nvme-rdma"), loaded("nvme-rdma")), want("warn storage-modules: nvme_rdma|mofed-mlnx-nvme-dkms")},
		{"a dummy that rdma-core loads", all(dummy("rpcrdma"), loaded("rpcrdma"), set("/etc/rdma/modules/rdma.conf", "ib_umad\nxprtrdma")), want("info storage-modules: rpcrdma")},
		{"a dummy that open-iscsi loads", all(dummy("ib_iser"), loaded("ib_iser"), set("/usr/lib/modules-load.d/open-iscsi.conf", "iscsi_tcp\nib_iser")), want("info storage-modules: ib_iser")},
		{"peermem without headers", all((*machine).gpu, func(m *machine) { m.peermem(nil) }, without(headers)), want("fail peermem: headers for " + kernel + " are not")},
		{"another card's dummy", all(dummy("irdma"), loaded("irdma"), set("/lib/udev/rules.d/90-rdma-hw-modules.rules", `ENV{ID_NET_DRIVER}=="ice", RUN{builtin}+="kmod load irdma"`)), want("info storage-modules: irdma")},
		{"the dummy is still loaded", all(set("/etc/nfs.conf", "rdma=y"), module("updates/dkms/rpcrdma.ko", "srcversion=B", fitting), set("/sys/module/rpcrdma/srcversion", "A")), want("warn storage-modules: dummy|reboot")},
		{"loaded before an upgrade", all(lnet(stale), loaded("ko2iblnd")), want("warn storage-modules: after a reboot")},
		{"a symbol that the core lacks", lnet(map[string]uint32{"ib_alloc_mr": 7, "ib_create_fmr_pool": 3}), want("fail storage-modules: lacks ib_create_fmr_pool")},
		{"no module for this kernel", all(lustre, module("updates/dkms/ib_core.ko", "", nil)), want("fail storage-modules: no such module|--with-o2ib")},
		{"no headers, but a client of the core", all(lnet(stale), without(headers), module("updates/dkms/rdma_ucm.ko", "", fitting)), want("fail storage-modules: ib_alloc_mr|headers for " + kernel + " are not")},
		{"nothing to compare with", all(lnet(stale), without(headers)), want("unknown storage-modules: ko2iblnd")},
		{"nothing but the kernel's word", all(lnet(stale), without(headers), logged("ko2iblnd: disagrees about version of symbol ib_alloc_mr")), want("fail storage-modules: refused")},
		{"default leads to another kernel", all(lnet(stale), set("/usr/src/ofa_kernel/x86_64/6.1.0-1-amd64/Module.symvers", "0x8\tib_alloc_mr"),
			func(m *machine) { m.link("/usr/src/ofa_kernel/default", "x86_64/6.1.0-1-amd64") }), want("fail storage-modules: --with-o2ib=" + headers + "|update-alternatives")},
		{"from DKMS", all(lnet(stale), fromDKMS("ko2iblnd"), set("/usr/sbin/mofed-dkms", "")), want("fail storage-modules: mofed-dkms sync")},
		{"from DKMS, without our program", all(lnet(stale), fromDKMS("ko2iblnd")), want("fail storage-modules: !mofed-dkms|Rebuild")},
		{"its package is there", all(nfs, pkg("mofed-mlnx-nfsrdma-dkms"), pkg("dkms")), want("fail storage-modules: --reinstall mofed-mlnx-nfsrdma-dkms|linux-headers-" + kernel)},
		{"the vendor's own packages", all(nfs, pkg("mlnx-ofed-kernel-dkms")), want("fail storage-modules: install mlnx-nfsrdma-dkms")},
		{"prebuilt modules", all(nfs, pkg("mofed-kernel-modules-amd64")), want("fail storage-modules: modules --with mofed-mlnx-nfsrdma-dkms")},
		{"the way back", all(dummy("cifs"), loaded("cifs"), pkg("mofed-kernel-modules-amd64")), want("warn storage-modules: apt purge mofed-kernel-modules-amd64`")},
		{"before the first reboot", all(without("/sys/module/mlx_compat"), module("kernel/drivers/infiniband/ulp/iser/ib_iser.ko", "", noCRCs), loaded("ib_iser"), set("/etc/rdma/modules/rdma.conf", "ib_iser")), want("warn stack")},
	})
	testVerdicts(t, adapterNode, []verdict{
		{"built for a MOFED that has gone", all(lustre, module("extra/ko2iblnd.ko", "depends=rdma_cm,mlx_compat", fitting)), want("fail storage-modules: which this kernel lacks|without MOFED's headers")},
		{"built for another kernel's core", all(lnet(stale), set(modulesDir+"/build/Module.symvers", "0x7\tib_alloc_mr\tdrivers/infiniband/core/ib_core")), want("fail storage-modules: CRC")},
		{"built for this one", all(lnet(fitting), set(modulesDir+"/build/Module.symvers", "0x7\tib_alloc_mr\tdrivers/infiniband/core/ib_core")), nil},
		{"a dummy left over", nfs, want("fail storage-modules: left over")},
	})
}

// recorded writes the record with the function that mofed-dkms itself uses.
func recorded(name string) func(*machine) {
	return func(m *machine) {
		script, err := os.ReadFile("../../driver/dkms/sh/rebuild.sh")
		m.must(err)
		function := regexp.MustCompile(`(?ms)^ofed_identity\(\) \(.*?^\)$`).Find(script)
		identity, err := exec.Command("sh", "-c", `export LC_ALL=C; ofed_headers() { echo "$1"; }; `+string(function)+`; ofed_identity "$0"`, m.root+headers).Output()
		m.must(err)
		fromDKMS(name)(m)
		m.write(dkmsTree+"/"+name+"/kernel-"+kernel+"-x86_64/mofed-built-against", string(identity))
	}
}

func TestKernelsWithoutCRCs(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := vendorNode(t)
		m.write(headers+"/Module.symvers", "0x00000000\tib_alloc_mr\tib_core\n0x00000000\t"+peerSymbol+"\tib_uverbs")
		for _, file := range []string{"include/rdma/ib_verbs.h", "include/rdma-x.h", "compat/config.h", "compat/other"} {
			m.write(headers+"/"+file, file)
		}
		m.write("/usr/sbin/mofed-dkms", "")
		return m
	}
	iser := module("kernel/drivers/infiniband/ulp/iser/ib_iser.ko", "depends=ib_core", noCRCs)
	beegfs := all(module("updates/dkms/beegfs.ko", "", noCRCs), set("/etc/beegfs/beegfs-mounts.conf", "/mnt/beegfs a.conf"), fromDKMS("beegfs"))
	upgraded := set(headers+"/include/rdma/ib_verbs.h", "a field more")
	const peermem = "nvidia-current-peermem"
	gpu := func(m *machine) { m.gpu(); m.peermem(map[string]uint32{peerSymbol: 0}) }
	testVerdicts(t, node, []verdict{
		{"Debian's module, idle", iser, want("info storage-modules: ib_iser")},
		{"Debian's module, loaded by rdma-core", all(iser, loaded("ib_iser"), set("/etc/rdma/modules/rdma.conf", "ib_iser")), want("warn storage-modules: can crash|modprobe -r ib_iser")},
		{"Debian's module, needed", all(iser, set("/etc/modules", "ib_iser")), want("fail storage-modules: displaces|mofed-iser-dkms")},
		{"the vendor's module", all(module("updates/dkms/ib_iser.ko", "depends=ib_core,mlx_compat", noCRCs), loaded("ib_iser")), want("ok storage-modules")},
		{"no record", beegfs, want("unknown storage-modules: no symbol CRCs|mofed-dkms sync")},
		{"on record", all(beegfs, recorded("beegfs")), want("ok storage-modules")},
		{"on record for another MOFED", all(beegfs, recorded("beegfs"), upgraded), want("fail storage-modules: another MOFED|mofed-dkms sync")},
		{"peermem with no record", gpu, want("fail peermem: Do not load it yet|mofed-peermem sync")},
		{"peermem on record", all(gpu, recorded(peermem), loaded("nvidia_peermem")), want("ok peermem")},
		{"peermem for another MOFED", all(gpu, recorded(peermem), loaded("nvidia_peermem"), upgraded), want("warn peermem: another MOFED")},
	})
}

func TestGPUModuleVerdicts(t *testing.T) {
	p2p := func(crc uint32) map[string]uint32 { return map[string]uint32{"nvidia_p2p_get_pages": crc} }
	open := set("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  Release Build")
	gds := all(module("updates/dkms/nvidia-fs.ko", "version=2.20.5", p2p(5)), set("/etc/cufile.json", "{}"))
	serving := func(list string) func(*machine) {
		return all(open, gds, loaded("nvidia_fs"), set("/dev/nvidia-fs0", ""), set("/proc/driver/nvidia-fs/modules", list), set("/sys/class/nvme/nvme0/transport", "pcie"))
	}
	hook := func(symbol, owner string) func(*machine) {
		return func(m *machine) {
			m.add("/proc/kallsyms", "0000000000000000 T "+symbol+"\t["+owner+"]\n0000000000000000 t __pfx_"+symbol+"\t["+owner+"]\n")
		}
	}
	gdrcopy := all(module("updates/dkms/gdrdrv.ko", "", p2p(5)), set(systemLib+"/libgdrapi.so.2", ""))
	old := module("updates/dkms/nv_peer_mem.ko", "", map[string]uint32{peerSymbol: 1})
	testVerdicts(t, gpuNode, []verdict{
		{"nvidia-fs on the proprietary driver", gds, want("warn gpu-modules: nvidia-fs|open kernel module")},
		{"an nvidia-fs from before that", all(module("updates/dkms/nvidia-fs.ko", "version=2.16.1", nil), set("/etc/cufile.json", "{}")), want("warn gpu-modules: modprobe nvidia_fs|!open")},
		{"nvidia-fs that nothing uses", all(open, gds, without("/etc/cufile.json")), want("info gpu-modules: not loaded")},
		{"NVMe is served", all(serving("wekafsio: 1\nnvme: 1"), hook("nvme_v2_register_nvfs_dma_ops", "nvme")), want("ok gpu-modules")},
		{"a hook of another version", all(serving("nvme_rdma: 1"), hook("nvme_v2_register_nvfs_dma_ops", "nvme")), want("warn gpu-modules: not serve nvme,|nvme_v2")},
		{"another maker's hook", all(serving("nvme: 1"), hook("ibm_scale_v2_register_nvfs_dma_ops", "mmfslinux")), want("warn gpu-modules: not serve mmfslinux")},
		{"Lustre is served", all(serving("nvme: 1\nlnet: 1"), hook("lustre_v1_register_nvfs_dma_ops", "lnet")), want("ok gpu-modules")},
		{"Debian's nvme", serving("wekafsio: 1"), want("info gpu-modules: not serve nvme|mofed-mlnx-nvme-dkms")},
		{"Debian's NFS", all(serving("nvme: 1"), loaded("rpcrdma"), set("/etc/fstab", "nas:/a /a nfs rdma 0 0")), want("warn gpu-modules: not serve rpcrdma|nfsrdma")},
		{"gdrdrv without its node", all(gdrcopy, loaded("gdrdrv")), want("warn gpu-modules: /dev/gdrdrv|service")},
		{"the same in a container", all(gdrcopy, loaded("gdrdrv"), set("/.dockerenv", "")), want("warn gpu-modules: --device /dev/gdrdrv")},
		{"gdrdrv with its node", all(gdrcopy, loaded("gdrdrv"), set("/dev/gdrdrv", "")), want("ok gpu-modules: GDRCopy")},
		{"gdrdrv for another driver", all(gdrcopy, func(m *machine) { m.peermem(p2p(6)) }), want("warn gpu-modules: another GPU driver|gdrdrv-dkms")},
		{"gdrdrv was refused", all(gdrcopy, logged("gdrdrv: Unknown symbol nvidia_p2p_get_pages (err -2)")), want("warn gpu-modules: refused|!systemctl")},
		{"gdrdrv is not built", all(old, set("/etc/modules", "gdrdrv")), want("warn gpu-modules: no such module", "warn gpu-modules: nv_peer_mem")},
		{"nv_peer_mem's package fails", all(old, pkg("nvidia-peer-memory-dkms", "install ok half-configured")),
			want("warn gpu-modules: obsolete|apt purge nvidia-peer-memory-dkms", "fail packages: apt purge|!dpkg --configure")},
		{"nv_peer_mem does the work", all(old, loaded("nv_peer_mem"), without("/sys/module/nvidia_peermem")), want("info gpu-modules: obsolete")},
	})
}
