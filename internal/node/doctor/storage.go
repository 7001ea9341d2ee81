package doctor

import (
	"context"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/kmod"
)

// checkStorageModules finds the modules that do not fit the RDMA core, whatever their names.
// MOFED's dummies load without an error, as any module does on a kernel without CRCs, so it reads the files.
func checkStorageModules(_ context.Context, n *node) []Check {
	if n.modules() == nil && n.vendorDriverLoaded() && !n.inContainer() {
		return []Check{found(Unknown, "MOFED is loaded, but the module files of the running kernel are not here.")}
	}
	var checks []Check
	var idle []string
	for _, name := range slices.DeleteFunc(n.modules().Matching("*"), func(name string) bool { return !n.mayMisfit(name) }) {
		module, err := n.modules().Read(name)
		if err != nil {
			checks = append(checks, unreadable(err))
			continue
		}
		fit := n.judgeFit(module)
		if check, matters := judgeConsumer(n, module, fit); matters {
			checks = append(checks, check)
		} else if fit.fault != "" {
			idle = append(idle, name)
		}
	}
	for _, c := range consumers() {
		// Lustre also has an in-kernel-ko2iblnd, which stands in.
		absent := n.modules().Has("ib_core") && n.modules().Lacks(c.module) && len(n.modules().Matching("*_"+c.module)) == 0
		if user := c.user(n); absent && !n.loaded(c.module) && strings.HasPrefix(user, "/etc/") && !n.inContainer() {
			checks = append(checks, found(Fail, "%s needs %s, and this kernel has no such module.", user, c.module).WithRemedy("%s", n.cureModule(c.module, nil)))
		}
	}
	if len(idle) > 0 {
		checks = append(checks, found(Info, "Unusable on this RDMA core, but nothing here asks for them: %s.", strings.Join(idle, ", ")))
	}
	if len(checks) == 0 && n.core().vendors && n.modules() != nil {
		return []Check{found(OK, "No storage module is broken by MOFED's core.")}
	}
	return checks
}

// mayMisfit spares reading the thousands of modules that have nothing to do with RDMA.
func (n *node) mayMisfit(name string) bool {
	entry := n.modules().Entry(name)
	switch {
	case strings.HasPrefix(name, "nvidia") || name == "nv_peer_mem": // they have checks of their own
		return false
	case entry.InTree && !n.core().vendors:
		return false
	case len(entry.Needs) > 0:
		return slices.Contains(entry.Needs, "ib_core") || slices.Contains(entry.Needs, "mlx_compat")
	}
	return !entry.InTree || n.moduleUsers()[name] != "" || strings.Contains(entry.Path, "rdma") || strings.Contains(entry.Path, "infiniband") || consumerOf(name).module != ""
}

// judgeConsumer reports nothing of a module that fits, or that the node does not use.
func judgeConsumer(n *node, m *kmod.Module, fit fit) (check Check, matters bool) {
	name := kmod.Name(m.Path)
	user, loaded := n.moduleUsers()[name], n.loaded(name)
	running := n.Value("/sys/module/" + name + "/srcversion")
	// The kernel checked it, or the core that it was built for is still the one in memory.
	worksUntilReboot := loaded && !m.IsDummy() && (len(m.CRCs) > 0 || n.core().vendors != n.vendorDriverLoaded())
	switch {
	case user != "" && fit.fault == "" && running != "" && m.Info["srcversion"] != "" && running != m.Info["srcversion"]:
		return found(Warn, "The loaded %s is not %s, but an earlier build or MOFED's dummy.", name, m.Path).WithRemedy("Run %s, then reboot.", n.updateInitramfs()), true
	case fit.fault == "" && fit.unchecked == "" || user == "" && !loaded:
		return check, false
	case user == "" && (m.IsDummy() || worksUntilReboot) && n.loadedUnasked(name):
		return check, false
	case fit.fault == "":
		check = found(Unknown, "%s is in use, and %s.", m.Path, fit.unchecked)
	case worksUntilReboot:
		check = found(Warn, "%s is loaded, but will not load again after a reboot: %s %s.", name, m.Path, fit.fault)
	case user != "":
		check = found(Fail, "%s needs %s, but %s %s.", user, name, m.Path, fit.fault)
	case !m.IsDummy():
		check = found(Warn, "%s is loaded, and can crash the node: %s %s.", name, m.Path, fit.fault)
		return check.WithRemedy("If nothing uses it, `modprobe -r %s`, and blacklist it. Otherwise: %s", name, n.cureModule(name, m)), true
	default:
		check = found(Warn, "Something has loaded %s, but %s %s, which does nothing.", name, m.Path, fit.fault)
	}
	return check.WithRemedy("%s", n.cureModule(name, m)), true
}
