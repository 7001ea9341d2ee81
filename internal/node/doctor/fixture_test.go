package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/debian/system"
	"mofedeb/internal/testkit/testenv"
)

const (
	kernel     = "6.1.0-59-amd64"
	modulesDir = "/lib/modules/" + kernel
	systemLib  = "/usr/lib/x86_64-linux-gnu"
	ndrRate    = "400 Gb/sec (4X NDR)"
	port0      = "/sys/class/infiniband/mlx5_0/ports/1"
)

// A machine is a node's files, made up in the formats of the kernel's sources.
type machine struct {
	t       *testing.T
	root    string
	env     []string
	helpers map[string]string // output by program name
	verbs   int
}

// newMachine returns a Debian 12 node with verbs libraries and no adapter.
func newMachine(t *testing.T) *machine {
	m := &machine{t: t, root: t.TempDir(), env: []string{"PATH=/usr/bin", "HOME=/home/ada"}, helpers: map[string]string{}}
	m.write("/sys/class/net/lo/type", "772")
	m.write("/sys/module/module/parameters/sig_enforce", "N")
	m.write("/proc/sys/kernel/osrelease", kernel)
	m.write("/proc/cpuinfo", "vendor_id\t: GenuineIntel\nflags\t\t: fpu sse2")
	m.write("/proc/kallsyms", "0000000000000000 T ib_register_client\t[ib_core]")
	m.write("/proc/mounts", "tmpfs /dev/shm tmpfs rw,nosuid,nodev 0 0")
	m.memlock("self", "unlimited")
	m.write("/etc/os-release", "ID=debian\nVERSION_ID=\"12\"")
	m.write("/boot/vmlinuz-"+kernel, "")
	m.write("/boot/config-"+kernel, "# CONFIG_PCI_P2PDMA is not set")
	m.write(modulesDir+"/modules.dep", "")
	m.pkg("libibverbs1", "44.0-2")
	m.verbsLibrary(systemLib, "/etc/libibverbs.d", "mlx4", "mlx5", "efa")
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) host(name string) string {
	m.must(os.MkdirAll(filepath.Dir(m.root+name), 0o755))
	return m.root + name
}

func (m *machine) write(name, text string) {
	m.must(os.WriteFile(m.host(name), []byte(text+"\n"), 0o755))
}

func (m *machine) add(name, text string) {
	old, _ := os.ReadFile(m.root + name)
	m.must(os.WriteFile(m.host(name), append(old, text...), 0o755))
}

func (m *machine) remove(name string)       { m.must(os.RemoveAll(m.root + name)) }
func (m *machine) link(name, target string) { m.must(os.Symlink(target, m.host(name))) }
func (m *machine) setenv(entries ...string) { m.env = append(m.env, entries...) }

func command(t *testing.T, input string, args ...string) {
	t.Helper()
	testenv.Need(t, args[0])
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
}

// library makes a shared object that holds text, and gives patchelf the edits.
func (m *machine) library(name, text string, edits ...string) {
	object := m.t.TempDir() + "/empty.o"
	command(m.t, "", "as", "-o", object)
	command(m.t, "", "ld", "-shared", "-soname", path.Base(name), "-o", m.host(name), object)
	for i := 0; i < len(edits); i += 2 {
		command(m.t, "", "patchelf", edits[i], edits[i+1], m.host(name))
	}
	m.add(name, "\x00"+text+"\x00")
}

func (m *machine) verbsLibrary(dir, config string, drivers ...string) {
	m.library(dir+"/libibverbs.so.1", config+"\x00"+dir+"/libibverbs/lib%s-rdmav34.so\x00ibv_reg_dmabuf_mr")
	for _, driver := range drivers {
		m.write(path.Join(config, driver+".driver"), "driver "+driver)
		data, err := os.ReadFile(m.root + dir + "/libibverbs.so.1")
		m.must(err)
		m.must(os.WriteFile(m.host(dir+"/libibverbs/lib"+driver+"-rdmav34.so"), data, 0o644))
	}
}

// module assembles a module that imports symbols with the given CRCs. Each line of info is a field.
func (m *machine) module(file, info string, imports map[string]uint32) {
	source := ".section .modinfo\n"
	for line := range strings.Lines(info) {
		source += fmt.Sprintf(".asciz %q\n", strings.TrimSpace(line))
	}
	for symbol, crc := range imports {
		source += fmt.Sprintf(".data\n.quad %s\n.section __versions\n.quad %d\n.ascii %[1]q\n.zero %[3]d\n", symbol, crc, 56-len(symbol))
	}
	plain, compressed := strings.CutSuffix(file, ".xz")
	command(m.t, source, "as", "-o", m.host(modulesDir+"/"+plain))
	if compressed {
		command(m.t, "", "xz", "-f", "--check=crc32", m.host(modulesDir+"/"+plain))
	}
	m.add(modulesDir+"/modules.dep", file+":\n")
}

func (m *machine) pkg(name, version string, status ...string) {
	m.add(system.StatusFile, fmt.Sprintf("Package: %s\nStatus: %s\nVersion: %s\n\n", name, append(status, "install ok installed")[0], version))
}

func (m *machine) process(pid, program string) {
	m.write("/proc/"+pid+"/comm", path.Base(program))
	m.write("/proc/"+pid+"/cmdline", program+"\x00-B")
}

func (m *machine) memlock(pid, limit string) {
	m.write("/proc/"+pid+"/limits", fmt.Sprintf("Max open files            1024                 524288               files\nMax locked memory         %-20s %-20[1]s bytes", limit))
}

// pci adds a device at a path below the root complex, and returns its directory.
func (m *machine) pci(place, vendor, id, class, driver string) string {
	dir := "/sys/devices/pci0000:00/" + place
	for name, value := range map[string]string{
		"vendor": vendor, "device": id, "class": class,
		"current_link_speed": "32.0 GT/s PCIe", "current_link_width": "16", "max_link_speed": "32.0 GT/s PCIe", "max_link_width": "16",
	} {
		m.write(dir+"/"+name, value)
	}
	if driver != "" {
		m.link(dir+"/driver", "../../../bus/pci/drivers/"+driver)
	}
	m.link("/sys/bus/pci/devices/"+path.Base(place), "../../../devices/pci0000:00/"+place)
	return dir
}

// rdma gives a PCI device an RDMA device with one active InfiniBand port.
func (m *machine) rdma(pci, name, rate string) {
	dir := "/sys/class/infiniband/" + name
	m.link(dir+"/device", pci)
	for file, value := range map[string]string{"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand", "rate": rate, "lid": "0xc", "sm_lid": "0x1"} {
		m.write(dir+"/ports/1/"+file, value)
	}
	verbs := fmt.Sprintf("uverbs%d", m.verbs)
	m.verbs++
	m.write("/sys/class/infiniband_verbs/"+verbs+"/ibdev", name)
	m.write("/dev/infiniband/"+verbs, "")
	m.write("/sys/module/ib_core/refcnt", "1")
	m.write("/dev/infiniband/rdma_cm", "")
	m.write("/dev/infiniband/umad0", "")
	m.write("/sys/class/infiniband_mad/abi_version", "5")
}

func (m *machine) down(port string) {
	m.write(port+"/state", "1: DOWN")
	m.write(port+"/phys_state", "2: Polling")
	m.write(port+"/rate", "10 Gb/sec (4X SDR)")
}

func (m *machine) connectX6() string {
	dir := m.pci("0000:3b:00.0", "0x15b3", "0x101b", "0x020700", "mlx5_core")
	m.rdma(dir, "mlx5_0", "200 Gb/sec (4X HDR)")
	return dir
}

func (m *machine) ipoib(pci, mode, mtu string) {
	for file, value := range map[string]string{"type": "32", "operstate": "up", "mode": mode, "mtu": mtu, "address": "80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:10:df:51"} {
		m.write("/sys/class/net/ibs1/"+file, value)
	}
	m.link("/sys/class/net/ibs1/device", pci)
}

func (m *machine) gpu() {
	m.pci("0000:5e:00.0", "0x10de", "0x2330", "0x030200", "nvidia")
	m.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.309.01  Tue Mar  3 10:00:00 UTC 2026")
}

func (m *machine) vendorDriver() {
	m.write("/sys/module/mlx_compat/refcnt", "9")
	m.write("/sys/module/mlx5_core/version", "24.04-0.6.6")
	m.write("/proc/kallsyms", "0000000000000000 T "+peerSymbol+"\t[ib_core]")
	m.module("updates/dkms/mlx_compat.ko", "description=Kernel backport module", nil)
	m.write("/usr/src/ofa_kernel/x86_64/"+kernel+"/Module.symvers", "0x1234abcd\t"+peerSymbol+"\tib_core\tEXPORT_SYMBOL\t\n0x00000007\tib_alloc_mr\tib_core\tEXPORT_SYMBOL\t")
	m.write("/usr/src/mlnx-ofed-kernel-24.04/dkms.conf", "")
	m.link(dkmsTree+"/mlnx-ofed-kernel/24.04/source", "/usr/src/mlnx-ofed-kernel-24.04")
	m.write(dkmsTree+"/mlnx-ofed-kernel/24.04/"+kernel+"/x86_64/module/mlx_compat.ko", "")
	m.link(dkmsTree+"/mlnx-ofed-kernel/kernel-"+kernel+"-x86_64", "24.04/"+kernel+"/x86_64")
}

func (m *machine) peermem(imports map[string]uint32) {
	m.module("updates/dkms/nvidia-current-peermem.ko.xz", "version=535.309.01", imports)
}

func (m *machine) examine(options Options) Report {
	m.t.Helper()
	n, err := newNode(m.root, m.env)
	m.must(err)
	n.now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	n.run = func(ctx context.Context, program string, args ...string) (string, error) {
		if output, ok := m.helpers[path.Base(program)]; ok {
			return output, nil
		}
		return runNothing(ctx, program, args...)
	}
	report, err := n.examine(m.t.Context(), options)
	m.must(err)
	return report
}

// expect takes findings as "status id: text|more text|!absent text". Any failure or warning
// besides those is a false alarm, and each must come with its remedy.
func expect(t *testing.T, report Report, wants ...string) {
	t.Helper()
	expected := map[int]bool{}
	for _, want := range wants {
		head, texts, _ := strings.Cut(want, ": ")
		met := false
		for i, c := range report.Checks {
			matches := string(c.Status)+" "+c.ID == head
			for text := range strings.SplitSeq(texts, "|") {
				text, negated := strings.CutPrefix(text, "!")
				matches = matches && strings.Contains(c.Finding+" "+c.Remedy, text) != negated
			}
			expected[i], met = expected[i] || matches, met || matches
		}
		if !met {
			t.Errorf("no finding %q", want)
		}
	}
	for i, c := range report.Checks {
		if problem := c.Status == Fail || c.Status == Warn; problem && (!expected[i] || c.Remedy == "") || strings.Contains(c.Finding+c.Remedy, "%!") {
			t.Errorf("unexpected, garbled or without a remedy: %+v", c)
		}
	}
	if t.Failed() || testing.Verbose() {
		t.Log("\n" + report.Text(true))
	}
}
