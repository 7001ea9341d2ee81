package doctor

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/kmod"
)

// A core is the RDMA core that modprobe loads on the running kernel.
type core struct {
	vendors bool              // MOFED's, not the kernel's own
	headers string            // MOFED's directory for this kernel, or ""
	crcs    map[string]uint32 // of its symbols; 0 on a kernel that has none
}

var rdmaSymbol = regexp.MustCompile(`^_*(ib|rdma|iw_cm)_`)

func (n *node) findCore() core {
	c := core{vendors: n.vendorDriverInstalled() || n.vendorDriverLoaded() && n.modules() == nil, crcs: map[string]uint32{}}
	// Never "default", which may be another kernel's.
	for _, dir := range slices.Concat(n.Glob("/usr/src", "ofa_kernel*/*"), n.Glob("/usr/src", "ofa_kernel*")) {
		if text := n.Value(path.Join(dir, n.kernel, "Module.symvers")); c.vendors && n.kernel != "" && text != "" {
			return core{true, path.Join(dir, n.kernel), kmod.ParseSymvers(text)}
		}
	}
	if !c.vendors {
		c.crcs = kmod.ParseSymvers(n.Value("/lib/modules/" + n.kernel + "/build/Module.symvers"))
	}
	// Without headers, the core's own clients show the CRCs of most of its symbols.
	for _, name := range []string{"rdma_ucm", "rdma_cm", "ib_uverbs", "ib_ipoib"} {
		if !n.modules().Has(name) {
			continue
		}
		if client, err := n.modules().Read(name); err == nil {
			maps.Copy(c.crcs, client.CRCs)
		}
	}
	maps.DeleteFunc(c.crcs, func(symbol string, _ uint32) bool { return !rdmaSymbol.MatchString(symbol) })
	return c
}

// A fit says whether a module can work on the core. The zero value says that it can.
type fit struct {
	fault     string // such as "is a dummy"
	unchecked string // why that cannot be told
}

// partOfTheDriver matches the modules that are built in one go with the vendor's core.
var partOfTheDriver = regexp.MustCompile(`^(mlx|ib_|iw_cm$|rdma_)`)

func (n *node) judgeFit(m *kmod.Module) fit {
	c, name := n.core(), kmod.Name(m.Path)
	imports := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Imports)), func(symbol string) bool { return !rdmaSymbol.MatchString(symbol) })
	stale, disagrees := m.Disagrees(c.crcs)
	compared := slices.ContainsFunc(imports, func(symbol string) bool { return m.CRCs[symbol] != 0 && c.crcs[symbol] != 0 })
	absent := slices.IndexFunc(imports, func(symbol string) bool {
		_, exported := c.crcs[symbol]
		return c.headers != "" && !exported && !n.loaded(name) && !n.kernelHas(symbol)
	})
	switch {
	case m.IsDummy():
		return fit{fault: "is one of MOFED's empty dummy modules"}
	case m.NeedsVendorCore() && !c.vendors:
		return fit{fault: "was built against MOFED, which this kernel lacks"}
	case disagrees:
		return fit{fault: "was built for another RDMA core (the CRC of " + stale + " differs)"}
	case absent >= 0:
		return fit{fault: "was built for another RDMA core (this one lacks " + imports[absent] + ")"}
	case compared || len(imports) == 0 && !slices.Contains(strings.Split(m.Info["depends"], ","), "ib_core"):
		return fit{}
	case m.InTree && c.vendors:
		return fit{fault: "was built for the kernel's own RDMA core, which MOFED displaces"}
	case n.refusal(name) != "":
		return fit{fault: "was refused by the kernel" + quoted(n.refusal(name))}
	case m.InTree || len(m.CRCs) > 0 && n.loaded(name) || len(m.CRCs) == 0 && !c.vendors:
		return fit{}
	case len(m.CRCs) > 0:
		return fit{unchecked: "there is no Module.symvers of this kernel's RDMA core to compare it with"}
	}
	return n.judgeByRecord(m)
}

// judgeByRecord is for kernels without CRCs, which load any module on any core. There mofed-dkms records what it built against.
func (n *node) judgeByRecord(m *kmod.Module) fit {
	name, build := kmod.Name(m.Path), n.dkmsBuild(m)
	record := ""
	if build != "" && n.core().headers != "" {
		record = n.Value(build + "/mofed-built-against")
	}
	switch {
	case record != "" && record != n.headersIdentity():
		return fit{fault: "was built against another MOFED, which this kernel does not check"}
	case record != "", strings.Contains(m.Path, "/updates/mofed/"), stackDKMSModule.MatchString(path.Base(path.Dir(build))):
		return fit{}
	case m.NeedsVendorCore() && (partOfTheDriver.MatchString(name) || consumerOf(name).vendors != ""):
		return fit{}
	}
	return fit{unchecked: "this kernel has no symbol CRCs, and nothing records which RDMA core it was built for"}
}

// readHeadersIdentity computes what ofed_identity does in mofed-dkms.
func (n *node) readHeadersIdentity() string {
	dir := n.core().headers
	files := slices.Concat(n.Glob(dir, "Module.symvers"), n.Files(dir+"/include"), n.Glob(dir, "compat/config.h"))
	slices.Sort(files)
	hash := sha256.New()
	for _, file := range files {
		data, _ := n.Read(file)
		hash.Write(data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// dkmsBuild returns the link to the build from which DKMS installed a module, or "".
func (n *node) dkmsBuild(m *kmod.Module) string {
	for _, link := range n.Glob(dkmsTree, "*/kernel-"+n.kernel+"-*") {
		if slices.ContainsFunc(n.Glob(link, "module/*.ko*"), func(file string) bool { return kmod.Name(file) == kmod.Name(m.Path) }) {
			return link
		}
	}
	return ""
}

// refusal returns the line in which the kernel refused a module that is still not loaded, or "".
func (n *node) refusal(module string) string {
	if n.loaded(module) {
		return ""
	}
	return n.lastLogged(regexp.MustCompile(`^` + regexp.QuoteMeta(module) + `: (disagrees about|Unknown symbol|no symbol version|version magic|module using GPL-only|exports duplicate)`))
}

// kernelHas reports whether the running kernel or a loaded module has a symbol.
func (n *node) kernelHas(symbol string) bool {
	symbols, _ := n.kernelSymbols()
	return slices.ContainsFunc([]string{"\t", " ", "\n"}, func(end string) bool { return strings.Contains(symbols, " "+symbol+end) })
}
