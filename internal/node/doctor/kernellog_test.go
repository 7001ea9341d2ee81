package doctor

import (
	"fmt"
	"os"
	"testing"
)

// logged fills the kernel's buffer, a message a minute, up to ten minutes ago.
func logged(messages ...string) func(*machine) {
	return func(m *machine) {
		for i, message := range messages {
			m.add("/dev/kmsg", fmt.Sprintf("4,%d,%d,-;%s\n SUBSYSTEM=pci\n", i, (i+1)*60_000_000, message))
		}
		m.write("/proc/uptime", fmt.Sprintf("%d.00 0.00", 60*len(messages)+600))
	}
}

func TestKernelLogVerdicts(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := gpuNode(t)
		m.rdma(m.pci("0000:3b:00.1", "0x15b3", "0x101b", "0x020700", "mlx5_core"), "mlx5_1", "")
		m.down(portDir(1))
		return m
	}
	const (
		up, down = "mlx5_core 0000:3b:00.0: ", "mlx5_core 0000:3b:00.1: "
		module   = down + "mlx5_port_module_event:1131:(pid 0): Port module event[error]: module 1, Cable error, "
		fatal    = up + "poll_health:971:(pid 0): Fatal error 1 detected"
		hot      = up + "temp_warn:170:(pid 0): High temperature on sensors with bit set 0x0 0x1."
		power    = down + "mlx5_pcie_event:299:(pid 11): Detected insufficient power on the PCIe slot (27W)."
		gone     = "mlx5_core 0000:af:00.0: 252.048 Gb/s available PCIe bandwidth (16.0 GT/s PCIe x16 link)"
	)
	later := set("/proc/uptime", "900000.00 0.00")
	testVerdicts(t, node, []verdict{
		{"harmless lines", logged(down+"Port module event: module 1, Cable unplugged", up+"PCIe slot power capability was not advertised.", up+"synd 0x0: unrecognized error",
			up+"PCIe Bus Error: severity=Corrected, type=Physical Layer", "nvme 0000:01:00.0: high temperature", "CPU3: Core temperature above threshold"), want("info link: spare")},
		{"slot power", logged(up+"PCIe slot advertised sufficient power (75W).", power), want("info kernel-log: mlx5_1:1 at 0000:3b:00.1|27W", "info link: spare")},
		{"a port without power", logged(module + "Power budget exceeded"), want("warn kernel-log: mlx5_1:1|lack of power", "warn link: mlx5_1|kernel-log")},
		{"a hot module", logged(module + "High Temperature"), want("warn kernel-log: mlx5_1:1|heat", "warn link: heat|!ibportstate")},
		{"a hot module, long ago and still down", all(logged(module+"High Temperature"), later), want("warn kernel-log", "warn link")},
		{"a bad cable", logged(module + "Bad or shorted cable/module"), want("warn kernel-log: refused its cable", "warn link")},
		{"a cable that was changed", logged(module+"Unknown identifier", down+"Port module event: module 1, Cable plugged"), want("info kernel-log: over", "info link: spare")},
		{"a hot card", logged(hot, up+"Port module event: module 0, Cable plugged"), want("warn kernel-log: mlx5_0:1|overheated")},
		{"a card that was hot long ago", all(logged(hot), later), want("info kernel-log: 250 hours ago")},
		{"dead firmware", logged(fatal), want("fail kernel-log: mlx5_0:1|firmware|off and on")},
		{"dead firmware in a virtual machine", all(logged(fatal), set("/sys/hypervisor/type", "xen")), want("fail kernel-log: host's|!off and on")},
		{"firmware that recovered", logged(fatal, up+"mlx5_health_try_recover:346:(pid 9): health recovery succeeded"), want("info kernel-log: over")},
		{"another card recovered", logged(fatal, down+"health recovery succeeded"), want("fail kernel-log")},
		{"dead again", logged(fatal, up+"health recovery succeeded", fatal), want("fail kernel-log")},
		{"a command timed out", logged(up + "wait_func:1151:(pid 7): ACCESS_REG(0x805) timeout. Will cause a leak of a command resource"), want("warn kernel-log: stalled")},
		{"mlx4's words", logged("mlx4_core 0000:3b:00.0: Internal error detected:"), want("fail kernel-log: firmware")},
		{"a bus error", logged(up + "PCIe Bus Error: severity=Uncorrectable (Fatal), type=Transaction Layer"), want("warn kernel-log: could not correct")},
		{"a GPU fell off", all(logged("NVRM: Xid (PCI:0000:5e:00): 79, pid=0, GPU has fallen off the bus."), later), want("fail kernel-log: 0000:5e:00.0|PCIe bus")},
		{"an adapter vanished", logged(gone), want("fail kernel-log: 0000:af:00.0|no longer")},
		{"a function was destroyed", logged("mlx5_core 0000:3b:00.4: firmware version: 20.39.1002", "mlx5_core 0000:3b:00.4: PCI slot is unavailable"), nil},
		{"the journal", func(m *machine) { m.helpers["journalctl"] = "[   61.000000] n17 kernel: " + fatal }, want("fail kernel-log")},
		{"a log that was rotated", all(set("/var/log/kern.log.1", "2026-12-01T10:00:00+00:00 n17 kernel: [ 61.0] "+fatal), set("/var/log/kern.log", "")), want("fail kernel-log")},
		{"an earlier boot", set("/var/log/kern.log", "2026-12-01T10:00:00+00:00 n17 kernel: [ 61.0] "+fatal+"\n2026-12-02T10:00:00+00:00 n17 kernel: [ 0.0] Linux version "+kernel), nil},
		{"a card that reads as all ones", func(m *machine) { m.must(os.WriteFile(m.host(card0+"/config"), []byte("\xff\xff\xff\xff"), 0o644)) }, want("fail adapter: fallen off")},
	})
}
