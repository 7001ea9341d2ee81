package agent

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/node/doctor"
)

// The two routes to GPU memory.
const (
	dmabuf  = "dma-buf"
	peermem = "peermem"
)

// tools are the paths of perftest's programs.
type tools struct{ bandwidth, latency string }

func (a *agent) survey(ctx context.Context, gpu bool) Reply {
	reply := a.readPorts()
	bandwidth, latency := a.find("ib_write_bw"), a.find("ib_write_lat")
	if len(bandwidth) == 0 || len(latency) == 0 {
		return Reply{Problem: "perftest is not installed: there is no ib_write_bw or no ib_write_lat", Remedy: "There, `apt install perftest` or `apt install mofed-perftest`."}
	}
	found := tools{bandwidth[0], latency[0]}
	if gpu {
		var help string
		if found.bandwidth, help = a.withCUDA(ctx, bandwidth); help == "" {
			return Reply{
				Problem: "its perftest was built without CUDA, or does not start without NVIDIA's driver",
				Remedy:  "Debian's has no CUDA. Build the vendor's source bundle with `mofedeb build --cuda`, then `apt install mofed-cuda` there.",
			}
		}
		if refusal := a.assignGPUs(reply.Ports, strings.Contains(help, "--use_cuda_dmabuf")); refusal.Problem != "" {
			return refusal
		}
	}
	if fields := strings.Fields(a.getenv("SSH_CONNECTION")); len(fields) == 4 {
		reply.Address = fields[2]
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tools, a.ports = found, reply.Ports
	return reply
}

func (a *agent) getenv(name string) string {
	for _, entry := range slices.Backward(a.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// find returns each program of that name. A remote shell has not opted in to the vendor's, so their directory is added.
func (a *agent) find(name string) []string {
	var files []string
	for _, dir := range append(filepath.SplitList(a.getenv("PATH")), a.Root+"/opt/mofed/bin", a.Root+"/usr/lib/mofed/bin") {
		if file, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			files = append(files, file)
		}
	}
	return files
}

// withCUDA returns the first program whose help mentions CUDA, and that help. Asking for help always exits 1.
func (a *agent) withCUDA(ctx context.Context, programs []string) (program, help string) {
	for _, program := range programs {
		ran := a.run(ctx, 10*time.Second, "", program, "--help")
		if help := ran.stdout + ran.stderr; strings.Contains(help, "--use_cuda") {
			return program, help
		}
	}
	return "", ""
}

func (a *agent) assignGPUs(ports []Port, perftestHasDMABuf bool) Reply {
	direct, err := doctor.FindGPUDirect(a.Root, a.Env)
	if err != nil {
		return Reply{Problem: err.Error()}
	}
	if direct.NoDMABuf == "" && !perftestHasDMABuf {
		direct.NoDMABuf = "its perftest lacks --use_cuda_dmabuf"
	}
	route := dmabuf
	switch {
	case len(direct.GPUs) == 0:
		return Reply{Problem: "it has no GPU under NVIDIA's driver", Remedy: "Load the driver there, or leave out --gpu."}
	case direct.NoDMABuf != "" && !direct.Peermem:
		return Reply{
			Problem: "its adapters cannot reach GPU memory: nvidia-peermem is not loaded, and dma-buf is ruled out (" + direct.NoDMABuf + ")",
			Remedy:  "`mofedeb doctor` there says how to get either.",
		}
	case direct.NoDMABuf != "":
		route = peermem
	}
	uses := map[string]int{}
	for i, p := range ports {
		if p.Active {
			ports[i].GPU, ports[i].Route = nearest(p.Device, direct.GPUs, uses), route
			uses[ports[i].GPU]++
		}
	}
	return Reply{}
}

// nearest prefers the GPU that shares most PCIe bridges with an adapter, then its NUMA node, then the least used.
func nearest(adapter doctor.Device, gpus []doctor.Device, uses map[string]int) string {
	rank := func(gpu doctor.Device) []int {
		a, b, shared, local := strings.Split(adapter.Dir, "/"), strings.Split(gpu.Dir, "/"), 0, 0
		for shared < min(len(a), len(b)) && a[shared] == b[shared] {
			shared++
		}
		if adapter.NUMA == gpu.NUMA {
			local = 1
		}
		return []int{shared, local, -uses[gpu.Address]}
	}
	return slices.MaxFunc(gpus, func(a, b doctor.Device) int { return slices.Compare(rank(a), rank(b)) }).Address
}
