package doctor

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mofedeb/internal/testkit/testenv"
)

func largeNode(t *testing.T) *machine {
	m := gpuNode(t)
	m.vendorDriver()
	m.cudaAwareMPI()
	m.ipoib(card0, "datagram", "4092")
	for i := 1; i <= 10; i++ {
		name := fmt.Sprintf("mlx5_%d", i)
		m.rdma(m.pci(fmt.Sprintf("0000:%02x:00.0", 0x80+i), "0x15b3", "0x1021", "0x020700", "mlx5_core"), name, ndrRate)
		if i > 8 {
			m.down("/sys/class/infiniband/" + name + "/ports/1")
		}
	}
	return m
}

func TestAHealthyNodeFitsOneScreen(t *testing.T) {
	report := largeNode(t).examine(Options{})
	expect(t, report)
	text := report.Text(false)
	rows := 0
	for line := range strings.Lines(text) {
		rows += 1 + (len(line)-2)/80
	}
	if rows >= 24 || !strings.Contains(text, "mlx5_10:1, mlx5_9:1: down") || !strings.Contains(text, "peermem") {
		t.Errorf("%d rows of 80 columns:\n%s", rows, text)
	}
}

func TestFactsStandAboveTheFindings(t *testing.T) {
	m := gpuNode(t)
	m.write("/proc/sys/kernel/hostname", "n17")
	m.write("/sys/class/infiniband/mlx5_0/fw_ver", "20.39.1002")
	m.write("/sys/class/infiniband/mlx5_0/board_id", "MT_0000000223")
	report := m.examine(Options{})
	want := []Fact{
		{Kind: Node, Format: "1", Name: "n17", System: "debian 12", Kernel: kernel},
		{
			Kind: Adapter, Name: "mlx5_0:1", Model: "ConnectX-6", Driver: "mlx5_core", Firmware: "20.39.1002", PSID: "MT_0000000223",
			Slot: "0000:3b:00.0", PCIe: "32 GT/s x16", Layer: "InfiniBand", State: "ACTIVE", Rate: "200 Gb/sec (4X HDR)",
		},
		{Kind: Stack, Driver: "the kernel's own driver", Library: "libibverbs1 44.0-2"},
		{Kind: GPU, Slot: "0000:5e:00.0", PCIe: "x16", Model: "NVIDIA device 2330", Driver: "nvidia 535.309.01 (proprietary)", GPUDirect: "peermem"},
	}
	if !slices.Equal(report.Facts, want) {
		t.Errorf("got %+v", report.Facts)
	}
	head, _, _ := strings.Cut(report.Text(false), "\n\n")
	testenv.Contains(t, head, "n17", "0000:3b:00.0", "20.39.1002", "MT_0000000223", "535.309.01", "peermem")

	alone := newMachine(t)
	alone.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  Release Build")
	alone.write("/proc/driver/nvidia/gpus/0000:00:06.0/information", "Model: \t\t NVIDIA L40S")
	testenv.Contains(t, alone.examine(Options{}).Text(false), "L40S", "580.95.05 (open)", "dma-buf")
}

func TestFoldingKeepsTheAdviceForOldCards(t *testing.T) {
	m := largeNode(t)
	m.remove("/sys/module/mlx_compat")
	m.rdma(m.pci("0000:01:00.0", "0x15b3", "0x1003", "0x028000", "mlx4_core"), "mlx4_0", "56 Gb/sec (4X FDR)")
	testenv.Contains(t, m.examine(Options{}).Text(false), "--verbose", "Stay on it")
}

func TestTextCarriesNoControlCharacters(t *testing.T) {
	log := jobLog("Using network Socket", "NCCL WARN NET/IB : \x1b]0;title\x07")
	if text := adapterNode(t).examine(Options{NCCLLog: log}).Text(false); strings.ContainsAny(text, "\x1b\x07") || !strings.Contains(text, "\nFAIL") {
		t.Errorf("%q", text)
	}
}

// Whatever state a node's files are in, doctor reports on it.
func TestDamagedFilesNeverStopTheReport(t *testing.T) {
	m := largeNode(t)
	var files []string
	m.must(filepath.WalkDir(m.root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, name)
		}
		return err
	}))
	random := rand.New(rand.NewPCG(7, 7))
	random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	for i, file := range files {
		data, err := os.ReadFile(file)
		m.must(err)
		m.must(os.Remove(file))
		switch random.IntN(4) {
		case 0:
			m.must(os.WriteFile(file, data[:random.IntN(len(data))], 0o755))
		case 1:
			m.must(os.Symlink(filepath.Base(file), file))
		case 2:
			m.must(os.Mkdir(file, 0o755))
		}
		if i%8 == 0 && len(m.examine(Options{}).Checks) == 0 {
			t.Fatalf("no findings after damaging %s", file)
		}
	}
}

func TestUnusableOptionsAreErrors(t *testing.T) {
	m := newMachine(t)
	m.write("/notes.txt", "no program")
	for text, options := range map[string]Options{
		"--root must be a directory": {Root: m.root + "/notes.txt"},
		"a name on PATH":             {Root: m.root, Program: "absent"},
		"not an ELF program":         {Root: m.root, Program: "/notes.txt"},
	} {
		if _, err := Examine(t.Context(), options); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
}

func TestAHelperThatHangsIsGivenUp(t *testing.T) {
	_, err := helpers{os.Environ(), 50 * time.Millisecond}.run(t.Context(), "sh", "-c", "sleep 3600; true")
	if err == nil || !strings.Contains(err.Error(), "did not answer within 50ms") {
		t.Errorf("got %v", err)
	}
}

func TestNothingInAnotherTreeIsRun(t *testing.T) {
	m := gpuNode(t)
	m.cudaAwareMPI()
	m.write(vendorMPI+"/bin/ompi_info", "#!/bin/sh\necho mpi_built_with_cuda_support:value:true")
	report, err := Examine(t.Context(), Options{Root: m.root, Env: m.env})
	m.must(err)
	expect(t, report, "unknown cuda-mpi")
}
