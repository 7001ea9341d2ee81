package sourcebuild

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/sourcetest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/recipes"
)

type catalogue []string

func (c catalogue) Has(name string) bool { return slices.Contains(c, name) }

func (c catalogue) Names(prefix string) []string {
	return slices.DeleteFunc(slices.Clone(c), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

func cudaBook(t *testing.T) *recipes.Book {
	book, err := recipes.Load()
	if err != nil {
		t.Fatal(err)
	}
	return book.WithCUDA()
}

func TestTheChoiceOfCUDA(t *testing.T) {
	s := &source{name: "ucx"}
	s.applyRecipes(cudaBook(t))
	nvidias := func(versions ...string) (names string) {
		for _, version := range versions {
			names += strings.ReplaceAll("cuda-cudart-dev-V cuda-nvml-dev-V cuda-nvcc-V ", "V", version)
		}
		return names
	}
	for offered, want := range map[string]string{
		"hello":           "",
		"nvidia-cuda-dev": "nvidia-cuda-dev",
		nvidias("12-9", "12-10", "13-0") + "nvidia-cuda-dev": nvidias("12-10"),
		nvidias("12-4") + "cuda-cudart-dev-12-5":             nvidias("12-4"),
		nvidias("13-0", "13-1") + "nvidia-cuda-dev":          nvidias("13-1"),
	} {
		if got := firstOffered(s.toolkits, catalogue(strings.Fields(offered))); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("of %s, got %s, want %s", offered, got, want)
		}
	}
}

func TestACUDABuildThatCannotWorkStopsBeforeItCompiles(t *testing.T) {
	dir := t.TempDir()
	sourcetest.WriteCUDA(t, dir)
	tarballs, _ := filepath.Glob(dir + "/*/SOURCES/*")
	for want, o := range map[string]Options{
		"add NVIDIA's CUDA repository with --apt-source": {},
		"none of the sources to compile can use CUDA":    {Only: []string{"broken"}},
	} {
		o.Tarballs, o.Suite, o.CUDA, o.Recipes = tarballs, "forky", true, cudaBook(t)
		o.Catalogue = func() (Catalogue, error) { return catalogue{"hello"}, nil }
		if _, err := Build(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyCUDABuildsSetCUDAUpAndTheCodePassesShellcheck(t *testing.T) {
	plain, _ := recipes.Load()
	for _, name := range []string{"ucx", "perftest", "openmpi"} {
		s := &source{name: name}
		if s.applyRecipes(plain); len(s.toolkits) > 0 || strings.Contains(strings.Join(s.env, ""), "cuda") {
			t.Errorf("without --cuda, %s has %q", name, s.env)
		}
		s.applyRecipes(cudaBook(t))
		code, found := strings.CutPrefix(s.env[len(s.env)-1], setupVariable+"=")
		check := exec.Command("shellcheck", "--shell=sh", "-")
		check.Stdin = strings.NewReader(code)
		if out, err := check.CombinedOutput(); err != nil || !found {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}

func TestUCXIncludesOpenMPBeforeItsCLinkageAndCompilesInParallel(t *testing.T) {
	book, _ := recipes.Load()
	s := &source{name: "ucx"}
	s.applyRecipes(book)
	got := testenv.Run(t, "env", "-C", t.TempDir(), s.env[len(s.env)-1], "sh", "-ec", `mkdir debian lib
printf '%%:\n\tdh $@ \n' | tee debian/rules >debian/rules.in
echo BEGIN_C_DECLS >lib/libperf_int.h
eval "$`+setupVariable+`"
cat lib/libperf_int.h debian/rules.in`)
	testenv.Contains(t, got, "#include <omp.h>\n#endif\nBEGIN_C_DECLS", "\tdh $@ --parallel")
}
