package doctor

import (
	"os/exec"
	"path"
	"strings"
	"testing"
)

// versioned makes a library whose symbol f has the last of the versions.
func (m *machine) versioned(name string, versions ...string) {
	dir, last := m.t.TempDir(), len(versions)-1
	command(m.t, ".data\n.globl f\nf: .quad 0\n", "as", "-o", dir+"/f.o")
	script := strings.Join(append(versions[:last:last], ""), " {};") + versions[last] + " { global: f; };"
	command(m.t, script, "ld", "-shared", "-soname", path.Base(name), "--version-script", "/dev/stdin", "-o", m.host(name), dir+"/f.o")
}

// linked makes a library that takes f from another.
func (m *machine) linked(name, library string) {
	object := m.t.TempDir() + "/user.o"
	command(m.t, ".data\n.quad f\n", "as", "-o", object)
	command(m.t, "", "ld", "-shared", "-o", m.host(name), object, m.host(library))
}

func TestAProgramThatNeedsANewerLibrary(t *testing.T) {
	for versions, refused := range map[string]bool{"FABRIC_1.1": true, "FABRIC_1.11 FABRIC_1.12": false} {
		m := gpuNode(t)
		m.versioned(systemLib+"/libfabric.so.1", "FABRIC_1.1", "FABRIC_1.11")
		m.linked("/usr/bin/solver", systemLib+"/libfabric.so.1")
		m.versioned("/sw/lib/libfabric.so.1", strings.Fields(versions)...)
		m.setenv("LD_LIBRARY_PATH=/sw/lib")
		ldd := exec.Command("ldd", m.host("/usr/bin/solver"))
		ldd.Env = []string{"PATH=/usr/bin:/bin", "LD_LIBRARY_PATH=" + m.root + "/sw/lib"}
		if output, _ := ldd.CombinedOutput(); strings.Contains(string(output), "FABRIC_1.11' not found") != refused {
			t.Fatalf("with %s the loader says: %s", versions, output)
		}
		if report := m.examine(Options{Program: "/usr/bin/solver"}); refused {
			expect(t, report, "fail shadowing: version FABRIC_1.11|Take /sw/lib out of LD_LIBRARY_PATH")
		} else {
			expect(t, report)
		}
	}
}

func TestLibrariesThatNeedANewerLibc(t *testing.T) {
	const libc = systemLib + "/libc.so.6"
	builtOn := func(name, has string) func(*machine) {
		return func(m *machine) {
			m.versioned(libc, "GLIBC_2.32")
			m.linked(name, libc)
			m.versioned(libc, has)
		}
	}
	const provider = systemLib + "/libibverbs/libmlx5-rdmav34.so"
	testVerdicts(t, gpuNode, []verdict{
		{"a provider", builtOn(provider, "GLIBC_2.31"), want("fail verbs: mlx5 provider cannot load|GLIBC_2.32|newer libc")},
		{"a provider that fits", builtOn(provider, "GLIBC_2.32"), want("ok verbs: mlx5 provider")},
		{"NCCL's plugin", all(builtOn(systemLib+"/libnccl-net-ucx.so", "GLIBC_2.31"), env("NCCL_NET_PLUGIN=ucx")), want("warn nccl: GLIBC_2.32")},
		{"UCX's InfiniBand module", all(func(m *machine) { m.ucx(systemLib, false) }, builtOn(systemLib+"/ucx/libuct_ib.so.0", "GLIBC_2.31")), want("warn shadowing: libuct_ib.so.0 needs")},
		{"the MPI on PATH", all((*machine).cudaAwareMPI, builtOn(vendorMPI+"/lib/libmpi.so.40", "GLIBC_2.31")), want("fail shadowing: libmpi.so.40 needs version GLIBC_2.32")},
	})
}
