package doctor

import (
	"strings"
	"testing"
)

// Five situations that users have reported, each with a healthy twin.

func TestConnectX7UnderTheVendorsPackages(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := newMachine(t)
		m.rdma(m.pci("0000:3b:00.0", "0x15b3", "0x1021", "0x020700", "mlx5_core"), "mlx5_0", ndrRate)
		m.write(port0+"/lid", "0x1")
		m.gpu()
		m.vendorDriver()
		m.pkg("opensm", "3.3.23-2+b1")
		return m
	}
	t.Run("sick", func(t *testing.T) {
		m := node(t)
		m.pkg("ucx", "1.17.0-1.2404066")
		m.pkg("ibverbs-providers", "2404mlnx51-1.2404066")
		m.pkg("openmpi-bin", "4.1.4-3+b1", "deinstall ok config-files")
		m.write("/var/log/dpkg.log", "2024-06-29 10:00:01 remove python3-torch:amd64 1.13.1+dfsg-4 <none>\n2024-06-29 10:00:02 remove nano:amd64 7.2-1 <none>")
		m.peermem(nil)
		m.process("812", "/usr/sbin/opensm")
		report := m.examine(Options{})
		expect(t, report,
			"fail packages: ibverbs-providers, ucx|openmpi-bin, python3-torch were removed|mofedeb migrate",
			"fail peermem: nvidia-current-peermem.ko.xz is a stub|mofed-peermem sync",
			"fail ndr: 3.3.23-2+b1|mofed-opensm.service")
		if !report.Failed() || report.Checks[2].Status != Fail || report.Checks[3].Status == Fail {
			t.Error("want exactly three failures, and those first")
		}
	})
	t.Run("healthy", func(t *testing.T) {
		m := node(t)
		m.pkg("mofed-ucx", "1.17.0-1.2404066+mofedeb1~deb12")
		m.pkg("mofed-opensm", "5.19.0.MLNX20240421.b7c161a9-0.1.2404066+mofedeb1~deb12")
		m.peermem(map[string]uint32{peerSymbol: 0x1234abcd})
		m.write("/sys/module/nvidia_peermem/version", "535.309.01")
		m.process("812", "/opt/mofed/sbin/opensm")
		expect(t, m.examine(Options{}), "ok packages", "ok peermem: 535.309.01", "ok ndr: mofed-opensm", "ok stack: MOFED 24.04", "ok dkms")
	})
}

func TestConnectX3WithSlowIPoIB(t *testing.T) {
	node := func(t *testing.T, mode, mtu string) *machine {
		m := newMachine(t)
		card := m.pci("0000:01:00.0", "0x15b3", "0x1003", "0x028000", "mlx4_core")
		m.write(card+"/current_link_speed", "8.0 GT/s PCIe")
		m.write(card+"/current_link_width", "8")
		m.rdma(card, "ibp1s0", "56 Gb/sec (4X FDR)")
		m.write("/sys/class/infiniband/ibp1s0/ports/1/lid", "0x1")
		m.down("/sys/class/infiniband/ibp1s0/ports/2")
		m.ipoib(card, mode, mtu)
		return m
	}
	always := []string{"ok link: 56 Gb/sec", "info link: spare", "info ipoib: 10 Gb/s|only multicast", "ok adapter: Stay on it|MOFED is not the cure", "ok pcie"}
	t.Run("sick", func(t *testing.T) {
		expect(t, node(t, "datagram", "2044").examine(Options{}), append(always, "warn ipoib: 2044|connected|65520|MOFED is not the cure")...)
	})
	t.Run("healthy", func(t *testing.T) {
		expect(t, node(t, "connected", "65520").examine(Options{}), append(always, "ok ipoib: 65520")...)
	})
}

// jobLog repeats messages for two hosts, behind a launcher's prefix.
func jobLog(messages ...string) *strings.Reader {
	var log strings.Builder
	for _, host := range []string{"gpu-a", "gpu-b"} {
		for _, message := range messages {
			if !strings.Contains(message, "NCCL WARN") {
				message = "NCCL INFO " + message
			}
			log.WriteString("[default0]:" + host + ":152:386 [0] " + message + "\n")
		}
	}
	return strings.NewReader(log.String())
}

const (
	noPlugin  = "NET/Plugin: Could not find: libnccl-net.so. Using internal net plugin."
	twoNodes  = "comm 0x55d0 rank 0 nRanks 8 nNodes 2 localRanks 4 localRank 0 MNNVL 0"
	viaSocket = "Channel 00/0 : 7[3] -> 0[0] [receive] via NET/Socket/0"
	viaIB     = "Channel 00/0 : 7[3] -> 0[0] [receive] via NET/IB/0"
)

func TestNCCLInAContainer(t *testing.T) {
	container := func(t *testing.T) *machine {
		m := newMachine(t)
		m.write("/.dockerenv", "")
		m.remove(modulesDir)
		m.gpu()
		return m
	}
	fallback := []string{noPlugin, "NET/IB : No device found.", "Using network Socket", twoNodes, viaSocket}
	for fabric, plug := range map[string]func(*machine){
		"Slingshot": func(m *machine) { m.write("/sys/class/cxi/cxi0/dev", "234:0"); m.write("/dev/cxi0", "") },
		"EFA": func(m *machine) {
			m.rdma(m.pci("0000:10:1b.0", "0x1d0f", "0xefa1", "0x020000", "efa"), "rdmap16s27", "100 Gb/sec (4X EDR)")
			m.write("/sys/class/infiniband/rdmap16s27/ports/1/link_layer", "Unknown")
		},
	} {
		t.Run(fabric+" sick", func(t *testing.T) {
			m := container(t)
			plug(m)
			expect(t, m.examine(Options{NCCLLog: jobLog(fallback...)}),
				"fail nccl: sockets|no plugin|MOFED is not the cure on "+fabric+"|aws-ofi-nccl", "warn nccl: finds no libnccl-net.so")
		})
		t.Run(fabric+" healthy", func(t *testing.T) {
			m := container(t)
			plug(m)
			m.library("/opt/ofi/lib/libnccl-net.so", "")
			m.setenv("LD_LIBRARY_PATH=/opt/ofi/lib", "NCCL_IB_DISABLE=1")
			log := jobLog("Using network AWS Libfabric", twoNodes, "Channel 00/0 : 7[3] -> 0[0] [send] via NET/AWS Libfabric/0/GDRDMA")
			expect(t, m.examine(Options{NCCLLog: log}), "ok nccl: AWS Libfabric|GPUDirect on 1 of 1", "ok nccl: /opt/ofi/lib/libnccl-net.so")
		})
	}
	infiniBand := func(t *testing.T) *machine {
		m := container(t)
		m.connectX6()
		m.write("/sys/module/nvidia_peermem/version", "535.309.01")
		return m
	}
	t.Run("InfiniBand sick", func(t *testing.T) {
		m := infiniBand(t)
		m.remove("/dev/infiniband")
		m.remove(systemLib + "/libibverbs")
		m.write("/proc/mounts", "shm /dev/shm tmpfs rw,nosuid,nodev,noexec,relatime,size=65536k 0 0")
		expect(t, m.examine(Options{NCCLLog: jobLog(fallback...)}),
			"fail nccl: sockets|no active port", "fail devices: --device /dev/infiniband", "fail verbs: no mlx5 provider", "warn nccl: /dev/shm has 64 MiB")
	})
	t.Run("InfiniBand healthy", func(t *testing.T) {
		log := jobLog(noPlugin, "NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eth0:10.0.4.51<0>", "Using network IB", twoNodes, viaIB+"/GDRDMA")
		expect(t, infiniBand(t).examine(Options{NCCLLog: log}), "ok nccl: network IB|GPUDirect", "ok devices", "ok verbs")
	})
}

func gpuNode(t *testing.T) *machine {
	m := newMachine(t)
	m.connectX6()
	m.gpu()
	m.write("/sys/module/nvidia_peermem/version", "535.309.01")
	return m
}

func (m *machine) ucx(dir string, cuda bool) {
	m.library(dir+"/libucs.so.0", "")
	m.library(dir+"/libucp.so.0", "", "--add-needed", "libucs.so.0", "--set-rpath", "$ORIGIN")
	m.library(dir+"/ucx/libuct_ib.so.0", "")
	if cuda {
		m.write(dir+"/ucx/libuct_cuda.so.0", "")
	}
}

const vendorMPI = "/usr/mpi/gcc/openmpi-4.1.7"

func (m *machine) cudaAwareMPI() {
	m.ucx("/opt/mofed/lib", true)
	m.write(vendorMPI+"/bin/mpirun", "")
	m.library(vendorMPI+"/lib/libmpi.so.40", "")
	m.library(vendorMPI+"/lib/openmpi/mca_pml_ucx.so", "", "--add-needed", "libucp.so.0", "--set-rpath", "/opt/mofed/lib")
	m.helpers["ompi_info"] = "mca:mpi:base:param:mpi_built_with_cuda_support:value:true\n"
	m.setenv("PATH=" + vendorMPI + "/bin:/usr/bin")
}

func TestCUDAAwareMPIOnDevicePointers(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := gpuNode(t)
		m.cudaAwareMPI()
		m.library("/home/ada/solver", "", "--add-needed", "libmpi.so.40", "--set-rpath", vendorMPI+"/lib")
		m.ucx("/home/ada/miniforge3/lib", false)
		m.write("/home/ada/miniforge3/conda-meta/history", "")
		return m
	}
	t.Run("sick", func(t *testing.T) {
		m := node(t)
		m.setenv("LD_LIBRARY_PATH=/home/ada/miniforge3/lib")
		wants := []string{
			"warn shadowing: /home/ada/miniforge3/lib, through LD_LIBRARY_PATH, hides /opt/mofed/lib/libucp.so.0|conda deactivate",
			"fail cuda-mpi: /home/ada/miniforge3/lib/libucp.so.0, has no cuda_copy|out of LD_LIBRARY_PATH",
		}
		expect(t, m.examine(Options{}), wants...)
		expect(t, m.examine(Options{Program: "/home/ada/solver"}), append(wants, "ok shadowing: UCX: /home/ada/miniforge3/lib/libucp.so.0")...)
	})
	t.Run("healthy", func(t *testing.T) {
		expect(t, node(t).examine(Options{Program: "/home/ada/solver"}), "ok cuda-mpi: /opt/mofed/lib/libucp.so.0", "ok shadowing: UCX: /opt/mofed/lib/libucp.so.0, found by RUNPATH")
	})
}

func TestMVAPICHWithManagedMemory(t *testing.T) {
	node := func(t *testing.T) *machine {
		m := gpuNode(t)
		m.write("/opt/mvapich2/gdr/bin/mpirun", "")
		m.library("/opt/mvapich2/gdr/lib64/libmpi.so.12", "MV2_USE_CUDA\x00MV2_CUDA_ENABLE_MANAGED")
		m.helpers["mpiname"] = "MVAPICH2-GDR 2.3.7\n"
		m.setenv("PATH=/opt/mvapich2/gdr/bin:/usr/bin", "MV2_USE_CUDA=1")
		return m
	}
	t.Run("sick", func(t *testing.T) {
		expect(t, node(t).examine(Options{}), "warn cuda-mpi: MVAPICH2-GDR 2.3.7|cudaMallocManaged|MV2_CUDA_ENABLE_MANAGED=1")
	})
	t.Run("healthy", func(t *testing.T) {
		m := node(t)
		m.setenv("MV2_CUDA_ENABLE_MANAGED=1")
		expect(t, m.examine(Options{}), "ok cuda-mpi: MVAPICH2-GDR 2.3.7")
	})
}
