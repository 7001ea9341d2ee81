package ldso

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func run(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = env
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

// Random layouts of three libraries in three directories, with RPATH, RUNPATH,
// $ORIGIN, LD_LIBRARY_PATH and LD_PRELOAD: the real loader must agree on each.
func TestAgreesWithTheLoader(t *testing.T) {
	testenv.Need(t, "as", "ld", "patchelf")
	traced := regexp.MustCompile(`(?m)^\s*(?:\S+ => )?(/\S+) \(0x`)
	object := t.TempDir() + "/empty.o"
	run(t, nil, "as", "-o", object, os.DevNull)
	program, err := os.ReadFile("/bin/true")
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(40) {
		random, root := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
		dir := func() string { return fmt.Sprint(root, "/", random.IntN(3)) }
		searchPath := func() string {
			return []string{dir(), dir() + ":" + dir(), "$ORIGIN", fmt.Sprint("${ORIGIN}/../", random.IntN(3))}[random.IntN(4)]
		}
		needs := map[int][]string{} // libN may need any later one
		for n := 2; n >= 0; n-- {
			for d := range 3 {
				file := fmt.Sprintf("%s/%d/lib%d.so", root, d, n)
				if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
					t.Fatal(err)
				}
				args := append([]string{"ld", "-shared", "-soname", filepath.Base(file), "-o", file, object}, needs[n+1]...)
				if random.IntN(3) > 0 {
					args = append(args, []string{"--enable-new-dtags", "--disable-new-dtags"}[random.IntN(2)], "-rpath", searchPath())
				}
				run(t, nil, args...)
				needs[n] = append([]string{file}, needs[n+1][:random.IntN(len(needs[n+1])+1)]...)
			}
		}
		main := dir() + "/main"
		if err := os.WriteFile(main, program, 0o755); err != nil {
			t.Fatal(err)
		}
		run(t, nil, "patchelf", "--add-needed", "lib0.so", main)
		run(t, nil, append([]string{"patchelf", "--set-rpath", searchPath(), main}, []string{"--force-rpath"}[:random.IntN(2)]...)...)
		env := Environment{LibraryPath: []string{"", "", dir(), "/absent;" + dir()}[random.IntN(4)], Preload: []string{"", "", "", dir() + "/lib1.so"}[random.IntN(4)]}

		output := run(t, []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_LIBRARY_PATH=" + env.LibraryPath, "LD_PRELOAD=" + env.Preload}, main)
		want := map[string]bool{main: true}
		for _, match := range traced.FindAllStringSubmatch(output, -1) {
			file, _ := filepath.EvalSymlinks(match[1])
			want[file] = true
		}
		process, err := New("/", env).Start(main)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]bool{}
		for _, o := range process.Objects {
			got[o.Real] = true
		}
		if !maps.Equal(got, want) || len(process.Missing) > 0 != strings.Contains(output, "not found") {
			t.Errorf("seed %d: got %v, missing %v; the loader says\n%s", seed, got, process.Missing, output)
		}
	}
}

func TestReadsTheCacheAsLdconfigDoes(t *testing.T) {
	cache := New("/", Environment{}).cache()
	entries := regexp.MustCompile(`(?m)^\t(\S+) \(.*\) => (\S+)$`).FindAllStringSubmatch(run(t, nil, "/sbin/ldconfig", "-p"), -1)
	for _, entry := range entries {
		if !strings.Contains(entry[0], "hwcap") && !strings.Contains(fmt.Sprint(cache[entry[1]]), entry[2]) {
			t.Errorf("%s: got %v, want %s", entry[1], cache[entry[1]], entry[2])
		}
	}
	if len(entries) == 0 {
		t.Error("ldconfig lists nothing")
	}
}

func FuzzParseCache(f *testing.F) {
	f.Add([]byte("glibc-ld.so.cache1.1\xff\xff\xff\xff" + strings.Repeat("\x00", 24) + strings.Repeat("\xff", 16) + strings.Repeat("\x00", 8)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(parseCache(data)) > len(data)/24 {
			t.Error("more names than entries")
		}
	})
}
