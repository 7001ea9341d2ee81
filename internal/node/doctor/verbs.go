package doctor

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/ldso"
)

// defaultVerbs is the libibverbs that NCCL gets in a program with no search path of its own.
func (n *node) defaultVerbs() (*ldso.Process, *ldso.Object) {
	process := n.loader.Bare()
	return process, n.openVerbs(process)
}

// openVerbs tries the names in NCCL's order: the unversioned one first.
func (n *node) openVerbs(process *ldso.Process) *ldso.Object {
	caller := cmp.Or(library(process, ncclName), process.Program())
	for _, name := range []string{n.getenv("NCCL_IBVERBS_LIB"), "libibverbs.so", "libibverbs.so.1"} {
		if name == "" {
			continue
		}
		if verbs := process.Open(name, caller); verbs != nil {
			return verbs
		}
	}
	return nil
}

// verbsLayout is where one build of libibverbs looks for providers.
type verbsLayout struct {
	configDir, providerDir, suffix string
}

// readVerbsLayout takes the paths from the library itself, since repacking and conda patch them.
func (n *node) readVerbsLayout(library *ldso.Object) verbsLayout {
	layout := verbsLayout{configDir: "/etc/libibverbs.d"}
	data, _ := n.Read(library.Path)
	for text := range bytes.SplitSeq(data, []byte{0}) {
		absolute := bytes.HasPrefix(text, []byte("/"))
		if dir, suffix, ok := bytes.Cut(text, []byte("lib%s-rdmav")); ok {
			layout.suffix = "-rdmav" + string(suffix)
			if absolute {
				layout.providerDir = path.Clean(string(dir))
			}
		} else if absolute && bytes.Contains(text, []byte("/etc/")) && bytes.Contains(text, []byte("verbs")) {
			layout.configDir = path.Clean(string(text))
		}
	}
	return layout
}

// openProvider loads the provider of one driver as libibverbs would, or returns nil.
func (n *node) openProvider(process *ldso.Process, library *ldso.Object, layout verbsLayout, driver string) *ldso.Object {
	names := strings.FieldsFunc(cmp.Or(n.getenv("RDMAV_DRIVERS"), n.getenv("IBV_DRIVERS")), func(r rune) bool { return r == ':' || r == ';' })
	for _, file := range n.Glob(layout.configDir, "*") {
		for _, line := range uncommented(n.Value(file)) {
			if words := strings.Fields(line); len(words) > 1 && words[0] == "driver" {
				names = append(names, words[1])
			}
		}
	}
	for _, name := range names {
		var files []string
		if path.IsAbs(name) && path.Base(name) == "lib"+driver {
			files = []string{name + layout.suffix}
		} else if name == driver {
			files = []string{path.Join(layout.providerDir, "lib"+name+layout.suffix), "lib" + name + layout.suffix}
		}
		for _, file := range files {
			if provider := process.Open(file, library); provider != nil {
				return provider
			}
		}
	}
	return nil
}

// neededProviders returns the providers that the node's devices need.
func (n *node) neededProviders() []string {
	byDriver := map[string]string{"efa": "efa", "ice": "irdma", "i40e": "irdma", "bnxt_en": "bnxt_re", "hfi1": "hfi1verbs", "ib_qib": "ipathverbs", "ib_mthca": "mthca", "qede": "qedr", "cxgb4": "cxgb4"}
	var names []string
	for _, adapter := range n.hostAdapters() {
		names = append(names, adapter.family())
	}
	for _, device := range n.devices {
		dir := "/sys/class/infiniband/" + device.name
		switch {
		case !slices.ContainsFunc(device.ports, port.active): // an Ethernet card that merely could do RDMA
		case device.pci.isAdapter():
			names = append(names, device.pci.family())
		case byDriver[device.pci.driver] != "":
			names = append(names, byDriver[device.pci.driver])
		case n.Value(dir+"/node_desc") == "rxe":
			names = append(names, "rxe")
		case strings.HasPrefix(n.Value(dir+"/node_desc"), "Software iWARP"):
			names = append(names, "siw")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func checkVerbs(_ context.Context, n *node) []Check {
	if !n.hasVerbsDevice() {
		return nil
	}
	process, library := n.defaultVerbs()
	if library == nil {
		for _, prefix := range []string{"/opt/mofed", "/usr/lib/mofed"} {
			if n.Exists(prefix + "/lib/libibverbs.so.1") {
				return []Check{found(Warn, "Only the vendor's programs find libibverbs, in %s/lib. NCCL would fall back to sockets.", prefix).
					WithRemedy("Run `. %s/env-libs.sh` in the job, or `apt install ibverbs-providers`.", prefix)}
			}
		}
		return []Check{found(Fail, "No libibverbs can be loaded, so NCCL and MPI fall back to sockets.").WithRemedy("%s", n.aptInstall("ibverbs-providers"))}
	}
	checks := slices.Concat(judgeProviders(n, process, library, n.neededProviders()), missingLibraries(process, Fail))
	bare := n.loader.Bare()
	if versioned := bare.Open("libibverbs.so.1", bare.Program()); versioned != nil && versioned.Real != library.Real && library.Name == "libibverbs.so" {
		checks = append(checks, found(Warn, "NCCL opens libibverbs.so first and gets %s, while other programs get %s.", library.Path, versioned.Path).
			WithRemedy("Run `ln -s libibverbs.so.1 %s/libibverbs.so`.", path.Dir(versioned.Path)))
	}
	return checks
}

func judgeProviders(n *node, process *ldso.Process, library *ldso.Object, drivers []string) []Check {
	layout := n.readVerbsLayout(library)
	if layout.suffix == "" || len(drivers) == 0 {
		return []Check{found(Info, "libibverbs is %s; which provider it needs is not known.", library.Path)}
	}
	from := n.origin(library.Real)
	remedy := "Take " + path.Dir(library.Path) + " out of the library path, or install matching providers there."
	switch from.kind {
	case originSystem:
		remedy = "`apt install --reinstall ibverbs-providers`"
	case originOurs:
		remedy = n.aptInstall("mofed-ibverbs-providers")
	}
	var checks []Check
	for _, driver := range drivers {
		before := len(process.Missing)
		provider := n.openProvider(process, library, layout, driver)
		unmet := slices.Clone(process.Missing[before:])
		process.Missing = process.Missing[:before] // a provider that fails does not stop the program
		switch {
		case len(unmet) > 0:
			check := judgeMissing(unmet[0], Fail)
			check.Finding = "The " + driver + " provider cannot load, so libibverbs does not see its adapter: " + check.Finding
			checks = append(checks, check)
		case provider == nil && from.kind == originOurs && driver != "mlx5":
			checks = append(checks, found(Fail, "The vendor's %s has no %s provider, so it does not see this node's adapter. MOFED is not the cure here.", library.Path, driver).
				WithRemedy("Use Debian's libibverbs and programs: do not source env.sh or env-libs.sh."))
		case provider == nil:
			checks = append(checks, found(Fail, "%s finds no %s provider: it needs \"driver %[2]s\" in %s, and lib%[2]s%[4]s.", library.Path, driver, layout.configDir, layout.suffix).WithRemedy("%s", remedy))
		case n.origin(provider.Real) != from:
			checks = append(checks, found(Warn, "%s mixes two stacks: its libibverbs loads the %s provider of %s, %s. They share private structures, and an equal suffix proves nothing.",
				path.Dir(library.Path), driver, n.origin(provider.Real), provider.Path).WithRemedy("%s", remedy))
		default:
			checks = append(checks, found(OK, "%s provider: %s", driver, provider.Path))
		}
	}
	return checks
}

func missingLibraries(process *ldso.Process, status Status) []Check {
	var checks []Check
	for _, missing := range process.Missing {
		checks = append(checks, judgeMissing(missing, status))
	}
	return checks
}

func judgeMissing(m ldso.Missing, status Status) Check {
	if m.Found == nil {
		return found(status, "%s needs %s, which the loader does not find.", m.NeededBy.Path, m.Name).
			WithRemedy("Install the package that has it (`apt-file search %s`), or load the environment it was built in.", m.Name)
	}
	check := found(status, "%s needs version %s of %s, which %s lacks, so the loader refuses it.", m.NeededBy.Path, strings.Join(m.Versions, ", "), m.Name, m.Found.Path)
	switch {
	case m.Found.Route == ldso.LibraryPath:
		return check.WithRemedy("Take %s out of LD_LIBRARY_PATH, or put the directory of a newer %s before it.", path.Dir(m.Found.Path), m.Name)
	case m.Found.Route == ldso.Preload:
		return check.WithRemedy("Take %s out of LD_PRELOAD.", m.Found.Path)
	case strings.HasPrefix(m.Versions[0], "GLIBC_"):
		return check.WithRemedy("It was built for a newer libc. Use a build for this system, or a newer system or image; do not copy it in from a container's host.")
	}
	return check.WithRemedy("Use the %s that it was built with, or build it again against this one.", m.Name)
}
