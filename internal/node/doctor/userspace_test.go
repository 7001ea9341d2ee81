package doctor

import (
	"bytes"
	"crypto"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"mofedeb/internal/debian/system"
)

func TestLibraryVerdicts(t *testing.T) {
	ours := func(m *machine) { m.verbsLibrary("/opt/mofed/lib", "/etc/mofed/verbs/", "mlx5") }
	tls := func(value string) func(*machine) {
		return func(m *machine) { m.cudaAwareMPI(); m.setenv("UCX_TLS=" + value) }
	}
	testVerdicts(t, gpuNode, []verdict{
		{"no libibverbs", func(m *machine) { m.remove(systemLib) }, want("fail verbs: apt install ibverbs-providers")},
		{"only the vendor's", func(m *machine) { m.remove(systemLib); ours(m) }, want("warn verbs: /opt/mofed/env-libs.sh")},
		{"no driver file", func(m *machine) { m.remove("/etc/libibverbs.d/mlx5.driver") }, want("fail verbs: driver mlx5")},
		{"RDMAV_DRIVERS", func(m *machine) { m.remove("/etc/libibverbs.d"); m.setenv("RDMAV_DRIVERS=rxe:mlx5") }, want("ok verbs")},
		{"provider of another ABI", func(m *machine) { m.library(systemLib+"/libibverbs.so.1", systemLib+"/libibverbs/lib%s-rdmav57.so") }, want("fail verbs: libmlx5-rdmav57.so")},
		{"opted in", func(m *machine) { ours(m); m.setenv("LD_LIBRARY_PATH=/opt/mofed/lib") }, want("ok verbs: /opt/mofed/lib/libibverbs/libmlx5", "info shadowing")},
		{"libibverbs-dev wins", func(m *machine) {
			ours(m)
			m.link(systemLib+"/libibverbs.so", "libibverbs.so.1")
			m.setenv("LD_LIBRARY_PATH=/opt/mofed/lib")
		}, want("warn verbs: NCCL opens libibverbs.so first")},
		{"personal mpirun", func(m *machine) {
			m.write("/usr/bin/mpirun", "")
			m.write("/home/ada/.local/bin/mpirun", "")
			m.setenv("PATH=/home/ada/.local/bin:/usr/bin")
		}, want("warn shadowing: hides /usr/bin/mpirun|personal install /home/ada/.local")},
		{"a site's module", func(m *machine) {
			m.ucx(systemLib, false)
			m.ucx("/sw/ucx/lib", true)
			m.setenv("LD_LIBRARY_PATH=/sw/ucx/lib")
		}, want("info shadowing: /sw/ucx")},
		{"half a UCX", func(m *machine) {
			m.cudaAwareMPI()
			m.library("/sw/lib/libucs.so.0", "")
			m.setenv("LD_LIBRARY_PATH=/sw/lib")
		}, want("fail shadowing: UCX from two stacks", "warn shadowing: /sw/lib", "fail cuda-mpi", "warn ucx")},
		{"UCX_TLS without CUDA", tls("rc,sm,self"), want("fail cuda-mpi: UCX_TLS")},
		{"UCX_TLS negates CUDA", tls("^cuda"), want("fail cuda-mpi: UCX_TLS")},
		{"UCX_TLS negates another", tls("^cuda_ipc,tcp"), want("ok cuda-mpi")},
		{"UCX_TLS with CUDA", tls("rc,cuda"), want("ok cuda-mpi")},
		{"MPI without CUDA", func(m *machine) {
			m.cudaAwareMPI()
			m.write(vendorMPI+"/include/openmpi/mpiext/mpiext_cuda_c.h", "#define MPIX_CUDA_AWARE_SUPPORT 0")
		}, want("info cuda-mpi: not CUDA-aware")},
	})
}

func TestSettingsAndLimitsVerdicts(t *testing.T) {
	root := func(users string) func(*machine) {
		return func(m *machine) {
			m.memlock("self", "8388608")
			m.write("/proc/self/status", "CapEff:\t000001ffffffffff")
			m.write("/proc/self/uid_map", users)
		}
	}
	testVerdicts(t, adapterNode, []verdict{
		{"RDMA off", func(m *machine) { m.write("/etc/nccl.conf", "NCCL_IB_DISABLE=1") }, want("warn nccl: /etc/nccl.conf")},
		{"the first setting wins", func(m *machine) {
			m.write("/etc/nccl.conf", "NCCL_IB_DISABLE=1\nNCCL_NET=Socket")
			m.write("/home/ada/.nccl.conf", "NCCL_NET=IB\nNCCL_IB_DISABLE=1")
			m.setenv("NCCL_IB_DISABLE=0")
		}, want("ok nccl")},
		{"GPUDirect off", func(m *machine) { m.setenv("NCCL_NET_GDR_LEVEL=LOC") }, want("warn nccl: GPUDirect")},
		{"stale filter", func(m *machine) { m.setenv("NCCL_IB_HCA=ibp59s0") }, want("fail nccl: mlx5_0:1")},
		{"good filter", func(m *machine) { m.setenv("NCCL_IB_HCA=mlx5") }, want("ok nccl")},
		{"64 MiB", func(m *machine) { m.memlock("self", "67108864") }, want("fail memlock: 64 MiB|limits.d")},
		{"finite", func(m *machine) { m.memlock("self", "8589934592") }, want("warn memlock")},
		{"root", root("         0          0 4294967295"), want("info memlock: CAP_IPC_LOCK")},
		{"root of a user namespace", root("0 100000 65536"), want("fail memlock")},
		{"slurmd", func(m *machine) { m.process("70", "/usr/sbin/slurmd"); m.memlock("70", "8388608") }, want("fail memlock: systemctl edit slurmd")},
		{"no limits file", func(m *machine) { m.remove("/proc/self") }, want("unknown memlock")},
	})
}

func TestPackageVerdicts(t *testing.T) {
	key := func(lifetimeDays uint32, hash crypto.Hash, release string) func(*machine) {
		return func(m *machine) {
			salted := false
			config := &packet.Config{
				Algorithm: packet.PubKeyAlgoRSA, RSABits: 1024, KeyLifetimeSecs: lifetimeDays * 86400, NonDeterministicSignaturesViaNotation: &salted,
				Time: func() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) },
			}
			entity, err := openpgp.NewEntity("archive", "", "", config)
			m.must(err)
			identity := entity.PrimaryIdentity()
			identity.SelfSignature.Hash = hash
			m.must(identity.SelfSignature.SignUserId(identity.Name, entity.PrimaryKey, entity.PrivateKey, config))
			var public bytes.Buffer
			m.must(entity.Serialize(&public))
			m.add("/usr/share/keyrings/mofedeb-archive-keyring.gpg", public.String())
			m.write("/etc/apt/sources.list.d/a.list", "deb [signed-by=/usr/share/keyrings/mofedeb-archive-keyring.gpg] file:/srv/repo bookworm non-free")
			m.write("/etc/os-release", "ID=debian\nVERSION_ID=\""+release+"\"")
		}
	}
	const version = "24.04-1+mofedeb1~deb12"
	testVerdicts(t, adapterNode, []verdict{
		{"half-configured", func(m *machine) { m.pkg("mofed-kernel-dkms", version, "install ok half-configured") }, want("fail packages: dpkg --configure -a")},
		{"held", func(m *machine) { m.pkg("mofed-ucx", version, "hold ok installed") }, want("info packages: hold")},
		{"originals beside ours", func(m *machine) { m.pkg("mofed-ucx", version); m.pkg("mlnx-tools", "24.04.0-1.2404066") }, want("fail packages: two stacks|mofedeb migrate")},
		{"removed originals", func(m *machine) { m.pkg("ucx", "1.17.0-1.2404066", "deinstall ok config-files") }, want("ok packages")},
		{"DOCA 3.2", func(m *machine) { m.pkg("rdma-core", "2510.0.11-1") }, want("fail packages: rdma-core displace")},
		{"another UCX", func(m *machine) { m.pkg("ucx", "1.18.0") }, want("warn packages: place of libucx0")},
		{"sound relations", func(m *machine) {
			m.pkg("libfabric1", "1\nDepends: gone | libibverbs1 (>= 30), wine:i386\nBreaks: libibverbs1 (<< 30)")
		}, want("ok packages")},
		{"a missing dependency", func(m *machine) { m.pkg("libfabric1", "1\nDepends: libibverbs1 (>= 50)") }, want("fail packages: libfabric1 lacks libibverbs1 (>= 50)")},
		{"a forced conflict", func(m *machine) { m.pkg("verbs", "1\nConflicts: libibverbs1") }, want("fail packages: verbs conflicts with libibverbs1")},
		{"damaged database", func(m *machine) { m.write(system.StatusFile, "Package: a") }, want("unknown packages")},
		{"expired key", key(364, crypto.SHA256, "12"), want("fail packages: expired on 2026-12-31")},
		{"expiring key", key(400, crypto.SHA256, "12"), want("warn packages: expires on 2027-02-05")},
		{"rotated key", func(m *machine) { key(364, crypto.SHA256, "12")(m); key(0, crypto.SHA256, "12")(m) }, want("ok packages: valid")},
		{"SHA-1 on Debian 12", key(0, crypto.SHA1, "12"), want("ok packages: valid")},
		{"SHA-1 on Debian 13", key(0, crypto.SHA1, "13"), want("fail packages: SHA-1")},
	})
}

func TestNCCLLogVerdicts(t *testing.T) {
	socket, ib := []string{"Using network Socket", twoNodes, viaSocket}, []string{"Using network IB", twoNodes, viaIB}
	m := adapterNode(t)
	for finding, messages := range map[string][]string{
		"fail nccl: NCCL_IB_DISABLE=1":              append(socket, "NCCL_IB_DISABLE set by environment to 1."),
		"fail nccl: could not load libibverbs":      append(socket, "Failed to open libibverbs.so[.1]"),
		"fail nccl: NCCL_IB_HCA=mlx5_9":             append(socket, "NCCL_IB_HCA set to mlx5_9", "NET/IB : No device found."),
		"fail nccl: ibv_open_device failed":         append(socket, "misc/ibvwrap.cc:141 NCCL WARN Call to ibv_open_device failed"),
		"fail nccl: sockets|does not say why":       {"NET/OFI Selected Provider is tcp", "Using network Libfabric", twoNodes},
		"ok nccl: one node":                         {"Using network Socket", "comm 0x1 rank 0 nRanks 4 nNodes 1 localRanks 4"},
		"warn nccl: peermem":                        ib,
		"warn nccl: too far apart":                  append(ib, "GPU Direct RDMA Disabled for GPU 7000 / HCA 0 (distance 7 > 4)"),
		"warn nccl: NCCL_NET_GDR_LEVEL=LOC":         append(ib, "NCCL_NET_GDR_LEVEL set by environment to LOC"),
		"unknown nccl: whether it used GPUDire":     ib[:2],
		"warn nccl: a route to GPU memory is there": append(ib, "DMA-BUF is available on GPU device 0"),
		"fail nccl: gpu-a, gpu-b: |memlock":         {"Using network IB", viaIB + "/GDRDMA", "a.cc:1 NCCL WARN Call to ibv_create_cq failed"},
		"unknown nccl: NCCL_DEBUG=INFO":             {},
	} {
		t.Run(finding, func(t *testing.T) { expect(t, m.examine(Options{NCCLLog: jobLog(messages...)}), finding) })
	}
	t.Run("a job that died is never ok", func(t *testing.T) {
		for _, last := range []string{"a.cc:1 NCCL WARN Something new", "a.cc:1 NCCL WARN Cuda failure 'x'"} {
			for _, c := range m.examine(Options{NCCLLog: jobLog(viaIB+"/GDRDMA", last)}).Checks {
				if c.ID == "nccl" && c.Status == OK {
					t.Errorf("%s: %+v", last, c)
				}
			}
		}
	})
	t.Run("one host's setting is not the other's reason", func(t *testing.T) {
		log := "a:1:1 [0] NCCL INFO NCCL_IB_DISABLE set by environment to 1.\nb:1:1 [0] NCCL INFO NET/IB : No device found.\na:1:1 [0] NCCL INFO " + viaSocket + "\nb:1:1 [0] NCCL INFO " + viaSocket
		expect(t, m.examine(Options{NCCLLog: strings.NewReader(log)}), "fail nccl: a: |NCCL_IB_DISABLE", "fail nccl: b: |no active port")
	})
	t.Run("no fabric", func(t *testing.T) {
		expect(t, newMachine(t).examine(Options{NCCLLog: jobLog(socket...)}), "warn nccl: expected if")
	})
	t.Run("one bad host", func(t *testing.T) {
		log := "a:1:1 [0] NCCL INFO " + viaIB + "/GDRDMA\nb:1:1 [0] NCCL INFO " + viaIB + "\n"
		expect(t, m.examine(Options{NCCLLog: strings.NewReader(log)}), "ok nccl: a: ", "warn nccl: b: ")
	})
}

func TestProgramVerdicts(t *testing.T) {
	m := adapterNode(t)
	m.cudaAwareMPI()
	m.library("/usr/bin/python3", "")
	m.write("/train.py", "#!/usr/bin/env -S python3 -u")
	m.library(systemLib+"/libnccl.so.2", "")
	m.library("/nccl-test", "", "--add-needed", "libnccl.so.2")
	m.library("/incomplete", "", "--add-needed", "libabsent.so.1")
	m.library(systemLib+"/libmpi.so.40", "")
	m.library("/debian-mpi", "", "--add-needed", "libmpi.so.40")
	m.ucx(systemLib, false)
	m.ucx("/usr/lib", true)
	m.library("/usr/bin/ucx_info", "", "--add-needed", "libucp.so.0")
	for program, wants := range map[string][]string{
		"/train.py":   {"info shadowing: about /usr/bin/python3", "info shadowing: as NCCL does, it gets " + systemLib},
		"/nccl-test":  {"ok shadowing: libibverbs: " + systemLib, "ok shadowing: mlx5 provider"},
		"ucx_info":    {"warn shadowing: comes with /usr/lib/libucp.so.0, but would load " + systemLib},
		"/incomplete": {"fail shadowing: needs libabsent.so.1"},
		"/debian-mpi": {"warn shadowing: the MPI of the system|" + vendorMPI + "/bin/mpirun"},
	} {
		t.Run(program, func(t *testing.T) { expect(t, m.examine(Options{Program: program}), wants...) })
	}
}
