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
	t := n.jobMPI()
	if t == nil {
		if n.launcher() != "" && n.hasGPU() {
			return []Check{found(Unknown, "The library of %s was not found.", n.launcher()).WithRemedy("Name an MPI program with --program.")}
		}
		return nil
	}
	mpi, err := n.readMPI(t)
	if err != nil {
		return []Check{unreadable(err)}
	}
	var check Check
	if bytes.Contains(mpi.content, []byte("MV2_")) || bytes.Contains(mpi.content, []byte("MVAPICH")) {
		check = judgeMVAPICH(ctx, n, mpi.Object, mpi.content)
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

const (
	useVendorsMPI = "For GPU memory in collectives too, `apt install mofed-cuda` (from `mofedeb build --cuda`), and compile and run with its Open MPI after `. /opt/mofed/env.sh`."
	takesMost     = "It takes GPU memory in point-to-point calls and collectives, except for non-blocking reductions such as MPI_Iallreduce."
	tryGPUTraffic = "`mofedeb bandwidth --gpu` shows whether GPU memory also crosses the fabric at full rate."
)

// judgeOpenMPI tells whether the MPI takes GPU memory in collectives too, only where it hands the pointer straight to UCX, or nowhere.
func judgeOpenMPI(ctx context.Context, n *node, t *trace, mpi openMPI) Check {
	aware, known := n.builtWithCUDA(ctx, mpi.Object)
	if !known {
		return found(Unknown, "%s does not say whether it was built for CUDA.", mpi.Path)
	}
	off := mpi.keptOffUCX()
	if aware && off != (obstacle{}) {
		return found(OK, "%s is CUDA-aware, and does not use UCX. %s", mpi.Path, takesMost).WithRemedy(tryGPUTraffic)
	}
	lack, err := n.ucxLacksCUDA(ctx, t, mpi.ucx)
	switch {
	case err != nil:
		return found(Unknown, "%s has a CUDA module, but %v.", mpi.ucx.Path, err)
	case aware && lack != (obstacle{}):
		return found(Fail, "%s is CUDA-aware, but %s, so it crashes on GPU pointers.", mpi.Path, lack.clause).WithRemedy("%s", lack.remedy)
	case aware:
		return found(OK, "%s is CUDA-aware, and so is its UCX, %s. %s", mpi.Path, mpi.ucx.Path, takesMost).WithRemedy(tryGPUTraffic)
	}
	if blocked := cmp.Or(lack, off); blocked != (obstacle{}) {
		return found(Info, "%s takes no GPU memory: it is not CUDA-aware, and %s. Give it host buffers only.", mpi.Path, blocked.clause).WithRemedy("%s", blocked.remedy)
	}
	return found(Info, "%s takes GPU memory only in contiguous point-to-point calls, which it hands to %s. It is not CUDA-aware itself, so MPI_Allreduce and vector datatypes crash.",
		mpi.Path, mpi.ucx.Path).WithRemedy(useVendorsMPI)
}

// ucxLacksCUDA says why a process's UCX, which may be nil, cannot reach GPU memory.
func (n *node) ucxLacksCUDA(ctx context.Context, t *trace, ucx *ldso.Object) (obstacle, error) {
	if ucx == nil {
		return obstacle{"it loads no UCX", useVendorsMPI}, nil
	}
	if transports := n.ucxSetting("UCX_TLS"); !ucxAllows(transports.Value, "cuda", "cuda_copy") {
		return obstacle{transports.String() + " leaves out cuda_copy", "Remove it from " + transports.Source + ", or let it include cuda."}, nil
	}
	if n.ucxModule(t.Process, "libuct_cuda") == "" {
		return obstacle{"the UCX it loads, " + ucx.Path + ", has no cuda_copy transport", n.cudaUCXRemedy(t, ucx)}, nil
	}
	// The module is there; only UCX can say whether it starts.
	if tool := prefixOf(ucx) + "/bin/ucx_info"; n.Live() && n.hasGPU() && n.executable(tool) {
		if output, err := n.run(ctx, tool, "-d"); err != nil || !strings.Contains(output, "Transport: cuda_copy") {
			return obstacle{"`" + tool + " -d` lists no cuda_copy transport",
				"`UCX_MODULE_LOG_LEVEL=info UCX_LOG_LEVEL=debug " + tool + " -d` says why its CUDA module does not load."}, err
		}
	}
	return obstacle{}, nil
}

func (n *node) cudaUCXRemedy(t *trace, ucx *ldso.Object) string {
	for _, prefix := range []string{"/opt/mofed", "/usr/lib/mofed"} {
		if n.origin(ucx.Real).kind == originSystem && n.Exists(prefix+"/lib/ucx/libuct_cuda.so.0") {
			return "Run `. " + prefix + "/env-libs.sh` in the job, for the vendor's UCX."
		}
	}
	if s, ok := t.shadow(n, ucx); ok && n.origin(ucx.Real).kind != originOurs {
		return "Take " + path.Dir(s.winner) + " out of " + s.variable + ": it hides " + s.hidden + "."
	}
	return "Use a UCX built with CUDA: mofed-ucx-cuda, or one configured --with-cuda. If your repository lacks it, build the source bundle with `mofedeb build --cuda`."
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
