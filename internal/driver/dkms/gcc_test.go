package dkms

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

const (
	probeStart  = "#include <linux/module.h>\n#include <linux/kernel.h>\nMODULE_LICENSE(\"GPL\");\n\n"
	thirdHeader = "\t\t#include <net/third.h>\n"
	declaration = "s32 present(void);"
)

func guarded(name, text string) string {
	return fmt.Sprintf("#ifndef %s\n#define %[1]s\n%s\n#endif\n", name, text)
}

// A prober compiles probes as kbuild does, through mofed-gcc.
type prober struct {
	t     *testing.T
	dir   string
	count int
}

// newProber writes the kernel's headers, and twenty probes that include the third.
func newProber(t *testing.T, kernelHeader, third string) *prober {
	files := map[string]string{
		"include/once.h":         "#ifdef ONCE\n#error included twice\n#endif\n#define ONCE\ntypedef int s32;\ntypedef unsigned long u64;\n",
		"include/linux/module.h": guarded("MODULE_H", "#define MODULE_LICENSE(x) const char licence[] = x KBUILD_MODFILE"),
		"include/linux/kernel.h": guarded("KERNEL_H", "#define ULONG_MAX (~0UL)\n"+kernelHeader),
		"include/net/third.h":    third,
		"include/net/rare.h":     third,
	}
	for i := range 20 {
		files[fmt.Sprintf("waiting%d/testmod.c", i)] = probeStart + thirdHeader
	}
	dir, run := makeIn(t, files)
	if out, err := run("links", "links", "."); err != nil {
		t.Fatal(err, out)
	}
	return &prober{t: t, dir: dir}
}

// compile returns whether a file compiled, and what gcc said.
func (p *prober) compile(name, text string) (bool, string) {
	p.count++
	source := filepath.Join(p.dir, fmt.Sprint(p.count), name)
	object := strings.TrimSuffix(source, "c") + "o"
	if err := os.Mkdir(filepath.Dir(source), 0o755); err != nil {
		p.t.Fatal(err)
	}
	p.write(source, text)
	command := exec.Command("sh", "-c", `PATH=$PWD/links:$PATH; gcc "$@"`, "-", "-Wp,-MMD,"+object+".d", "-nostdinc", "-Iinclude", "-include", "./include/once.h",
		"-Werror=implicit-function-declaration", "-Wmisleading-indentation", "-g", fmt.Sprintf("-DKBUILD_MODFILE=%q", source), "-c", "-o", object, source)
	command.Dir = p.dir
	out, err := command.CombinedOutput()
	if made, _ := filepath.Glob(object + "*"); err == nil && len(made) != 2 {
		p.t.Errorf("kbuild needs the object and its dependencies, and got %q", made)
	}
	return err == nil, string(out)
}

func (p *prober) write(name, text string) {
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		p.t.Fatal(err)
	}
}

// wantAnswers runs probes for a function that the kernel has, and for one that it lacks. It returns the headers that were proved.
func (p *prober) wantAnswers(start, warning string) []string {
	p.t.Helper()
	for range 3 {
		if ok, said := p.compile("testmod.c", start+"s32 f(void) { return present(); }"); !ok || !strings.Contains(said, warning) || warning == "" && said != "" {
			p.t.Errorf("a feature that is there: %v, %q", ok, said)
		}
		if ok, said := p.compile("testmod.c", start+"s32 f(void) { return absent(); }"); ok || !strings.Contains(said, "absent") {
			p.t.Errorf("a feature that is not there: %v, %q", ok, said)
		}
	}
	proved, _ := filepath.Glob(p.dir + "/links/*/*.proved")
	return proved
}

func TestOnlyProbesUseThePrecompiledHeader(t *testing.T) {
	t.Parallel()
	p := newProber(t, declaration, "")
	p.wantAnswers(probeStart, "")
	// From here on, only the precompiled header has the function.
	p.write(p.dir+"/include/linux/kernel.h", "")
	if proved := p.wantAnswers(probeStart, ""); len(proved) != 1 {
		t.Errorf("the probes should share one header, and have %q", proved)
	}
	if ok, _ := p.compile("main.c", probeStart+"s32 f(void) { return present(); }"); ok {
		t.Error("a module's own file was compiled with the probes' header")
	}
}

func TestAThirdHeaderIsPrecompiledOnlyForTheProbesThatStartWithIt(t *testing.T) {
	t.Parallel()
	p := newProber(t, "", guarded("THIRD_H", declaration))
	p.wantAnswers(probeStart+thirdHeader, "")
	// From here on, only the precompiled header has the function.
	p.write(p.dir+"/include/net/third.h", "")
	p.wantAnswers(probeStart+thirdHeader, "")
	p.wantAnswers(probeStart+thirdHeader+"#include <linux/module.h>\n", "")
	for _, start := range []string{"", "#define EARLIER\n" + thirdHeader, "#if 0\n" + thirdHeader + "#endif\n", "/*\n" + thirdHeader + "*/\n"} {
		if ok, _ := p.compile("testmod.c", probeStart+start+"s32 f(void) { return present(); }"); ok {
			t.Errorf("a probe that goes on with %q got the third header", start)
		}
	}
}

func TestAnUnfitThirdHeaderLeavesTheFirstTwo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ header, include, warning string }{
		"few probes include it":   {declaration, "#include <net/rare.h>\n", ""},
		"it cannot be read twice": {"static inline s32 present(void) { return 0; }", thirdHeader, ""},
		"it warns":                {"#warning outdated\n" + declaration, thirdHeader, "outdated"},
	} {
		proved := newProber(t, "", c.header).wantAnswers(probeStart+c.include, c.warning)
		if len(proved) != 1 || strings.Contains(contents(t, "", strings.TrimSuffix(proved[0], ".proved")), "<net/") {
			t.Errorf("%s, and the headers are %q", name, proved)
		}
	}
}

func TestNoHeaderIsMadeOnADiskWithLittleRoom(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	p := newProber(t, declaration, "")
	links := p.dir + "/links"
	compiler, err := os.Readlink(links + "/gcc")
	if err = errors.Join(err, syscall.Mount("tmpfs", links, "tmpfs", 0, "size=1g")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(links, 0) })
	testenv.Run(t, "ln", "-s", compiler, links+"/gcc")
	if proved := p.wantAnswers(probeStart, ""); len(proved) > 0 {
		t.Errorf("the headers are %q", proved)
	}
}

func TestADoubtfulHeaderChangesNoAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ header, start, warning string }{
		"it fails the known probe": {"#undef ULONG_MAX\n" + declaration, probeStart, ""},
		"it warns":                 {"#warning outdated\n" + declaration, probeStart, "outdated"},
		"code comes before it":     {declaration, "int first = 1;\n" + probeStart, ""},
	} {
		if proved := newProber(t, c.header, "").wantAnswers(c.start, c.warning); len(proved) > 0 {
			t.Errorf("%s, yet it was used", name)
		}
	}
	p := newProber(t, declaration, "")
	compiled := strings.TrimSuffix(p.wantAnswers(probeStart, "")[0], "proved") + "gch"
	whole := contents(t, "", compiled)
	for _, size := range []int{len(whole) / 2, 1000, 8, 0} {
		p.write(compiled, whole[:size])
		p.wantAnswers(probeStart, "")
	}
}

func TestOnlyProbesKeepTheWarningAboutIndentation(t *testing.T) {
	t.Parallel()
	const text = "int f(int a) {\n\tif (a)\n\t\ta++;\n\t\ta++;\n\treturn a;\n}\n"
	p := newProber(t, "", "")
	for name, want := range map[string]bool{"testmod.c": true, "conftest.c": true, "main.c": false} {
		if _, said := p.compile(name, text); strings.Contains(said, "misleading") != want {
			t.Errorf("of %s, gcc said %q", name, said)
		}
	}
}

func TestDebugInformationIsLeftOutOnlyWhereNothingReadsIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		strip, file, text string
		kept              bool
	}{
		{"yes yes", "include/generated/autoconf.h", "#define CONFIG_GENKSYMS 1", false},
		{"yes no", "Makefile", "", true},
		{"", "Makefile", "", true},
		{"yes", "vmlinux", "", true},
		{"yes", "include/generated/autoconf.h", "#define CONFIG_GENDWARFKSYMS 1", true},
	} {
		dir, run := makeIn(t, map[string]string{c.file: c.text, "main.c": "int answer = 42;"})
		if out, err := run(append([]string{"links", "links", "."}, strings.Fields(c.strip)...)...); err != nil {
			t.Fatal(err, out)
		}
		testenv.Run(t, "env", "-C", dir, "sh", "-ec", "PATH=$PWD/links:$PATH; gcc -g -c main.c")
		if kept := strings.Contains(contents(t, dir, "main.o"), ".debug_info"); kept != c.kept {
			t.Errorf("%+v: the object has debug information: %v", c, kept)
		}
	}
}
