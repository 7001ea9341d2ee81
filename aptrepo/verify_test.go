package aptrepo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
)

func TestVerifyNoticesDamageToAnyFile(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Add("24.04-1")
	r.Add("24.10-1")
	r.Verify()
	for name, kind := range r.Tree() {
		if kind[0] == 'd' || name == "catalog.asc" {
			continue
		}
		good, file := r.Read(name), filepath.Join(r.Dir, name)
		damages := []func() error{
			func() error { return os.Remove(file) },
			func() error { return os.WriteFile(file, []byte(good+"x"), 0o644) },
		}
		if good != "" {
			damages = append(damages, func() error { return os.WriteFile(file, append([]byte{^good[0]}, good[1:]...), 0o644) })
		}
		for _, damage := range damages {
			repotest.Check(t, damage())
			if problems := r.Problems(); len(problems) != 1 || !strings.Contains(problems[0], name) {
				t.Fatalf("damage to %s gave %q", name, problems)
			}
		}
		repotest.Check(t, os.WriteFile(file, []byte(good), 0o644))
	}

	shell(t, r.Dir, "rm dists/bookworm/InRelease; echo x >dists/bookworm/non-free/binary-amd64/Packages")
	r.Resign()
	r.Verify()

	for key, want := range map[string]int{r.KeyFile: 0, r.Dir + "/" + keyringFile: 0, repotest.KeyFile(t): 1} {
		data, err := os.ReadFile(key)
		repotest.Check(t, err)
		result, err := aptrepo.Verify(t.Context(), r.Dir, aptrepo.VerifyOptions{Trusted: [][]byte{data}})
		if repotest.Check(t, err); len(result.Problems) != want {
			t.Errorf("with %s: %q", key, result.Problems)
		}
	}
	shell(t, r.Dir, "cp "+r.KeyFile+" backup")
	if problems := r.Problems(); len(problems) != 1 || !strings.Contains(problems[0], "backup is a secret key") {
		t.Errorf("a stray key gave %q", problems)
	}
}

func TestPageShowsAndEscapesEverything(t *testing.T) {
	t.Parallel()
	const markup = `</script><img src=x onerror="x()">`
	r := repotest.New(t)
	_, err := r.TryAdd(repotest.Build("24.04-1"), func(_ aptrepo.Build, c *aptrepo.Content) {
		c.Proof, c.Packages[2].Licence = append(c.Proof, markup), "none"
		c.Packages[0].Licence, c.Packages[0].Redistributable = markup, false
		c.Packages[1].Control.Set("Description", markup+c.Packages[1].Control.Get("Description"))
	})
	repotest.Check(t, err)
	page := r.Read("index.html")
	if strings.Contains(page, "<img") || strings.Count(page, "&lt;/script&gt;&lt;img") != 3 {
		t.Errorf("markup is not escaped:\n%s", page)
	}
	for _, want := range []string{r.Options.Keys.Fingerprints()[0], "Suites: bookworm\n", "bookworm-24.04", "BSD-2-Clause", "not redistributable", "Nothing is removed.",
		"4 packages", ">mofed-archive-keyring</a>", "apt install mofed-all<", "--fingerprint " + r.Options.Keys.Fingerprints()[0] + "<", "a metapackage"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	for _, link := range strings.Split(page, `<a href="`)[1:] {
		target, _, _ := strings.Cut(link, `"`)
		r.Read(target)
	}
}
