package doctor

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"strings"

	"mofedeb/internal/node/doctor/ldso"
)

// checkCUDAMPI asks whether MPI can be handed a pointer to GPU memory. It is
// about the MPI of --program, or else the one on PATH.
func checkCUDAMPI(ctx context.Context, n *node) []Check {
	t := n.mpi()
	if n.program != nil && library(n.program.Process, mpiRole.main) != nil {
		t = n.program
	}
	if t == nil {
		if n.launcher() != "" && n.hasGPU() {
			return []Check{found(Unknown, "The library of %s was not found.", n.launcher()).WithRemedy("Name an MPI program with --program.")}
		}
		return nil
	}
	mpi := library(t.Process, mpiRole.main)
	if mpi == nil {
		return nil
	}
	content, err := n.Read(mpi.Path)
	if err != nil {
		return []Check{unreadable(err)}
	}
	var check Check
	if bytes.Contains(content, []byte("MV2_")) || bytes.Contains(content, []byte("MVAPICH")) {
		check = judgeMVAPICH(ctx, n, mpi, content)
	} else {
		check = judgeOpenMPI(ctx, n, t, mpi)
	}
	if !n.hasGPU() { // a login node: only what would break on a GPU node is of interest
		if check.Status != Fail && t != n.program {
			return nil
		}
		check = check.AtWorst(Warn)
	}
	return []Check{check}
}

// prefixOf returns the directory that holds a library's bin and include.
func prefixOf(library *ldso.Object) string {
	if i := strings.LastIndex(library.Real, "/lib/"); i > 0 {
		return library.Real[:i]
	}
	return path.Dir(path.Dir(library.Real))
}

func judgeMVAPICH(ctx context.Context, n *node, mpi *ldso.Object, content []byte) Check {
	const managed = "MV2_CUDA_ENABLE_MANAGED"
	name := "MVAPICH"
	if output, err := n.run(ctx, prefixOf(mpi)+"/bin/mpiname"); err == nil && strings.HasPrefix(output, name) {
		name, _, _ = strings.Cut(output, "\n")
	}
	name += " (" + mpi.Path + ")"
	switch {
	case !bytes.Contains(content, []byte(managed)) && !strings.Contains(name, "-GDR"):
		return found(Info, "The MPI is %s, not a GDR build: it does not know %s, and may crash on managed memory.", name, managed)
	case n.getenv("MV2_USE_CUDA") == "0":
		return found(Fail, "The MPI is %s, and MV2_USE_CUDA=0 makes it treat GPU pointers as host memory.", name).WithRemedy("`export MV2_USE_CUDA=1 %s=1`", managed)
	case n.getenv(managed) != "1":
		return found(Warn, "The MPI is %s, and %s is not set to 1, so it crashes on buffers from cudaMallocManaged.", name, managed).
			WithRemedy("`export MV2_USE_CUDA=1 %s=1`", managed)
	}
	return found(OK, "The MPI is %s, with %s=1.", name, managed)
}

func judgeOpenMPI(ctx context.Context, n *node, t *trace, mpi *ldso.Object) Check {
	aware, known := n.builtWithCUDA(ctx, mpi)
	ucx := library(t.Process, ucxRole.main)
	transports := n.ucxSetting("UCX_TLS")
	switch {
	case !known:
		return found(Unknown, "%s does not say whether it was built for CUDA.", mpi.Path)
	case !aware:
		return found(Info, "%s is not CUDA-aware: give it host buffers only.", mpi.Path)
	case ucx == nil:
		return found(OK, "%s is CUDA-aware, and does not use UCX.", mpi.Path)
	case !ucxAllows(transports.Value, "cuda", "cuda_copy"):
		return found(Fail, "%s is CUDA-aware, but %s leaves out cuda_copy, so UCX crashes on GPU pointers.", mpi.Path, transports).
			WithRemedy("Remove it from %s, or let it include cuda.", transports.Source)
	case n.ucxModule(t.Process, "libuct_cuda") == "":
		check := found(Fail, "%s is CUDA-aware, but the UCX it loads, %s, has no cuda_copy transport, so it crashes on GPU pointers.", mpi.Path, ucx.Path)
		if s, ok := t.shadow(n, ucx); ok {
			return check.WithRemedy("Take %s out of %s: it hides %s.", path.Dir(s.winner), s.variable, s.hidden)
		}
		return check.WithRemedy("Use a UCX built with CUDA: mofed-ucx-cuda, or one configured --with-cuda.")
	}
	// The module is there; only UCX can say whether it starts.
	if tool := prefixOf(ucx) + "/bin/ucx_info"; n.Live() && n.hasGPU() && n.executable(tool) {
		output, err := n.run(ctx, tool, "-d")
		if err != nil {
			return found(Unknown, "%s has a CUDA module, but %v.", ucx.Path, err)
		}
		if !strings.Contains(output, "Transport: cuda_copy") {
			return found(Fail, "%s is CUDA-aware, but `%s -d` lists no cuda_copy transport, so UCX crashes on GPU pointers.", mpi.Path, tool).
				WithRemedy("`UCX_MODULE_LOG_LEVEL=info UCX_LOG_LEVEL=debug %s -d` says why its CUDA module does not load.", tool)
		}
	}
	return found(OK, "%s is CUDA-aware, and so is its UCX, %s.", mpi.Path, ucx.Path)
}

// builtWithCUDA prefers Open MPI's files to ompi_info, which loads every plug-in.
func (n *node) builtWithCUDA(ctx context.Context, mpi *ldso.Object) (aware, known bool) {
	const header = "include/openmpi/mpiext/mpiext_cuda_c.h"
	prefix := prefixOf(mpi)
	text := cmp.Or(n.Value(prefix+"/"+header), n.Value(path.Dir(mpi.Real)+"/openmpi/"+header))
	if value := field(text, "#define MPIX_CUDA_AWARE_SUPPORT"); value == "0" || value == "1" {
		return value == "1", true
	}
	if n.mpiComponent(mpi, "mca_*cuda.so") != "" {
		return true, true
	}
	output, _ := n.run(ctx, prefix+"/bin/ompi_info", "--parsable", "--all")
	_, value, known := strings.Cut(output, "mpi_built_with_cuda_support:value:")
	return strings.HasPrefix(value, "true"), known
}
