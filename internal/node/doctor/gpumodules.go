package doctor

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/system"
)

// A companion is a module that links against the GPU driver.
type companion struct {
	module, feature string
	device, mknod   string // its device node, and what makes that
	client          string // a pattern below / for what shows that programs would use it
}

var companions = []companion{
	{"nvidia_fs", "GPUDirect Storage", "/dev/nvidia-fs0", "Load it again: `modprobe -r nvidia-fs`, `modprobe nvidia-fs`.", "etc/cufile.json"},
	{"gdrdrv", "GDRCopy", "/dev/gdrdrv", "modprobe does not make it, but its service does: `systemctl enable gdrdrv`, `systemctl restart gdrdrv`. If it came from source, run its insmod.sh.", "usr/*/libgdrapi.so.2"},
}

func checkGPUModules(_ context.Context, n *node) []Check {
	checks := judgeOldPeermem(n)
	if !n.hasGPUDriver() {
		return checks
	}
	for _, c := range companions {
		switch {
		case n.loaded(c.module) && !n.Exists(c.device):
			check := found(Warn, "%s is loaded, but there is no %s, so programs go without %s.", c.module, c.device, c.feature).WithRemedy("%s", c.mknod)
			if n.inContainer() {
				check = check.WithRemedy("If the job needs it, start the container with `--device %s*`.", strings.TrimSuffix(c.device, "0"))
			}
			if n.inContainer() && !c.hasClient(n) {
				check.Status = Info
			}
			checks = append(checks, check)
		case n.loaded(c.module):
			checks = append(checks, found(OK, "%s is loaded, for %s.", c.module, c.feature))
		case n.modules().Has(c.module):
			checks = append(checks, judgeUnloadedCompanion(n, c))
		case n.moduleUsers()[c.module] != "" && n.modules().Lacks(c.module):
			checks = append(checks, found(Warn, "%s asks for %s, and this kernel has no such module, so programs go without %s.", n.moduleUsers()[c.module], c.module, c.feature).
				WithRemedy("%s", n.withHeaders(n.aptInstall(c.dkmsPackage())+".")))
		}
	}
	return append(checks, judgeStorageHooks(n)...)
}

func (c companion) dkmsPackage() string { return strings.ReplaceAll(c.module, "_", "-") + "-dkms" }

func (c companion) hasClient(n *node) bool {
	return n.moduleUsers()[c.module] != "" || len(n.globAll(c.client, strings.Replace(c.client, "*", "*/*", 1))) > 0
}

func judgeUnloadedCompanion(n *node, c companion) Check {
	m, err := n.modules().Read(c.module)
	if err != nil {
		return unreadable(err)
	}
	check := found(Warn, "%s is not loaded, so programs go without %s.", m.Path, c.feature)
	_, open := n.gpuDriver()
	stale, disagrees := m.Disagrees(n.gpuDriverSymbols())
	switch {
	// Earlier releases look the driver's symbols up while they run.
	case c.module == "nvidia_fs" && !open && (m.Imports["nvidia_p2p_get_pages"] || !older(m.Info["version"], "2.17.5")):
		check.Finding += " It is GPL code, which the kernel does not link to the proprietary GPU driver."
		if !n.openModuleFits() {
			return check.WithRemedy("The open GPU driver does not support these GPUs: use an nvidia-fs before 2.17.5.")
		}
		return check.WithRemedy("Change to NVIDIA's open kernel module (nvidia-open-kernel-dkms), and reboot.")
	case disagrees:
		check.Finding += " It was built for another GPU driver (the CRC of " + stale + " differs)."
		return check.WithRemedy("%s", n.withHeaders("Rebuild it: "+n.aptInstall(c.dkmsPackage())+"."))
	case n.whyNotLoadable(c.module) != "":
		return check.WithRemedy("%s", n.whyNotLoadable(c.module))
	case !c.hasClient(n):
		check.Status = Info
	}
	if c.module == "gdrdrv" {
		return check.WithRemedy("`systemctl enable --now gdrdrv`, which also makes %s.", c.device)
	}
	return check.WithRemedy("%s", n.loadAtBoot(c.module))
}

// gpuDriverSymbols returns the CRCs of the GPU driver's exports, as its own peermem imports them.
func (n *node) gpuDriverSymbols() map[string]uint32 {
	peermem, _ := n.readPeermem()
	if peermem == nil {
		return nil
	}
	maps.DeleteFunc(peermem.CRCs, func(symbol string, _ uint32) bool { return !strings.HasPrefix(symbol, "nvidia_p2p_") })
	return peermem.CRCs
}

var storageHook = regexp.MustCompile(`(?m) ((\w+?)(?:_v\d+)?_register_nvfs_dma_ops)\s+\[(\w+)\]$`)

// judgeStorageHooks finds the storage drivers that nvidia-fs does not serve. It looks for a hook in each, by a name that changes between releases.
func judgeStorageHooks(n *node) []Check {
	const list = "/proc/driver/nvidia-fs/modules"
	text, err := n.Text(list)
	if err != nil {
		return nil
	}
	served := func(name string) bool { return strings.Contains("\n"+text, "\n"+name+":") }
	symbols, _ := n.kernelSymbols()
	var checks []Check
	hooked := map[string]bool{}
	for line := range strings.Lines(symbols) {
		if !strings.Contains(line, "_register_nvfs_") {
			continue
		}
		if hook := storageHook.FindStringSubmatch(line); hook != nil && !strings.HasPrefix(hook[1], "__") {
			if hooked[hook[3]], hooked[hook[2]] = true, true; !served(hook[3]) && !served(hook[2]) {
				checks = append(checks, found(Warn, "GPUDirect Storage does not serve %s, whose reads are copied through host memory: it offers %s, but nvidia-fs has not taken it (%s).", hook[3], hook[1], list).
					WithRemedy("Install the nvidia-fs that goes with this release of %s, and reboot.", hook[3]))
			}
		}
	}
	for _, driver := range []struct{ module, transport, cure string }{
		{"nvme", "nvme_rdma", ""}, {"nvme_rdma", "nvme_rdma", ""}, {"rpcrdma", "rpcrdma", ""},
		{"lnet", "ko2iblnd", "Build Lustre with `--with-cuda` and `--with-gds`."},
		{"beegfs", "beegfs", "Build BeeGFS with NVFS_INCLUDE_PATH and NVIDIA_INCLUDE_PATH."},
	} {
		check := found(Warn, "GPUDirect Storage does not serve %s: this build has no hook for nvidia-fs, so its reads are copied through host memory.", driver.module)
		inUse := n.loaded(driver.module) && n.moduleUsers()[driver.transport] != ""
		if driver.module == "nvme" { // they may be no more than the system's disks
			check.Status, inUse = Info, slices.ContainsFunc(n.globAll("sys/class/nvme/*/transport"), func(file string) bool { return n.Value(file) == "pcie" })
		}
		if vendors := consumerOf(driver.transport).vendors; vendors != "" {
			driver.cure = "The vendor's build has one, on the vendor's driver. " + n.installVendorModules(vendors)
		}
		if inUse && !served(driver.module) && !hooked[driver.module] {
			checks = append(checks, check.WithRemedy("%s", driver.cure))
		}
	}
	return checks
}

func isOldPeermem(p system.Package) bool { return strings.HasPrefix(p.Name, "nvidia-peer-memory") }

// judgeOldPeermem finds nv_peer_mem beside a GPU driver that has its successor.
func judgeOldPeermem(n *node) []Check {
	const old = "nv_peer_mem"
	packages, _ := n.packages()
	names := namesOf(packages, isOldPeermem)
	version, _ := n.gpuDriver()
	superseded := len(n.peermemModules()) > 0 || n.loaded("nvidia_peermem") || version != "" && !older(version, "470")
	if !superseded || len(names) == 0 && !n.modules().Has(old) && !n.loaded(old) {
		return nil
	}
	check := found(Warn, "%s is obsolete: this GPU driver has nvidia-peermem, which replaces it, and only one of the two can work.", old)
	if n.loaded(old) && !n.loaded("nvidia_peermem") {
		check.Status = Info
	}
	switch {
	case len(names) > 0:
		return []Check{check.WithRemedy("`apt purge %s`, then reboot.", strings.Join(names, " "))}
	case n.modules().Has(old):
		return []Check{check.WithRemedy("Remove %s (with `dkms remove`, if `dkms status` lists it), then reboot.", n.modules().Entry(old).Path)}
	}
	return []Check{check.WithRemedy("On the host, remove the package nvidia-peer-memory, then reboot.")}
}
