package doctor

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

// These tests use Debian's real libraries, and let the real loader judge.

var initialised = regexp.MustCompile(`calling init: (/\S+)`)

// reallyLoaded runs a program and returns each library that it initialised.
func reallyLoaded(t *testing.T, env []string, args ...string) []string {
	t.Helper()
	// libibverbs passes over a device that has no node, so make up a /dev.
	const withDevice = `mount -t tmpfs none /dev && mkdir /dev/infiniband && : >/dev/infiniband/uverbs0 && exec env -i LD_DEBUG=files "$@"`
	cmd := exec.Command("unshare", slices.Concat([]string{"--mount", "sh", "-c", withDevice, "sh"}, env, args)...)
	output, _ := cmd.CombinedOutput() // without an adapter most of them end in an error
	var files []string
	for _, match := range initialised.FindAllSubmatch(output, -1) {
		if file, err := filepath.EvalSymlinks(string(match[1])); err == nil {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		t.Fatalf("%v loaded nothing:\n%s", args, output)
	}
	return files
}

var answer = regexp.MustCompile(`^(MPI|UCX|libibverbs|mlx5 provider): (/[^,]+)|mlx5 provider of [^,]+, (/\S+)\.`)

// agree checks that --program names want files, and that the loader took each of them.
func agree(t *testing.T, env []string, want int, args ...string) Report {
	t.Helper()
	report, err := Examine(t.Context(), Options{Env: env, Program: args[0]})
	if err != nil {
		t.Fatal(err)
	}
	report.Checks = slices.DeleteFunc(report.Checks, func(c Check) bool { return !c.AlwaysShown || c.ID != "shadowing" })
	loaded, named := reallyLoaded(t, env, args...), 0
	for _, check := range report.Checks {
		if match := answer.FindStringSubmatch(check.Finding); match != nil && (args[0] != "ompi_info" || match[1] != "mlx5 provider") { // it opens no device
			named++
			if file, _ := filepath.EvalSymlinks(match[2] + match[3]); !slices.Contains(loaded, file) {
				t.Errorf("doctor says %q, but the loader took %v", check.Finding, loaded)
			}
		}
	}
	if named != want {
		t.Errorf("doctor named %d files, want %d:\n%s", named, want, report.Text(true))
	}
	return report
}

// hostFiles is a scratch directory in which to copy this machine's libraries.
func hostFiles(t *testing.T) (m *machine, lib string, env []string) {
	testenv.Need(t, "ibv_devices", "ucx_info", "ompi_info", "unshare")
	testenv.NeedRoot(t)
	if _, err := os.Stat("/sys/class/infiniband"); err == nil {
		testenv.Unavailable(t, "with an RDMA core in the kernel, libibverbs ignores the made-up device")
	}
	found, _ := filepath.Glob("/usr/lib/*-linux-gnu/libibverbs.so.1")
	m = &machine{t: t, root: t.TempDir()}
	// With a device in sysfs, libibverbs loads its providers.
	const verbs = "/sys/class/infiniband_verbs"
	m.write(verbs+"/abi_version", "6")
	m.write(verbs+"/uverbs0/ibdev", "mlx5_0")
	m.write(verbs+"/uverbs0/abi_version", "1")
	m.write(verbs+"/uverbs0/dev", "231:192")
	m.write(verbs+"/uverbs0/device/modalias", "pci:v000015B3d0000101Bsv000015B3sd00000007bc02sc07i00")
	m.write("/sys/class/infiniband/mlx5_0/node_type", "1: CA")
	return m, filepath.Dir(found[0]), []string{"PATH=/usr/bin", "SYSFS_PATH=" + m.root + "/sys"}
}

func (m *machine) copy(dir string, files ...string) {
	for _, file := range files {
		data, err := os.ReadFile(file)
		m.must(err)
		m.must(os.WriteFile(m.host(dir+"/"+filepath.Base(file)), data, 0o755))
	}
}

func TestProvidersAgreeWithTheLoader(t *testing.T) {
	m, lib, env := hostFiles(t)
	expect(t, agree(t, env, 2, "ibv_devices"), "ok shadowing: libibverbs: /")

	m.write("/conda/conda-meta/history", "")
	m.copy("/conda/lib", lib+"/libibverbs.so.1", lib+"/libibverbs/libmlx5-rdmav34.so")
	env = append(env, "LD_LIBRARY_PATH="+m.root+"/conda/lib")
	hides := "warn shadowing: " + m.root + "/conda/lib, through LD_LIBRARY_PATH|conda deactivate"
	expect(t, agree(t, env, 2, "ibv_devices"), hides, "warn shadowing: conda/lib mixes two stacks")

	// Once its provider directory is gone, it falls back on the library path.
	data, err := os.ReadFile(m.root + "/conda/lib/libibverbs.so.1")
	m.must(err)
	m.must(os.WriteFile(m.root+"/conda/lib/libibverbs.so.1", bytes.ReplaceAll(data, []byte("/libibverbs/lib%s"), []byte("/elsewhere0/lib%s")), 0o755))
	expect(t, agree(t, env, 2, "ibv_devices"), hides, "ok shadowing: provider: "+m.root)
}

func TestUCXAndMPIAgreeWithTheLoader(t *testing.T) {
	m, lib, env := hostFiles(t)
	expect(t, agree(t, env, 3, "ompi_info"), "ok shadowing: MPI: /", "ok shadowing: UCX: /")

	m.copy("/home/ucx/lib", lib+"/libucp.so.0", lib+"/libucs.so.0", lib+"/libuct.so.0", lib+"/libucm.so.0")
	m.copy("/home/ucx/lib/ucx", lib+"/ucx/libuct_ib.so.0")
	env = append(env, "HOME="+m.root+"/home", "LD_LIBRARY_PATH=/absent:"+m.root+"/home/ucx/lib")
	expect(t, agree(t, env, 3, "ompi_info"), "warn shadowing: the personal install "+m.root+"/home/ucx", "ok shadowing: UCX: "+m.root)

	m.remove("/home/ucx/lib/libucp.so.0")
	report := agree(t, env, 3, "ucx_info", "-d")
	expect(t, report, "fail shadowing: UCX from two stacks", "warn shadowing: personal")
	if !strings.Contains(report.Text(false), m.root+"/home/ucx/lib") {
		t.Error("the text does not name the directory")
	}
}
