package aptrepo_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

const keyringFile = "mofedeb-archive-keyring.gpg"

func client(r *repotest.Repo, distribution string) *repotest.Apt {
	return repotest.NewApt(r.T, "copy:"+r.Dir, distribution, r.Read(keyringFile))
}

func TestAptReadsPackagesContentsAndSources(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "dpkg-source")
	r := repotest.New(t)
	work := t.TempDir()
	script := `mkdir -p tool-1/debian/source; cd tool-1; echo '3.0 (native)' >debian/source/format; echo hello >README
printf 'Source: mofed-tool\nMaintainer: A <a@example.org>\n\nPackage: mofed-tool\nArchitecture: any\n' >debian/control
printf 'mofed-tool (1+mofedeb1~deb12) bookworm; urgency=low\n\n  * x\n\n -- A <a@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n' >debian/changelog
dpkg-source -b .; echo 'Format: 1.8' >../mofed-tool_1_amd64.changes`
	shell(t, work, script)
	_, err := r.TryAdd(repotest.Build("24.04-1"), func(_ aptrepo.Build, c *aptrepo.Content) {
		c.Sources = []aptrepo.Source{{DSC: work + "/mofed-tool_1+mofedeb1~deb12.dsc", Extra: []string{work + "/mofed-tool_1_amd64.changes"}}}
	})
	repotest.Check(t, err)
	r.Verify()

	apt := client(r, "bookworm")
	repotest.Check(t, os.WriteFile(apt.Dir+"/etc/apt/apt.conf.d/contents", []byte(`Acquire::IndexTargets::deb::Contents-deb {
MetaKey "$(COMPONENT)/Contents-$(ARCHITECTURE)"; ShortDescription "Contents"; Description "Contents"; };`), 0o644))
	if got := apt.Fetch(); got != "24.04-1" {
		t.Errorf("apt fetched %q", got)
	}
	_, err = apt.Try("apt-get", "source", "mofed-tool")
	repotest.Check(t, err)
	got := shell(t, apt.Dir, "cat cwd*/mofed-tool-*/README var/lib/apt/lists/*Contents-amd64")
	want := "hello\nopt/mofed/bin/tool net/mofed-tool\nopt/mofed/lib/a file net/mofed-libstack\nopt/mofed/release net/mofed-all\n" +
		"usr/share/doc/mofed-archive-keyring/changelog.gz non-free/misc/mofed-archive-keyring\n" +
		"usr/share/doc/mofed-archive-keyring/copyright non-free/misc/mofed-archive-keyring\n" +
		"usr/share/keyrings/mofedeb-archive-keyring.gpg non-free/misc/mofed-archive-keyring\n"
	if got != want {
		t.Errorf("the source and Contents are\n%s\nwant\n%s", got, want)
	}
	shell(t, r.Dir, "ls pool/mofed-tool/*/mofed-tool_1_amd64.changes")
	for name := range r.Tree() {
		if strings.HasSuffix(name, ".deb") && strings.ContainsAny(name, "+~:") {
			t.Errorf("%s has a character that S3 mishandles", name)
		}
	}
}

func shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestSameInputGivesSameBytes(t *testing.T) {
	a := repotest.New(t)
	b := a.Elsewhere()
	a.Add("24.04-1")
	a.Add("24.10-1")
	defer syscall.Umask(syscall.Umask(0o077))
	b.Add("24.04-1")
	_, err := b.TryAdd(repotest.Build("24.10-1"), func(_ aptrepo.Build, c *aptrepo.Content) { slices.Reverse(c.Packages) })
	repotest.Check(t, err)
	if !maps.Equal(a.Tree(), b.Tree()) {
		t.Errorf("the trees differ:\n%s", shell(t, "/", fmt.Sprintf("diff -r %s %s; ls -lR %[2]s", a.Dir, b.Dir)))
	}
	before := a.Tree()
	a.Add("24.10-1")
	if !maps.Equal(before, a.Tree()) {
		t.Error("the same build changed the repository")
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	cut := func(p *aptrepo.Package) { repotest.Check(t, os.Truncate(p.Path, p.Size-20)) }
	tool := func(text string) aptrepo.Package {
		return repotest.Deb(t, "mofedeb", "1.0", "amd64", "", "usr/bin/mofedeb", text)
	}
	r := repotest.New(t)
	_, err := r.TryAdd(repotest.Build("24.04-1"), func(_ aptrepo.Build, c *aptrepo.Content) { c.Packages = append(c.Packages, tool("one")) })
	repotest.Check(t, err)
	before := r.Tree()
	for want, edit := range map[string]func(c *aptrepo.Content){
		"cut short":            func(c *aptrepo.Content) { cut(&c.Packages[0]) },
		"by 20 bytes":          func(c *aptrepo.Content) { cut(&c.Packages[0]); repotest.Rehash(t, &c.Packages[0]) },
		"not a Debian package": func(c *aptrepo.Content) { c.Packages[0].Path = r.KeyFile },
		"not the recorded":     func(c *aptrepo.Content) { c.Packages[0].SHA256 = strings.Repeat("0", 64) },
		"bad SHA256":           func(c *aptrepo.Content) { c.Packages[0].SHA256 = "" },
		"no such file":         func(c *aptrepo.Content) { repotest.Check(t, os.Remove(c.Packages[1].Path)) },
		"no packages":          func(c *aptrepo.Content) { c.Packages = nil },
		"../x": func(c *aptrepo.Content) {
			c.Packages[0].Control = control.New("Package", "../x", "Version", "1", "Architecture", "all")
		},
		"is for arm64":     func(c *aptrepo.Content) { c.Packages[0] = repotest.Deb(t, "mofed-x", "1", "arm64", "", "x", "") },
		"with other bytes": func(c *aptrepo.Content) { c.Packages = append(c.Packages, tool("two")) },
		"the repository makes": func(c *aptrepo.Content) {
			c.Packages[0] = repotest.Deb(t, "mofed-archive-keyring", "9", "all", "", "x", "")
		},
		"neither a .dsc nor ot": func(c *aptrepo.Content) { c.Sources = []aptrepo.Source{{}} },
	} {
		_, err := r.TryAdd(repotest.Build("24.10-1"), func(_ aptrepo.Build, c *aptrepo.Content) { edit(c) })
		repotest.WantError(t, err, want)
		if !maps.Equal(before, r.Tree()) {
			t.Fatalf("%s: the directory changed", want)
		}
	}
	_, err = r.TryAdd(repotest.Build("24.10-1"), func(_ aptrepo.Build, c *aptrepo.Content) { c.Packages = append(c.Packages, tool("one")) })
	repotest.Check(t, err)
	if n := strings.Count(r.Read("dists/bookworm/non-free/binary-amd64/Packages"), "Package: mofedeb\n"); n != 1 {
		t.Errorf("a file shared by two releases is listed %d times", n)
	}

	fresh := r.Elsewhere()
	parent := fresh.Dir
	fresh.Dir += "/a/b"
	_, err = fresh.TryAdd(repotest.Build("24.10-1"), func(_ aptrepo.Build, c *aptrepo.Content) { cut(&c.Packages[0]) })
	repotest.WantError(t, err, "cut short")
	if _, err := os.Stat(parent); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a failed first build left %s: %v", parent, err)
	}
}

func TestOpenRefusals(t *testing.T) {
	t.Parallel()
	nothing := func(*aptrepo.Repository) error { return nil }
	r := repotest.New(t)
	repotest.Check(t, os.MkdirAll(r.Dir+"/dists", 0o755))
	repotest.WantError(t, r.Try(nothing), "holds dists but no catalog.asc")

	r = repotest.New(t)
	r.Options.Create = false
	repotest.WantError(t, r.Try(nothing), "not a mofedeb repository")
	for _, url := range []string{"example.org/x", "https://example.org/$(id)", "https://example.org/a\nTrusted: yes", "https://u:hunter2@example.org"} {
		r.Options.URL = url
		err := r.Try(nothing)
		if repotest.WantError(t, err, "URL"); strings.Contains(err.Error(), "hunter2") {
			t.Error("the error repeats a password")
		}
	}

	r = repotest.New(t)
	r.Add("24.04-1")
	catalog := r.Read("catalog.asc")
	for edited, want := range map[string]string{
		strings.Replace(catalog, `"keep": 3`, `"keep": 4`, 1):     "changed after it was signed",
		strings.Replace(catalog, `"format": 1`, `"format": 2`, 1): "upgrade mofedeb",
		strings.Replace(catalog, `"index.html"`, `"../x"`, 1):     "bad entry",
		catalog[:len(catalog)/2]:                                  "not a whole",
	} {
		repotest.Check(t, os.WriteFile(r.Dir+"/catalog.asc", []byte(edited), 0o644))
		repotest.WantError(t, r.Try(nothing), want)
	}
}

func TestPublishersTakeTurns(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	first, err := aptrepo.Open(t.Context(), r.Dir, r.Options)
	repotest.Check(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	impatient := r.Options
	impatient.Notify = func(string) { cancel() }
	if _, err := aptrepo.Open(ctx, r.Dir, impatient); !errors.Is(err, context.Canceled) {
		t.Fatalf("a second publisher got %v, want to wait until cancelled", err)
	}

	var waiting, done sync.WaitGroup
	for i := range 6 {
		waiting.Add(1)
		other, once := *r, sync.OnceFunc(waiting.Done)
		other.Options.Keep, other.Options.Notify = 6, func(string) { once() }
		done.Go(func() {
			defer once()
			if _, err := other.TryAdd(repotest.Build(fmt.Sprint("24.04-", i)), nil); err != nil {
				t.Error(err)
			}
		})
	}
	waiting.Wait()
	repotest.Check(t, first.Close())
	done.Wait()
	r.Verify()
	if n := strings.Count(r.Read("dists/bookworm/non-free/binary-amd64/Packages"), "Package: mofed-all\n"); n != 6 {
		t.Errorf("%d of 6 releases are listed", n)
	}
}

func TestExtendAndReadBack(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	build := r.Add("24.04-1")
	modules := repotest.Deb(t, "mofed-kernel-modules-6.1", "1", "amd64", "", "lib/modules/x.ko", "")
	r.Do(func(repository *aptrepo.Repository) error {
		scratch, err := repository.TempDir()
		repotest.Check(t, err)
		shell(t, scratch, "install -m 644 "+modules.Path+" modules.deb")
		modules.Path = scratch + "/modules.deb"
		for range 2 {
			repotest.Check(t, repository.Extend(t.Context(), build, []aptrepo.Package{modules}, nil))
		}
		manifest, err := repository.Manifest(build)
		repotest.Check(t, err)
		packages, err := repository.Packages(build)
		repotest.Check(t, err)
		if string(manifest) != string(repotest.Stack(t, build).Manifest) || len(packages) != 4 || packages[1].SHA256 != modules.SHA256 {
			t.Errorf("read back %s and %+v", manifest, packages)
		}
		source, _ := os.Stat(modules.Path)
		if pooled, _ := os.Stat(packages[1].Path); !os.SameFile(source, pooled) {
			t.Error("the package was copied, not linked")
		}
		return nil
	})
	apt := client(r, "bookworm-24.04")
	apt.Fetch()
	_, err := apt.Try("apt-get", "download", "mofed-kernel-modules-6.1")
	repotest.Check(t, err)
	r.Prune()
	r.Verify()
}

func TestKeyringPackageIsKnownBeforehand(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	var promised [2]aptrepo.Package
	for i := range promised {
		r.Do(func(repository *aptrepo.Repository) (err error) {
			if promised[i], err = repository.KeyringPackage(); err == nil {
				shell(t, r.Dir, "dpkg-deb --fsys-tarfile "+promised[i].Path+" | tar t ./"+strings.Join(promised[i].Files, " ./"))
			}
			return err
		})
		r.Add(fmt.Sprint("24.04-", i))
	}
	if promised[0].SHA256 != promised[1].SHA256 || !strings.Contains(r.Read("dists/bookworm/non-free/binary-amd64/Packages"), promised[0].SHA256) {
		t.Errorf("the keyring package changed: %+v", promised)
	}
}

func TestDatesOnlyAdvanceAndNeverPassTheClock(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Options.Time = time.Unix(0, 0)
	r.Add("24.04-1")
	last := releaseTime(r, "Date")
	if !last.Equal(repotest.Epoch()) {
		t.Errorf("dated %s, want the key's creation", last)
	}
	r.Options.Time = time.Time{}
	for range 3 {
		r.Resign()
		date := releaseTime(r, "Date")
		if !date.After(last) || date.After(time.Now()) {
			t.Errorf("dated %s after %s", date, last)
		}
		last = date
	}
	if !strings.Contains(r.Read("mofedeb.sources"), "URIs: file:"+filepath.ToSlash(r.Dir)+"\n") {
		t.Errorf("the sources file does not lead to the directory:\n%s", r.Read("mofedeb.sources"))
	}
}

// releaseTime is zero for a missing field.
func releaseTime(r *repotest.Repo, field string) time.Time {
	_, after, _ := strings.Cut(r.Read("dists/bookworm/Release"), "\n"+field+": ")
	line, _, _ := strings.Cut(after, "\n")
	date, _ := time.Parse(time.RFC1123, line)
	return date
}
