package doctor

import "testing"

func vendorNode(t *testing.T) *machine {
	m := adapterNode(t)
	m.vendorDriver()
	return m
}

func TestDriverVerdicts(t *testing.T) {
	unload := func(m *machine) { m.remove("/sys/module/mlx_compat") }
	enforce := func(m *machine) { m.write("/sys/kernel/security/lockdown", "none [integrity] confidentiality") }
	signed := func(m *machine) {
		enforce(m)
		m.add(modulesDir+"/updates/dkms/mlx_compat.ko", "~Module signature appended~\n")
	}
	mokutil := func(answer string) func(*machine) {
		return func(m *machine) { signed(m); unload(m); m.helpers["mokutil"] = dkmsCertificate + answer }
	}
	dummy := func(m *machine) { m.module("updates/dkms/rpcrdma.ko", "description=rpcrdma dummy kernel module", nil) }
	testVerdicts(t, vendorNode, []verdict{
		{"not rebooted", unload, want("warn stack: installed for|reboot")},
		{"stale initramfs", func(m *machine) {
			m.write("/sys/module/ib_core/srcversion", "AAAA")
			m.module("updates/dkms/ib_core.ko", "srcversion=BBBB", nil)
		}, want("warn stack: AAAA|update-initramfs")},
		{"damaged module", func(m *machine) { m.write(modulesDir+"/updates/dkms/rpcrdma.ko", "junk") }, want("unknown storage-modules: not a kernel module")},
		{"idle dummy", func(m *machine) {
			dummy(m)
			m.write("/etc/fstab", "#nas:/a /a nfs rdma 0 0\nnas:/rdma /rdma nfs4 proto=tcp 0 0")
		}, want("info storage-modules: rpcrdma")},
		{"needed dummy", func(m *machine) { dummy(m); m.write("/etc/fstab", "nas:/a /a nfs4 rw,proto=rdma,port=20049 0 0") }, want("fail storage-modules: /etc/fstab|mofed-mlnx-nfsrdma-dkms")},
		{"Lustre for another core", func(m *machine) {
			m.module("extra/ko2iblnd.ko", "", map[string]uint32{"ib_alloc_mr": 8})
			m.write("/etc/fstab", "10.0.0.1@o2ib:/scratch /scratch lustre defaults 0 0")
		}, want("fail storage-modules: ib_alloc_mr|--with-o2ib")},
		{"Lustre for this core", func(m *machine) { m.module("extra/ko2iblnd.ko", "", map[string]uint32{"ib_alloc_mr": 7}) }, want("ok storage-modules")},
		{"built but not installed", func(m *machine) { m.remove(dkmsTree + "/mlnx-ofed-kernel/kernel-" + kernel + "-x86_64") }, want("fail dkms: linux-headers-" + kernel)},
		{"newer kernel", func(m *machine) { m.write("/lib/modules/6.1.0-100-amd64/kernel/a.ko", "") }, want("warn dkms: 6.1.0-100-amd64|after a reboot")},
		{"remains of a removed kernel", func(m *machine) { m.write("/lib/modules/6.12.0-1-amd64/modules.dep", "") }, want("ok dkms")},
		{"source gone", func(m *machine) { m.remove("/usr/src/mlnx-ofed-kernel-24.04") }, want("warn dkms: broken")},
		{"unsigned", enforce, want("fail secure-boot: unsigned")},
		{"signed and loaded", signed, want("ok secure-boot: accepted")},
		{"key not enrolled", mokutil(" is not enrolled"), want("warn stack", "fail secure-boot: mokutil --import")},
		{"key waits for a reboot", mokutil(" is already in the enrollment request"), want("warn stack", "fail secure-boot")},
		{"key enrolled", mokutil(" is already enrolled"), want("warn stack", "ok secure-boot")},
		{"key unreadable", func(m *machine) { signed(m); unload(m) }, want("warn stack", "unknown secure-boot")},
	})
}

func TestPeermemVerdicts(t *testing.T) {
	good := map[string]uint32{peerSymbol: 0x1234abcd}
	open := func(m *machine) {
		m.peermem(nil)
		m.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.163.01  Release Build")
	}
	testVerdicts(t, func(t *testing.T) *machine { m := adapterNode(t); m.gpu(); return m }, []verdict{
		{"stub without MOFED", func(m *machine) { m.peermem(nil) }, want("fail peermem: stub|mofed-kernel-dkms")},
		{"wrong core", func(m *machine) { m.peermem(good) }, want("fail peermem: lacks " + peerSymbol)},
		{"wrong CRC", func(m *machine) { m.vendorDriver(); m.peermem(map[string]uint32{peerSymbol: 1}) }, want("fail peermem: CRC|mofed-peermem sync")},
		{"not loaded", func(m *machine) { m.vendorDriver(); m.peermem(good) }, want("fail peermem: modprobe nvidia-current-peermem")},
		{"the kernel has the API itself", func(m *machine) {
			m.write("/proc/kallsyms", "0000000000000000 T "+peerSymbol+"\t[ib_uverbs]")
			m.peermem(good)
		}, want("fail peermem: not loaded")},
		{"no kallsyms", func(m *machine) { m.remove("/proc/kallsyms"); m.peermem(good) }, want("unknown peermem")},
		{"dma-buf, on a kernel without CONFIG_PCI_P2PDMA", open, want("info peermem: no vendor kernel driver|likely not needed")},
		{"dma-buf, configuration out of sight", func(m *machine) { open(m); m.remove("/boot") }, want("info peermem: no vendor kernel driver")},
		{"dma-buf beside peermem", func(m *machine) { open(m); m.write("/sys/module/nvidia_peermem/version", "550") }, want("ok peermem: no vendor kernel driver")},
		{"no on-demand paging", func(m *machine) {
			open(m)
			m.write("/boot/config-"+kernel, "# CONFIG_INFINIBAND_ON_DEMAND_PAGING is not set")
		}, want("fail peermem: ON_DEMAND_PAGING")},
		{"dma-buf switched off", func(m *machine) { open(m); m.setenv("NCCL_DMABUF_ENABLE=0") }, want("fail peermem: Remove that setting")},
		{"the open module would do", func(m *machine) { m.peermem(nil) }, want("fail peermem: nvidia-open-kernel-dkms")},
		{"a consumer GPU", func(m *machine) {
			open(m)
			m.write("/proc/driver/nvidia/gpus/0000:5e:00.0/information", "Model: \t\t NVIDIA TITAN RTX")
		}, want("info peermem: TITAN RTX|not the cure")},
	})
}

func TestAVendorDriverThatDidNotLoad(t *testing.T) {
	node := func(t *testing.T) *machine { m := newMachine(t); m.vendorDriver(); return m }
	card := func(m *machine, driver string) { m.pci("0000:3b:00.0", "0x15b3", "0x101b", "0x020700", driver) }
	testVerdicts(t, node, []verdict{
		{"healthy", func(m *machine) { m.connectX6() }, want("ok stack")},
		{"mlx5_core", func(m *machine) { card(m, ""); m.remove("/sys/module/mlx5_core") }, want("fail stack: its mlx5_core|Debian's driver", "fail adapter: MOFED")},
		{"mlx5_ib", func(m *machine) { card(m, "mlx5_core") }, want("fail stack: its mlx5_ib", "fail adapter")},
		{"the card was refused", func(m *machine) { card(m, ""); m.write("/sys/module/mlx5_ib/refcnt", "0") }, want("info stack", "fail adapter: did not take it")},
	})
}
