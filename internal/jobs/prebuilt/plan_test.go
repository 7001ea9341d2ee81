package prebuilt

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/progress"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

// The compile itself is tested in internal/testkit/kerneltest.

const kernel, nextKernel = "6.1.0-9-amd64", "6.1.0-10-amd64"

// debian is a suite whose amd64 flavour is at nextKernel.
func debian(t *testing.T, gpu string, more ...string) *resolver.Suite {
	var index strings.Builder
	add := func(name, version, more string) {
		fmt.Fprintf(&index, "Package: %s\nVersion: %s\nArchitecture: %s\n%s\n", name, version, Architecture, more)
	}
	for _, k := range [][3]string{
		{"", kernel, "6.1.27-1"}, {"amd64", nextKernel, "6.1.38-2"}, {"rt-amd64", "6.1.0-10-rt-amd64", "6.1.38-2"},
		{"6.12-amd64", "6.12.9+deb12-amd64", "6.12.9-1~deb12u1"},
	} {
		for _, prefix := range []string{imagePrefix, headersPrefix} {
			if add(prefix+k[1], k[2], ""); k[0] != "" {
				add(prefix+k[0], k[2], "Depends: "+prefix+k[1]+" (= "+k[2]+")\n")
			}
		}
	}
	add("linux-image-amd64-dbg", "6.1.38-2", "Depends: linux-image-"+nextKernel+"-dbg\n")
	add("nvidia-kernel-dkms", gpu+"-1", "Depends: firmware (= "+gpu+") | firmware-"+gpu+", support--v1, dkms (>= 3), lsb-release, gcc-12\n"+
		"Provides: nvidia-kernel-"+gpu+", nvidia-kernel-dkms-any (= "+gpu+")\n")
	add("firmware", gpu+"-1", "Provides: firmware-"+gpu+"\n")
	add("support", gpu+"-1", "Provides: support--v1\n")
	add("lsb-release", "12.0-1", "")
	for _, name := range more {
		add(name, "1", "")
	}
	suite, err := resolver.NewSuite("bookworm", Architecture, index.String(), nil)
	repotest.Check(t, err)
	return suite
}

func listed(name, version, more string, files ...string) aptrepo.Package {
	fields, _ := control.ParseOne([]byte("Package: " + name + "\nVersion: " + version + "\n" + more))
	return aptrepo.Package{Control: fields, Files: files, Path: name}
}

func newJob(t *testing.T) *job {
	members := asMembers([]aptrepo.Package{
		listed("mofed-a-dkms", "1-1", "Depends: dkms, gcc, mofed-tools (= 3-1)\n", "usr/src/a-1/dkms.conf", "usr/src/a-1/mofed-hook"),
		listed("mofed-b-dkms", "2-1", "Depends: mofed-a-dkms\n", "usr/src/b-2/dkms.conf"),
		listed("mofed-tools", "3-1", "", "usr/bin/tool"),
	})
	return &job{suite: debian(t, "535"), signer: unsigned, release: &release{members: members}}
}

// pretend adds what a run would publish to the job's release, and lists it.
func pretend(t *testing.T, j *job, kernel string, with ...string) string {
	t.Helper()
	j.With = with
	p, err := j.plan(kernel)
	repotest.Check(t, err)
	_, drafts, err := j.lacking(p, nil)
	repotest.Check(t, err)
	var added []string
	for _, d := range drafts {
		m := member{aptrepo.Package{Control: d.Control}}
		j.release.members = slices.Insert(j.release.members, 0, m)
		added = append(added, strings.TrimPrefix(m.Name(), dkms.Prebuilt+"-")+" "+m.version())
	}
	return strings.Join(added, ", ")
}

func TestWhatEachRunAdds(t *testing.T) {
	j := newJob(t)
	for _, run := range [][3]string{
		{kernel, "", kernel + " 1-1, amd64 1-1"},
		{kernel, "mofed-a-dkms", ""},
		{kernel, "mofed-b-dkms mofed-b-dkms", kernel + " 1-1+b1, amd64 1-1+b1"},
		{nextKernel, "", nextKernel + " 1-1, amd64 1-1+b2"},
		{kernel, "", kernel + " 1-1+b2"}, // nodes are not led back
		{"6.12.9+deb12-amd64", "", "6.12.9+deb12-amd64 1-1, 6.12-amd64 1-1"},
		{"6.6.1-Custom_1", "", "6.6.1-custom-1 1-1"},
	} {
		if got := pretend(t, j, run[0], strings.Fields(run[1])...); got != run[2] {
			t.Errorf("%s with [%s] added %q, want %q", run[0], run[1], got, run[2])
		}
	}
}

func TestEachChangeSortsHigher(t *testing.T) {
	j, random, last := newJob(t), rand.New(rand.NewPCG(1, 2)), ""
	for range 60 {
		j.signer = fmt.Sprint("certificate ", random.IntN(3))
		added := pretend(t, j, []string{kernel, nextKernel}[random.IntN(2)])
		meta, _ := j.release.newest(packageName("amd64"))
		if order := control.CompareVersions(meta.version(), last); order < 0 || (order > 0) != strings.Contains(added, ", amd64 ") {
			t.Fatalf("after adding %q the metapackage went from %s to %s", added, last, meta.version())
		}
		last = meta.version()
	}
}

func TestFlavours(t *testing.T) {
	suite := debian(t, "535")
	if got := fmt.Sprint(flavours(suite)); got != "[{6.12-amd64 6.12.9+deb12-amd64} {amd64 6.1.0-10-amd64} {rt-amd64 6.1.0-10-rt-amd64}]" {
		t.Errorf("got %s", got)
	}
	for kernel, want := range map[string]string{
		"6.1.0-59-amd64": "amd64", "6.1.0-0.deb11.5-rt-amd64": "rt-amd64", "6.12.74+deb13+1-amd64": "6.12-amd64", "6.1.0-9-cloud-amd64": "", "6.8.12-4-pve": "", "": "",
	} {
		if f, _ := flavourOf(suite, kernel); f.name != want {
			t.Errorf("%s is of %q, want %q", kernel, f.name, want)
		}
	}
	_, err := chooseFlavours(suite, []string{"generic"})
	repotest.WantError(t, err, `"generic"`, "6.12-amd64, amd64, rt-amd64")
}

func TestRelationsOfDebiansDriver(t *testing.T) {
	j := newJob(t)
	pretend(t, j, nextKernel, "nvidia-kernel-dkms")
	modules, _ := j.release.newest(packageName(nextKernel))
	for field, want := range map[string]string{
		"Depends":   "kmod, mofed-tools (>= 3-1), firmware (>= 535-1), support (>= 535-1), lsb-release, linux-image-6.1.0-10-amd64 | linux-image-6.1.0-10-amd64-unsigned",
		"Provides":  "mofed-kernel-modules, nvidia-kernel-535",
		"Conflicts": "mofed-a-dkms",
	} {
		if got := modules.Control.Get(field); got != want {
			t.Errorf("%s: %s\nwant %s", field, got, want)
		}
	}
	meta, _ := j.release.newest(packageName("amd64"))
	testenv.Contains(t, meta.Control.Get("Breaks"), "linux-image-amd64 (>> 6.1.38-2), linux-headers-amd64 (>> 6.1.38-2), firmware (>> 535-1), support (>> 535-1)")
}

func TestASplitKernelIsKeptBackWhole(t *testing.T) {
	j := newJob(t)
	pretend(t, j, nextKernel)
	j.suite = debian(t, "535", basePrefix+nextKernel)
	if added := pretend(t, j, nextKernel); added != "amd64 1-1+b1" {
		t.Errorf("a metapackage that knows no parts was followed by %q", added)
	}
	testenv.Contains(t, j.release.members[0].Control.Get("Breaks"), "linux-base-amd64 (>> 6.1.38-2), linux-modules-amd64 (>> 6.1.38-2)")
}

func TestAudit(t *testing.T) {
	j := newJob(t)
	want := func(newest bool, problems, notes int, words ...string) {
		t.Helper()
		var proof resolver.Proof
		if j.release.audit(j.suite, newest, &proof); len(proof.Problems) != problems || len(proof.Notes) != notes {
			t.Errorf("got %+v", proof)
		}
		testenv.Contains(t, fmt.Sprint(proof), words...)
	}
	want(true, 0, 0)
	pretend(t, j, kernel)
	want(true, 1, 0, nextKernel+", which linux-image-amd64 installs, has no modules", "--flavour amd64")
	want(false, 0, 1, nextKernel)
	pretend(t, j, nextKernel, "nvidia-kernel-dkms")
	want(true, 0, 0, "each current kernel")
	j.suite = debian(t, "550")
	want(true, 1, 0, "nvidia-kernel-dkms (= 535-1), and Debian has 550-1")
	j.release = &release{members: newJob(t).release.members, older: j.release.members}
	want(true, 1, 0, nextKernel, "has no modules")
}

func TestLiveDropsWhatNoNodeWillInstall(t *testing.T) {
	j := newJob(t)
	today := j.suite
	j.suite = debian(t, "535", imagePrefix+"6.1.0-1-amd64-unsigned")
	for _, run := range [][]string{{"6.1.0-1-amd64"}, {kernel}, {kernel, "mofed-b-dkms"}} {
		pretend(t, j, run[0], run[1:]...)
	}
	var packages []aptrepo.Package
	for _, m := range j.release.members {
		packages = append(packages, m.Package)
	}
	live := Live(today, packages)
	if want := slices.Concat(packages[:2], packages[5:]); !reflect.DeepEqual(live, want) {
		t.Errorf("kept %d packages, want %d", len(live), len(want))
	}
}

func TestFollowingNeverGivesNodesLess(t *testing.T) {
	j := newJob(t)
	j.signer = "certificate 1"
	pretend(t, j, kernel, "mofed-b-dkms")
	j.signer, j.With, j.DryRun = unsigned, nil, true
	p, _ := j.plan(kernel)
	if result, err := j.follow(t.Context(), p); err != nil || result.Added || !result.Signed {
		t.Errorf("modules that hold more than was asked for gave %+v, %v", result, err)
	}
	p, _ = j.plan(nextKernel)
	_, err := j.follow(t.Context(), p)
	repotest.WantError(t, err, "--with mofed-b-dkms and --sign-key", "--kernel "+nextKernel)
}

func TestRefusals(t *testing.T) {
	j := newJob(t)
	for _, name := range []string{"mofed-tools", "firmware", "nvidia-kernel-535", "absent"} {
		_, err := j.findSource(name, false)
		repotest.WantError(t, err, "no DKMS package "+name, "[mofed-b-dkms]")
	}
	_, err := j.identifyHeaders("6.1.0-0-absent")
	repotest.WantError(t, err, "pass its header packages with --headers")
	j.release.members = j.release.members[1:]
	_, err = j.plan(kernel)
	repotest.WantError(t, err, "no DKMS package of the kernel driver")
	for _, bad := range []string{"", "amd64", "6.1/../x", "6.1 x", "6.1;x", "6.1\n"} {
		repotest.WantError(t, dkms.CheckKernel(bad), "not a kernel release")
	}
}

func TestWatcherCountsEachPhase(t *testing.T) {
	var out strings.Builder
	w := watch(progress.New(&out))
	w.stop()
	for _, step := range [][2]string{
		{"Cleaning\n", "starting"}, {"checking for gcc... yes\nchecking for", "configuring: 1 checks"}, {" ld\n CONFTEST: x\n", "configuring: 3 checks"},
		{"checking a... checking b... yes\n", "configuring: 5 checks"},
		{"...", "configuring: 8 checks"}, {"..\n", "configuring: 10 checks"}, {".  CC [M]  a.o\n.# CC [M]  b.o\nchecking again\n", "compiling: 2 files"},
	} {
		fmt.Fprint(w, step[0])
		testenv.Contains(t, w.status(), step[1])
	}
	testenv.Contains(t, out.String(), "s configuring\n", "s compiling\n")
}

func FuzzParseRecipe(f *testing.F) {
	f.Add("mofed-a-dkms, nvidia-kernel-dkms (= 535-1); certificate 1")
	f.Fuzz(func(t *testing.T, text string) {
		if r := parseRecipe(text); !reflect.DeepEqual(parseRecipe(r.String()), r) || !r.covers(r) {
			t.Errorf("%q reads back as %q", text, r)
		}
	})
}

func TestSigner(t *testing.T) {
	testenv.Need(t, "openssl")
	dir := t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"a", "b"} {
		testenv.Run(t, "openssl", "req", "-x509", "-nodes", "-subj", "/CN="+name, "-newkey", "rsa:2048", "-keyout", file(name+".key"), "-out", file(name+".pem"))
	}
	testenv.Run(t, "openssl", "x509", "-in", file("a.pem"), "-outform", "DER", "-out", file("a.der"))
	pem, err := describeSigner(file("a.key"), file("a.pem"))
	if der, derErr := describeSigner(file("a.key"), file("a.der")); err != nil || derErr != nil || pem != der {
		t.Errorf("one certificate is %q (%v) and %q (%v)", pem, err, der, derErr)
	}
	if _, err := describeSigner(file("b.key"), file("a.der")); err == nil || !strings.Contains(err.Error(), "does not match") {
		t.Errorf("another certificate's key gave %v", err)
	}
	if _, err := describeSigner(file("absent"), file("a.der")); !os.IsNotExist(err) {
		t.Errorf("a missing key gave %v", err)
	}
}

func TestScriptsPassShellcheck(t *testing.T) {
	for _, script := range []string{prepareScript, buildScript, signScript} {
		testenv.Shellcheck(t, script)
	}
	watch, _ := dkms.KernelWatch("mofed-kernel-modules-" + kernel)
	testenv.Shellcheck(t, string(watch.Members()["postinst"]))
}
