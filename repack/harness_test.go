package repack

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/elfinfo"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// fixture repacks a few vendor packages for a miniature Debian. In its texts, T stands for the triplet.
type fixture struct {
	*testing.T
	dir     string
	debs    []string
	recipes string // entries of a recipe file
	options Options

	suite   *resolver.Suite
	plan    *Plan
	written []Written
}

func withTriplet(text string) string {
	return strings.ReplaceAll(text, "/lib/T", "/lib/"+fspath.Triplet(runtime.GOARCH))
}

func miniatureDebian(t *testing.T) *resolver.Suite {
	index, listing := "", map[string][]string{}
	for fields, files := range map[string]string{
		"libc6":                      "/lib/T/libc.so.6",
		"zlib1g":                     "/lib/T/libz.so.1",
		"coreutils\nEssential: yes":  "",
		"passwd":                     "/usr/sbin/groupadd",
		"cron":                       "/etc/cron.d/.placeholder",
		"libfoo1":                    "/usr/lib/T/libfoo.so.1 /usr/lib/T/foo/libdebian.so /usr/lib/debug/.dwz/foo.debug",
		"foo":                        "/usr/sbin/foo /etc/foo/foo.conf /usr/share/foo/table /lib/systemd/system/foo.service /lib/systemd/system/foo-port@.service /lib/udev/rules.d/60-foo.rules",
		"plugins\nProvides: libold1": "/usr/lib/T/libefa.so.1",
		"rdma-core":                  "", "dkms": "", "kmod": "", "make": "", "gcc": "", "libc6-dev": "",
	} {
		index += "Package: " + fields + "\nVersion: 2.0\nArchitecture: " + runtime.GOARCH + "\n\n"
		for _, file := range strings.Fields(withTriplet(files)) {
			listing[file] = strings.Fields(fields)[:1]
		}
	}
	suite, err := resolver.NewSuite("bookworm", runtime.GOARCH, index, listing)
	if err != nil {
		t.Fatal(err)
	}
	return suite
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	testenv.Need(t, "patchelf")
	return &fixture{T: t, dir: t.TempDir(), suite: miniatureDebian(t), options: Options{Release: "24.04-1"}}
}

func (t *fixture) spec(fields string, files ...deb.File) deb.Spec {
	if !strings.Contains(fields, "Architecture:") {
		fields += "\nArchitecture: " + runtime.GOARCH
	}
	for i := range files {
		files[i].Path, files[i].Link = withTriplet(files[i].Path), withTriplet(files[i].Link)
	}
	return debtest.Spec(t, "Package: "+fields, files...)
}

func (t *fixture) vendor(fields string, files ...deb.File) { t.save(t.spec(fields, files...)) }

func (t *fixture) save(spec deb.Spec) { t.debs = append(t.debs, debtest.Save(t, t.dir, spec)) }

func (t *fixture) elf(name string, library elftest.Library) deb.File {
	library.Strings = mapped(library.Strings, withTriplet)
	return deb.File{Path: name, Mode: 0o755, Data: library.Build(t)}
}

func (t *fixture) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *fixture) try() error {
	recipeDir := t.TempDir()
	t.must(os.WriteFile(filepath.Join(recipeDir, "fixture.yaml"), []byte("format: 1\nrecipes: ["+t.recipes+"]"), 0o644))
	book, err := recipes.Load(recipeDir)
	t.must(err)
	inventory, err := Scan(t.Context(), t.debs, t.TempDir(), nil)
	if err != nil {
		return err
	}
	defer inventory.Close()
	if t.plan, err = NewPlan(t.Context(), inventory, book, t.suite, t.options); err != nil {
		return err
	}
	t.written, err = inventory.Write(t.Context(), t.plan.Packages, t.TempDir(), nil)
	return err
}

// repack must succeed, and its result must pass the proof.
func (t *fixture) repack() {
	t.Helper()
	t.must(t.try())
	packages := mapped(t.written, func(w Written) resolver.Package { return w.Package })
	proof, err := t.suite.Prove(t.Context(), packages, resolver.ProofOptions{With: []string{"foo", "libfoo1", "plugins"}})
	t.must(err)
	t.must(proof.Err())
}

func (t *fixture) wantFailure(parts ...string) {
	t.Helper()
	err := t.try()
	if err == nil {
		t.Fatal("the repack should fail")
	}
	testenv.Contains(t, err.Error(), parts...)
}

// outcome is one of our packages, read back from its file.
type outcome struct {
	*fixture
	PackagePlan
	path    string
	fields  control.Paragraph
	members map[string][]byte
	files   map[string]deb.File
}

func (t *fixture) ours(name string) outcome {
	t.Helper()
	i := slices.IndexFunc(t.plan.Packages, func(p Package) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("%s is not published; left out: %+v", name, t.plan.LeftOut)
	}
	archive, files := debtest.Load(t, t.written[i].Path)
	return outcome{t, t.written[i].Plan, t.written[i].Path, archive.Control, archive.Members, files}
}

func (t *fixture) equal(what, got, want string) {
	t.Helper()
	if want = withTriplet(want); got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// wantFields compares control fields; in their values, =V stands for our exact version of a 1.0-1.
func (o outcome) wantFields(namesAndValues ...string) {
	o.Helper()
	short := strings.NewReplacer(" (= 1.0-1"+o.suffix()+")", "=V", " (= 24.04-1"+o.suffix()+")", "=V")
	for pair := range slices.Chunk(namesAndValues, 2) {
		o.equal(o.Name+" "+pair[0], short.Replace(o.fields.Get(pair[0])), pair[1])
	}
}

func (o outcome) suffix() string { return o.Version[strings.Index(o.Version, "+mofedeb"):] }

// wantTree compares the files and links, less the documentation that each package is given.
func (o outcome) wantTree(want ...string) {
	o.Helper()
	var got []string
	for name, file := range o.files {
		if file.Kind != deb.Directory && !recipes.MatchesFile(name, "copyright", "changelog*", "/usr/share/lintian") {
			got = append(got, strings.TrimSuffix(name+" -> "+file.Link, " -> "))
		}
	}
	slices.Sort(got)
	o.equal(o.Name, "\n"+strings.Join(got, "\n"), "\n"+strings.Join(slices.Sorted(slices.Values(mapped(want, withTriplet))), "\n"))
}

func (o outcome) content(name string) string { return string(o.files[name].Data) }

func (o outcome) runPath(name string) string {
	facts, err := elfinfo.Read(strings.NewReader(o.content(name)))
	o.must(err)
	return strings.Join(facts.SearchPath(), ":")
}

func (o outcome) changes(kind ChangeKind) string {
	var subjects []string
	for _, change := range o.Changes {
		if change.Kind == kind {
			subjects = append(subjects, change.Subject)
		}
	}
	return strings.Join(subjects, " ")
}
