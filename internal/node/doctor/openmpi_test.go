package doctor

import "testing"

const debiansComponents = systemLib + "/openmpi/lib/openmpi3/"

// debiansMPI is Open MPI 4 as Debian 12 configures it.
func (m *machine) debiansMPI() {
	m.ucx(systemLib, false)
	m.write("/usr/bin/mpirun", "")
	m.library(systemLib+"/libmpi.so.40", "")
	m.library(debiansComponents+"mca_pml_ucx.so", "", "--add-needed", "libucp.so.0")
	for _, component := range []string{"pml_ob1", "mtl_ofi", "btl_ofi", "btl_openib"} {
		m.write(debiansComponents+"mca_"+component+".so", "")
	}
	m.write(debiansMCAFile, "# pml = ucx\nmtl = ^ofi\nbtl = ^uct,openib,ofi\npml = ^ucx\nosc = ^ucx,pt2pt")
	m.helpers["ompi_info"] = "mca:mpi:base:param:mpi_built_with_cuda_support:value:false\n"
	m.setenv("PATH=/usr/bin")
}

func TestAnOpenMPIThatUsesTCP(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := adapterNode(t)
		m.debiansMPI()
		return m
	}
	testVerdicts(t, node, []verdict{
		{"as Debian ships it", func(*machine) {}, want("warn ucx: uses TCP|pml=^ucx (" + debiansMCAFile + ")|--mca pml ucx|sed -i")},
		{"switched on", func(m *machine) { m.setenv("OMPI_MCA_pml=ucx") }, want("ok ucx")},
		{"emptied", func(m *machine) { m.setenv("OMPI_MCA_pml=") }, want("ok ucx")},
		{"the line is deleted", func(m *machine) { m.write(debiansMCAFile, "mtl = ^ofi") }, want("ok ucx")},
		{"the user's file", func(m *machine) { m.write("/home/ada/.openmpi/mca-params.conf", "pml=ob1\r\n pml = ob1, ucx\r\n") }, want("ok ucx")},
		{"the user's choice", func(m *machine) { m.setenv("OMPI_MCA_pml=ob1") }, want("warn ucx: OMPI_MCA_pml=ob1|!sed")},
		{"libfabric is allowed", func(m *machine) { m.setenv("OMPI_MCA_mtl=ofi") }, want("unknown ucx: mtl_ofi")},
		{"built without UCX", func(m *machine) { m.remove(debiansComponents + "mca_pml_ucx.so") }, want("warn ucx: built without UCX")},
		{"Open MPI 5", func(m *machine) {
			m.remove(systemLib + "/openmpi")
			m.library(systemLib+"/libmpi.so.40", "mca_pml_ob1_component\x00mca_pml_ucx_component", "--add-needed", "libucp.so.0")
		}, want("warn ucx: pml=^ucx")},
	})
}

func TestHowMuchGPUMemoryAnMPITakes(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := gpuNode(t)
		m.debiansMPI()
		m.setenv("OMPI_MCA_pml=ucx")
		return m
	}
	optedIn := func(m *machine) { m.ucx("/opt/mofed/lib", true); m.setenv("LD_LIBRARY_PATH=/opt/mofed/lib") }
	testVerdicts(t, node, []verdict{
		{"no UCX with CUDA", func(*machine) {}, want("info cuda-mpi: takes no GPU memory|build --cuda")},
		{"not opted in", func(m *machine) { m.ucx("/opt/mofed/lib", true) }, want("info cuda-mpi: takes no GPU memory|. /opt/mofed/env-libs.sh")},
		{"opted in", optedIn, want("info cuda-mpi: only in contiguous point-to-point|mofed-cuda")},
		{"UCX is switched off", func(m *machine) { optedIn(m); m.setenv("OMPI_MCA_pml=ob1") }, want("info cuda-mpi: takes no GPU memory|pml=ob1", "warn ucx")},
		{"UCX_TLS", func(m *machine) { optedIn(m); m.setenv("UCX_TLS=rc,sm") }, want("info cuda-mpi: takes no GPU memory|UCX_TLS")},
		{"the vendor's", (*machine).cudaAwareMPI, want("ok cuda-mpi: and collectives|MPI_Iallreduce|bandwidth --gpu")},
	})
}
