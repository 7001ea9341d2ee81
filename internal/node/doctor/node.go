package doctor

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"mofedeb/internal/debian/system"
	"mofedeb/internal/node/doctor/klog"
	"mofedeb/internal/node/doctor/kmod"
	"mofedeb/internal/node/doctor/ldso"
	"mofedeb/internal/node/doctor/nccl"
	"mofedeb/internal/node/doctor/rootfs"
	"mofedeb/internal/node/vendorstack"
)

// A node is the machine under examination, with the facts that several checks share.
type node struct {
	rootfs.Tree
	hardware
	env     []string
	now     time.Time
	kernel  string // the running release; "" if unknown
	loader  *ldso.Loader
	run     runner
	program *trace // of --program, if given
	hasLog  bool   // --nccl-log was given

	ncclSettings    func() nccl.Settings
	gidTables       func() map[string][]gid // by the port's directory
	gpuRoute        func() route
	modules         func() *kmod.Index
	core            func() core
	headersIdentity func() string
	moduleUsers     func() map[string]string // the file that asks for each
	modprobeRules   func() map[string]string
	kernelSymbols   func() (string, error)
	kernelLog       func() []klog.Line
	loggedFaults    func() []loggedFault
	packages        func() (system.Status, error)
	vendorPackages  func() *vendorstack.Stack
	processes       func() map[string][]string // directories in /proc, by command name
	mpi             func() *trace              // of the first mpirun on PATH; nil if there is none
}

func newNode(root string, env []string) (*node, error) {
	n := &node{Tree: "/", env: env, now: time.Now(), run: runNothing}
	if root != "" {
		dir, err := filepath.Abs(root)
		if err != nil {
			return nil, err
		}
		if _, err := os.ReadDir(dir); err != nil {
			return nil, fmt.Errorf("--root must be a directory that holds a node's files: %w", err)
		}
		n.Tree = rootfs.Tree(dir)
	}
	workDir := "/"
	if n.Live() {
		n.run = helpers{env, helperTimeLimit}.run
		workDir, _ = os.Getwd()
	}
	n.hardware = readHardware(n.Tree)
	n.kernel = n.Value("/proc/sys/kernel/osrelease")
	if fields := strings.Fields(n.Value("/proc/version")); n.kernel == "" && len(fields) > 2 {
		n.kernel = fields[2]
	}
	n.loader = ldso.New(n.Tree, ldso.Environment{LibraryPath: n.getenv("LD_LIBRARY_PATH"), Preload: n.getenv("LD_PRELOAD"), WorkDir: workDir})
	n.modules = sync.OnceValue(func() *kmod.Index { return kmod.ReadIndex(n.Tree, n.kernel) })
	n.core = sync.OnceValue(n.findCore)
	n.headersIdentity = sync.OnceValue(n.readHeadersIdentity)
	n.moduleUsers = sync.OnceValue(n.readModuleUsers)
	n.modprobeRules = sync.OnceValue(n.readModprobeRules)
	n.kernelSymbols = sync.OnceValues(func() (string, error) {
		data, err := n.Read("/proc/kallsyms")
		if err == nil && len(data) == 0 {
			err = errors.New("/proc/kallsyms is empty")
		}
		return string(data), err
	})
	n.kernelLog = sync.OnceValue(n.readKernelLog)
	n.loggedFaults = sync.OnceValue(n.readLoggedFaults)
	n.packages = sync.OnceValues(n.readPackages)
	n.vendorPackages = sync.OnceValue(func() *vendorstack.Stack {
		status, _ := n.packages()
		return vendorstack.Find(status.Installed(), nil, nil)
	})
	n.ncclSettings = sync.OnceValue(n.readNCCLSettings)
	n.gidTables = sync.OnceValue(n.readGIDTables)
	n.gpuRoute = sync.OnceValue(n.findGPURoute)
	n.processes = sync.OnceValue(n.readProcesses)
	n.mpi = sync.OnceValue(n.traceDefaultMPI)
	return n, nil
}

func (n *node) getenv(name string) string {
	for _, entry := range slices.Backward(n.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// onPath returns every distinct program of that name along PATH, in order.
func (n *node) onPath(name string) []string {
	var files, seen []string
	for _, dir := range filepath.SplitList(n.getenv("PATH")) {
		file := path.Join(dir, name)
		resolved, _ := n.Real(file)
		if path.IsAbs(dir) && n.executable(file) && !slices.Contains(seen, resolved) {
			files, seen = append(files, file), append(seen, resolved)
		}
	}
	return files
}

func (n *node) executable(file string) bool {
	info, err := n.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func (n *node) readProcesses() map[string][]string {
	dirs := map[string][]string{}
	for _, comm := range n.Glob("/proc", "[0-9]*/comm") {
		name := n.Value(comm)
		dirs[name] = append(dirs[name], path.Dir(comm))
	}
	return dirs
}

func (n *node) installed(name string) bool {
	status, _ := n.packages()
	_, found := status.Find(name)
	return found
}

func (n *node) loaded(module string) bool { return n.Exists("/sys/module/" + module) }

// The vendor's driver is known by its compatibility module.
func (n *node) vendorDriverLoaded() bool    { return n.loaded("mlx_compat") }
func (n *node) vendorDriverInstalled() bool { return n.modules().Has("mlx_compat") }

func (n *node) inContainer() bool {
	markers := []string{"/.dockerenv", "/run/.containerenv", "/run/systemd/container", "/.singularity.d"}
	return slices.ContainsFunc(markers, n.Exists) || n.getenv("container") != "" || n.getenv("KUBERNETES_SERVICE_HOST") != ""
}

func (n *node) inVirtualMachine() bool {
	return n.Exists("/sys/hypervisor/type") || slices.Contains(strings.Fields(n.Value("/proc/cpuinfo")), "hypervisor")
}

// field returns what follows label on the first line of text that begins with it.
func field(text, label string) string {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, label); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// uncommented returns the lines of a configuration file without # comments.
func uncommented(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
