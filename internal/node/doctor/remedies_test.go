package doctor

import (
	"fmt"
	"testing"
)

func TestModprobeIsAdvisedOnlyWhereItCanWork(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := newMachine(t)
		m.pci("0000:3b:00.0", "0x15b3", "0x1021", "0x020700", "mlx5_core")
		m.add(modulesDir+"/modules.dep", "kernel/drivers/mlx5_core.ko:\n")
		return m
	}
	file := module("kernel/drivers/mlx5_ib.ko", "", nil)
	boot := func(release string) func(*machine) {
		return all(set("/proc/sys/kernel/osrelease", release), set("/lib/modules/"+release+"/modules.dep", "kernel/fs/ext4.ko:"))
	}
	testVerdicts(t, node, []verdict{
		{"it is there", file, want("fail adapter: modprobe mlx5_ib")},
		{"Ubuntu's cloud kernel", all(boot("6.8.0-1031-aws"), set("/etc/os-release", "ID=ubuntu")), want("fail adapter: no module mlx5_ib|linux-modules-extra-6.8.0-1031-aws|!modprobe")},
		{"Debian's cloud kernel", boot("6.1.0-59-cloud-arm64"), want("fail adapter: linux-image-arm64|!modprobe")},
		{"a kernel that was removed", set("/proc/sys/kernel/osrelease", "6.1.0-1-amd64"), want("fail adapter: Reboot into " + kernel + "|!modprobe")},
		{"an install rule", all(file, set("/etc/modprobe.d/cis.conf", "install mlx5-ib /bin/false")), want("fail adapter: /etc/modprobe.d/cis.conf bars|!Run `modprobe")},
		{"a rule that is overridden", all(file, set("/lib/modprobe.d/a.conf", "install mlx5_ib /bin/true"), set("/etc/modprobe.d/a.conf", "")), want("fail adapter: modprobe mlx5_ib")},
		{"a blacklist", all(file, set("/etc/modprobe.d/a.conf", "blacklist mlx5_ib")), want("fail adapter: modprobe mlx5_ib|/etc/modprobe.d/a.conf|!rdma-core")},
		{"under dracut", all(file, set("/etc/modprobe.d/a.conf", "blacklist mlx5_ib"), set("/usr/bin/dracut", "")), want("fail adapter: dracut")},
		{"the command line", all(file, set("/proc/cmdline", "ro module_blacklist=nouveau,mlx5_ib")), want("fail adapter: module_blacklist|!modprobe")},
		{"modules are locked", all(file, set("/proc/sys/kernel/modules_disabled", "1")), want("fail adapter: modules_disabled")},
		{"a container", set("/.dockerenv", ""), want("fail adapter: On the host")},
	})
	other := module("kernel/fs/ext4.ko", "", nil)
	testVerdicts(t, adapterNode, []verdict{
		{"ib_uverbs", all(other, without("/sys/class/infiniband_verbs")), want("fail devices: no module ib_uverbs")},
		{"rdma_ucm", all(other, without("/dev/infiniband/rdma_cm")), want("info devices: no module rdma_ucm")},
	})
}

func TestACardThatItsDriverDidNotTake(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := newMachine(t)
		m.pci("0000:3b:00.0", "0x15b3", "0x1023", "0x020700", "")
		all(loaded("mlx5_core"), loaded("mlx5_ib"))(m)
		return m
	}
	const cycle = "off and on"
	vm := set("/sys/hypervisor/type", "xen")
	warning := logged("WARNING: CPU: 0 PID: 1400 at net/core/devlink.c:8047 devlink_alloc+0x37/0x1cc")
	timeout := logged("mlx5_core 0000:3b:00.0: wait_fw_init:204:(pid 9): Firmware over 120000 MS in pre-initializing state, aborting")
	testVerdicts(t, node, []verdict{
		{"no evidence", all(), want("fail adapter: " + cycle)},
		{"the vendor's driver", all((*machine).vendorDriver, vm, warning), want("fail adapter: MOFED's driver|devlink_alloc|!" + cycle)},
		{"the firmware, under the vendor's driver", all((*machine).vendorDriver, timeout), want("fail adapter: firmware|!MOFED|"+cycle, "fail kernel-log")},
		{"the kernel's driver", warning, want("fail adapter: another kernel|!" + cycle)},
		{"a virtual machine", vm, want("fail adapter: host's|!" + cycle)},
		{"a card newer than the driver", set(modulesDir+"/modules.alias", "alias pci:v000015B3d00001021sv*sd*bc*sc*i* mlx5_core"), want("fail adapter: newer kernel|!" + cycle)},
		{"a card that the driver knows", set(modulesDir+"/modules.alias", "alias pci:v000015B3d00001023sv*sd*bc*sc*i* mlx5_core"), want("fail adapter: " + cycle)},
		{"reserved", set(card0+"/driver_override", "vfio-pci"), want("fail adapter: driver_override|!" + cycle)},
		{"no address space", logged("mlx5_core 0000:3b:00.0: Missing registers BAR, aborting"), want("fail adapter: pci=realloc", "fail kernel-log")},
	})
}

func TestTheManagerIsBoundToTheRightPort(t *testing.T) {
	const guid = "0x02000000000000b1"
	node := func(t *testing.T) *machine {
		m := adapterNode(t)
		m.write(port0+"/state", "2: INIT")
		m.write(port0+"/gids/0", "fe80:0000:0000:0000:0200:0000:0000:00b1")
		return m
	}
	ethernet := func(name string) func(*machine) {
		return func(m *machine) {
			m.rdma(m.pci("0000:18:00.0", "0x15b3", "0x101f", "0x020000", "mlx5_core"), name, "25 Gb/sec (1X EDR)")
			m.write("/sys/class/infiniband/"+name+"/ports/1/link_layer", "Ethernet")
			m.write("/sys/class/infiniband/"+name+"/node_guid", "0200:0000:0000:00e1")
		}
	}
	debians := func(m *machine) { m.pkg("opensm", "3.3.23-2") }
	ours := func(m *machine) { m.pkg("mofed-opensm", "5.26.1+mofedeb1") }
	log := set("/var/log/opensm.log", "osm_vendor_bind: Mgmt class 0x81 binding to port GUID 0x2000000000000e1\nosm_vendor_bind: ERR 5426: Unable to register class 129")
	const fails = "fail subnet-manager: "
	testVerdicts(t, node, []verdict{
		{"its log names an Ethernet port", all(ethernet("rocep24s0"), debians, log), want(fails + `rocep24s0:1, which is Ethernet|PORTS="` + guid)},
		{"an Ethernet port comes first", all(ethernet("irdma0"), ours), want(fails + `irdma0:1|OPTIONS="--guid ` + guid + "|/etc/default/mofed-opensm")},
		{"it runs on the Ethernet port", all(ethernet("irdma0"), ours, func(m *machine) { m.process("7", "/opt/mofed/sbin/opensm") }), want(fails + guid + "|restart mofed-opensm|!second")},
		{"an Ethernet port comes later", all(ethernet("rocep24s0"), ours), want(fails + "!GUID")},
		{"Debian's serves all ports", all(ethernet("irdma0"), debians, set("/etc/default/opensm", "PORTS=ALL")), want(fails + "!GUID|restart opensm")},
		{"bound rightly since that log", all(ethernet("irdma0"), debians, log, set("/etc/default/opensm", `PORTS="`+guid+`"`)), want(fails + "!Ethernet")},
		{"the GUID of a replaced card", all(ours, set("/etc/opensm/opensm.conf", "guid 0x0200000000000099")), want("fail link", fails+"which this node lacks|"+guid)},
		{"the default GUID", all(ours, set("/etc/opensm/opensm.conf", "guid 0x0000000000000000")), want("fail link", fails+"!GUID")},
		{"switched off", all(debians, set("/etc/default/opensm", "PORTS=NONE")), want("fail link", fails+"switches it off|"+guid)},
		{"masked", all(debians, func(m *machine) { m.link("/etc/systemd/system/opensm.service", "/dev/null") }), want("fail link", fails+"unmask opensm")},
	})
}

func TestOtherRemediesFitTheNode(t *testing.T) {
	translated, tight := set(card0+"/iommu_group/type", "DMA"), func(m *machine) { m.memlock("self", "8388608") }
	testVerdicts(t, gpuNode, []verdict{
		{"iommu=pt is there", all(translated, set("/proc/cmdline", "ro iommu=pt")), want("warn pcie: overrides|!Add")},
		{"iommu=pt waits for a reboot", all(translated, set("/etc/default/grub", `GRUB_CMDLINE_LINUX="iommu=pt"`)), want("warn pcie: update-grub|!Add")},
		{"no GRUB", translated, want("warn pcie: !grub")},
		{"limits.d lifts the limit", all(tight, set("/etc/security/limits.d/a.conf", "* soft memlock unlimited")), want("fail memlock: a.conf lifts it|!Put")},
		{"a job's limit", all(tight, env("SLURM_JOB_ID=7")), want("fail memlock: PropagateResourceLimitsExcept")},
		{"an interface that is up", func(m *machine) {
			m.roce(0, "fe80:0000:0000:0000:0a00:27ff:fe00:0009")
			m.down(port0)
			m.write("/sys/class/net/ens0/flags", "0x1003")
		}, want("fail link: cable|!ip link")},
	})
}

// baseboard adds the ConnectX-7 that leads to an HGX board's NVSwitches.
func baseboard(state string, marked int) func(*machine) {
	return func(m *machine) {
		for f := range 4 {
			dir := m.pci(fmt.Sprint("0000:83:00.", f), "0x15b3", "0x1021", "0x020700", "mlx5_core")
			m.rdma(dir, fmt.Sprint("mlx5_", 4+f), "100 Gb/sec (2X HDR)")
			all(set(portDir(4+f)+"/state", state), set(dir+"/current_link_width", "2"), set(dir+"/max_link_width", "2"))(m)
			if f < marked {
				m.write(dir+"/vpd", "MLX:MN=MLNX:SMDL=SW_MNG:MODL=C7010Z")
			} else if marked >= 0 {
				m.write(dir+"/vpd", "MLX:MN=MLNX:MODL=C7010Z")
			}
		}
	}
}

func TestNVSwitchPorts(t *testing.T) {
	const active, unreadable = "4: ACTIVE", -1
	installed := all(pkg("nvidia-fabricmanager-580"), pkg("nvlsm"))
	running := func(m *machine) { m.process("900", "/usr/bin/nv-fabricmanage") }
	sound := want("ok subnet-manager: NVSwitches")
	testVerdicts(t, gpuNode, []verdict{
		{"sound", all(baseboard(active, 4), installed, running), sound},
		{"two functions are marked", baseboard(active, 2), sound},
		{"without root", baseboard(active, unreadable), sound},
		{"a card that is not marked", baseboard(active, 0), want("warn pcie: x2")},
		{"a real adapter on two lanes", all(baseboard(active, 4), set(card0+"/current_link_width", "2")), want("warn pcie: mlx5_0")},
		{"they do not stand in for the fabric", all(baseboard(active, 4), func(m *machine) { m.down(port0) }), want("fail link: no other port")},
		{"no ib_umad", all(baseboard("2: INIT", 4), installed, without("/sys/class/infiniband_mad")), want("fail subnet-manager: modprobe ib_umad|restart nvidia-fabricmanager|!opensm|!Install")},
		{"no fabric manager", baseboard("2: INIT", 4), want("fail subnet-manager: Install nvidia-fabricmanager|!opensm")},
		{"it has stopped", all(baseboard(active, 4), installed), want("warn subnet-manager: stopped")},
	})
}
