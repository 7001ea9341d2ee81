// Package doctor says why a node's RDMA is slow or broken, and what to do.
// It only reads. Each check is a function from a node to its findings.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"mofedeb/internal/finding"
	"mofedeb/internal/node/doctor/nccl"
)

// Options says what to examine.
type Options struct {
	Root    string    // the tree to read; "" is the running system
	Env     []string  // the environment in which jobs run, as from os.Environ
	Program string    // also say what this program would load
	NCCLLog io.Reader // also say how this job used the network
	Expect  *Report   // also fail on what that sound node has, and this one lacks
}

type examiner struct {
	id          string
	run         func(context.Context, *node) []Check
	alwaysShown bool
}

func examiners() []examiner {
	return []examiner{
		{id: "adapter", run: checkAdapters},
		{id: "link", run: checkLinks},
		{id: "link", run: checkSubnets},
		{id: "kernel-log", run: checkKernelLog},
		{id: "subnet-manager", run: checkSubnetManager},
		{id: "subnet-manager", run: checkFabricManager},
		{id: "ndr", run: checkNDR},
		{id: "devices", run: checkDevices},
		{id: "devices", run: checkSharedNodes},
		{id: "stack", run: checkStack},
		{id: "storage-modules", run: checkStorageModules},
		{id: "dkms", run: checkDKMS},
		{id: "secure-boot", run: checkSecureBoot},
		{id: "peermem", run: checkPeermem},
		{id: "gpu-modules", run: checkGPUModules},
		{id: "verbs", run: checkVerbs},
		{id: "shadowing", run: checkShadowing},
		{id: "cuda-mpi", run: checkCUDAMPI},
		{id: "ucx", run: checkUCX},
		{id: "nccl", run: checkNCCLSettings},
		{id: "nccl", run: checkNCCLPlugin},
		{id: "nccl", run: checkSharedMemory},
		{id: "memlock", run: checkMemlock},
		{id: "pcie", run: checkBusBandwidth},
		{id: "pcie", run: checkACS},
		{id: "pcie", run: checkIOMMU},
		{id: "packages", run: checkPackages},
		{id: "packages", run: checkRepositoryKeys},
		{id: "ipoib", run: checkIPoIB},
		{id: "ipoib", run: checkMulticastGroup},
	}
}

// Examine runs every check that applies to the node. An error means that an
// option was unusable: whatever is wrong with the node is in the report.
func Examine(ctx context.Context, options Options) (Report, error) {
	n, err := newNode(options.Root, options.Env)
	if err != nil {
		return Report{}, err
	}
	return n.examine(ctx, options)
}

func (n *node) examine(ctx context.Context, options Options) (Report, error) {
	var all []examiner
	if options.Program != "" {
		program, err := n.traceProgram(options.Program)
		if err != nil {
			return Report{}, fmt.Errorf("--program: %w", err)
		}
		all = append(all, examiner{"shadowing", program.check, true})
		n.program = program
	}
	if options.NCCLLog != nil {
		log, err := nccl.ReadLog(options.NCCLLog)
		if err != nil {
			return Report{}, fmt.Errorf("--nccl-log: %w", err)
		}
		n.hasLog = true
		all = append(all, examiner{"nccl", func(_ context.Context, n *node) []Check { return judgeNCCLLog(n, log) }, true})
	}
	if options.Expect != nil {
		want, err := expectedDevices(*options.Expect)
		if err != nil {
			return Report{}, fmt.Errorf("--expect: %w", err)
		}
		all = append(all, examiner{"expect", want.check, true})
	}
	all = append(all, examiners()...)

	// Side by side, so that slow helper programs do not add up.
	results := make([][]Check, len(all))
	var running sync.WaitGroup
	for i, e := range all {
		running.Go(func() {
			for _, check := range e.run(ctx, n) {
				check.ID, check.AlwaysShown = e.id, check.AlwaysShown || e.alwaysShown
				results[i] = append(results[i], check)
			}
		})
	}
	running.Wait()

	var checks []Check
	for _, check := range slices.Concat(results...) {
		repeated := slices.ContainsFunc(checks, func(c Check) bool { return c.ID == check.ID && c.Finding == check.Finding })
		if !repeated {
			checks = append(checks, check)
		}
	}
	slices.SortStableFunc(checks, finding.WorstFirst)
	return Report{checks, n.facts()}, ctx.Err()
}
