package doctor

import (
	"fmt"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func TestNeeds(t *testing.T) {
	inUse := func(m *machine, module, count string) {
		m.write("/sys/module/ib_core/holders/"+module, "")
		m.write("/sys/module/"+module+"/refcnt", count)
	}
	for name, c := range map[string]struct {
		arrange func(*machine)
		peermem bool
		why     string
		losses  string
	}{
		"no GPU":      {func(*machine) {}, false, "no GPU", ""},
		"proprietary": {(*machine).gpu, true, "open kernel module", ""},
		"open": {func(m *machine) {
			m.gpu()
			m.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  535.309.01")
			m.write("/etc/nccl.conf", "NCCL_DMABUF_ENABLE=0")
		}, false, "dma-buf serves", ""},
		"no GPU driver": {func(m *machine) { m.pci("0000:5e:00.0", "0x10de", "0x2330", "0x030200", "") }, false, "not loaded", ""},
		"container":     {func(m *machine) { m.gpu(); m.write("/.dockerenv", "") }, false, "container", ""},
		"an old card":   {func(m *machine) { m.gpu(); m.pci("0000:04:00.0", "0x15b3", "0x1003", "0x028000", "mlx4_core") }, true, "", "the ConnectX-3 at 0000:04:00.0"},
		"another maker": {func(m *machine) {
			m.rdma(m.pci("0000:04:00.0", "0x8086", "0x24f0", "0x020800", "hfi1"), "hfi1_0", ndrRate)
		}, false, "", "the RDMA device hfi1_0"},
		"a mount":       {func(m *machine) { m.add("/proc/mounts", "head:/home /home nfs4 rw,proto=rdma 0 0\n") }, false, "", "rpcrdma, which /proc/mounts needs"},
		"a held module": {func(m *machine) { inUse(m, "ib_srp", "1"); inUse(m, "ib_iser", "0"); inUse(m, "ib_uverbs", "4") }, false, "", "ib_srp, which is in use"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.connectX6()
			c.arrange(m)
			needs, err := FindNeeds(t.Context(), m.root)
			m.must(err)
			testenv.Contains(t, needs.Why, c.why)
			if needs.Peermem != c.peermem || strings.Join(needs.Losses, "; ") != c.losses || needs.Reboot || needs.Enrol != "" || needs.Unmanaged != nil {
				t.Errorf("got %+v", needs)
			}
		})
	}
}

func TestWhatIsLeftToDo(t *testing.T) {
	m := newMachine(t)
	m.connectX6()
	m.vendorDriver()
	m.remove("/sys/module/mlx_compat")
	m.write(port0+"/state", "2: INIT")
	m.write("/sys/module/module/parameters/sig_enforce", "Y")
	m.write(dkmsCertificate, "certificate")
	needs, err := FindNeeds(t.Context(), m.root)
	if got := fmt.Sprint(needs.Reboot, needs.Unmanaged, needs.Enrol, err); got != "true [mlx5_0:1]"+dkmsCertificate+"<nil>" {
		t.Error(got)
	}
}
