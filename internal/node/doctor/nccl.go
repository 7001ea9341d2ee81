package doctor

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
)

func pluginRemedy(fabric string) string {
	return "MOFED is not the cure on " + fabric + ". Install the aws-ofi-nccl plugin, built for the host's libfabric, and put libnccl-net.so in LD_LIBRARY_PATH."
}

// checkNCCLPlugin skips InfiniBand and RoCE unless a plugin is requested, because NCCL needs none for them.
func checkNCCLPlugin(_ context.Context, n *node) []Check {
	fabric, choice := n.pluginFabric(), n.ncclSettings()["NCCL_NET_PLUGIN"]
	if !n.hasGPU() || fabric == "" && (choice.Value == "" || strings.EqualFold(choice.Value, "none")) {
		return nil
	}
	names := []string{"libnccl-net.so"}
	if choice.Value != "" {
		names = nil
		for name := range strings.SplitSeq(choice.Value, ",") {
			names = append(names, name, "libnccl-net-"+name+".so")
		}
	}
	process := n.loader.Bare()
	for _, name := range names {
		if plugin := process.Open(name, process.Program()); plugin != nil && len(process.Missing) > 0 {
			return missingLibraries(process, Warn)
		} else if plugin != nil {
			return []Check{found(OK, "The plugin for %s is %s.", cmp.Or(fabric, "NCCL's network"), plugin.Path)}
		}
	}
	if fabric == "" {
		return []Check{found(Warn, "%s names a plugin that the loader does not find, so NCCL goes without it.", choice).WithRemedy("Put its directory in LD_LIBRARY_PATH, or remove the setting.")}
	}
	return []Check{found(Warn, "NCCL needs a plugin for %s, and the loader finds no %s, so it falls back to sockets.", fabric, names[len(names)-1]).WithRemedy("%s", pluginRemedy(fabric))}
}

var sharedMemoryMount = regexp.MustCompile(`(?m)^\S+ /dev/shm tmpfs (?:\S*,size=(\d+)k)?`)

const enoughSharedMemory = 1 << 30

// sharedMemorySize is 0 if the mount has no size, and so may take half of the memory.
func (n *node) sharedMemorySize() (uint64, error) {
	mounts, err := n.Text("/proc/mounts")
	var kib uint64
	for _, mount := range sharedMemoryMount.FindAllStringSubmatch(mounts, -1) { // the last is the visible one
		kib, _ = strconv.ParseUint(mount[1], 10, 54)
	}
	return kib << 10, err
}

func checkSharedMemory(_ context.Context, n *node) []Check {
	if !n.inContainer() || !n.hasFabric() || !n.hasGPU() {
		return nil
	}
	if bytes, err := n.sharedMemorySize(); err != nil {
		return []Check{unreadable(err)}
	} else if bytes > 0 && bytes < enoughSharedMemory {
		return []Check{found(Warn, "/dev/shm has %s, too little for NCCL's buffers.", size(bytes)).WithRemedy("Start the container with `--shm-size 1g` or `--ipc host`.")}
	}
	return nil
}
