package compat

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/elftest"
	"mofedeb/internal/testkit/pgptest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/resolver"
)

const (
	release = "1.0.0"
	frozen  = "../../../testdata/released/" + release

	first, second, third = "24.10-1.1.4.0", "24.10-2.1.8.0", "24.10-3.2.5.0"
)

// A desk is a user's directory, with keys, recipes and a vendor's site. Commands name
// its files by relative paths, so that their output holds no path of this machine.
type desk struct {
	t            *testing.T
	program, dir string
	vendor       *pgptest.Key
	site         *bundletest.Site
	// printed holds each command's JSON, by the name of its frozen file.
	printed map[string][]byte
}

func newDesk(t *testing.T, program string) *desk {
	testenv.Need(t, "patchelf")
	d := &desk{t: t, program: program, dir: t.TempDir(), vendor: pgptest.NewKey(t), site: bundletest.NewSite(t), printed: map[string][]byte{}}
	d.write("key.asc", read(t, repotest.KeyFile(t)))
	d.write("vendor.asc", d.vendor.Public)
	d.write("recipes/site.yaml", read(t, frozen+"/recipes/site.yaml"))

	// Only Debian's indexes and the tool's own package are shared with other tests.
	_, err := resolver.Fingerprint(t.Context(), debindex.Options{Suite: "bookworm", Architecture: "amd64", CacheDir: testenv.CacheDir(t)})
	repotest.Check(t, err)
	repotest.Check(t, os.MkdirAll(d.path("cache/mofedeb"), 0o755))
	indexes, _ := filepath.Glob(testenv.CacheDir(t) + "/debian-*")
	for _, dir := range append(indexes, testenv.CacheDir(t)+"/tool") {
		repotest.Check(t, os.MkdirAll(dir, 0o755))
		repotest.Check(t, os.Symlink(dir, d.path("cache/mofedeb/"+filepath.Base(dir))))
	}
	return d
}

func (d *desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d *desk) write(name string, data []byte) { write(d.t, d.path(name), data) }

func read(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	repotest.Check(t, err)
	return data
}

func write(t *testing.T, file string, data []byte) {
	t.Helper()
	repotest.Check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	repotest.Check(t, os.WriteFile(file, data, 0o644))
}

// run runs a command line, split at spaces, and returns its standard output.
func (d *desk) run(wantStatus int, line string) []byte {
	d.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(d.t.Context(), d.program, strings.Fields(line)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, &stdout, &stderr
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+d.path("cache"), "XDG_CONFIG_HOME="+d.path("config"), "MOFEDEB_VENDOR_URL="+d.site.URL)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantStatus {
		d.t.Fatalf("mofedeb %s: %v, want exit status %d\n%s%s", line, err, wantStatus, &stdout, &stderr)
	}
	return stdout.Bytes()
}

func (d *desk) json(name string, wantStatus int, line string) {
	d.t.Helper()
	d.printed[name] = d.run(wantStatus, line+" --json")
}

// offer puts a release on the site, and returns its short name.
func (d *desk) offer(version string) string {
	t, dir := d.t, d.t.TempDir()
	fields := func(name, more string) string { return "Package: " + name + "\nVersion: " + version + "\n" + more }
	library := elftest.Library{Soname: "libfabricagent.so.1", Needed: []string{"libsitemetrics.so.1"},
		Strings: []string{"/etc/fabric-agent.d/agent.conf", "/var/run/fabric-agent", "/usr/share/fabric-agent/table"}}
	agent := debtest.Spec(t, fields("fabric-agent", "Depends: vendor-installer, site-sed"),
		debtest.Executable("/usr/bin/fabric-agent", "#!/bin/sh\ncat /usr/share/fabric-agent/table /etc/fabric-agent.d/agent.conf\n"),
		debtest.Text("/usr/lib/libfabricagent.so.1", string(library.Build(t))),
		debtest.Text("/etc/fabric-agent.d/agent.conf", "level = 1\n"),
		debtest.Text("/lib/systemd/system/fabric-agent.service", "[Service]\nExecStart=/usr/bin/fabric-agent\n[Install]\nWantedBy=multi-user.target\n"),
		debtest.Text("/usr/share/fabric-agent/table", version+"\n"),
		debtest.Text("/usr/share/fabric-agent/fixed", "fixed\n"),
		debtest.Text("/usr/share/fabric-agent/junk", "junk\n"))
	agent.Members["postinst"] = []byte("#!/bin/sh\n# " + version + "\n")
	fixture := bundletest.New(t,
		debtest.Save(t, dir, agent),
		debtest.Write(t, dir, fields("mlnx-ofed-all-user-only", "Architecture: all\nDepends: fabric-agent, ibverbs-utils, relic, site-firmware")),
		debtest.Write(t, dir, fields("ibverbs-utils", "Conflicts: libopenmpi3"),
			debtest.Executable("/usr/bin/ibv_devices", "#!/bin/sh\n"), debtest.Executable("/usr/bin/ibstat", "#!/bin/sh\n")),
		debtest.Write(t, dir, fields("relic", "Depends: python2.4"), debtest.Executable("/usr/bin/relic", "#!/bin/sh\n")),
		debtest.Write(t, dir, fields("site-firmware", ""), debtest.Text("/opt/site/firmware", "signed\n")),
		debtest.Write(t, dir, fields("site-updater", ""), debtest.Text("/opt/site/updater", "")),
		debtest.Write(t, dir, fields("site-sed", ""), debtest.Text("/opt/site/sed", "")),
		debtest.Write(t, dir, fields("unwanted", "")))
	fixture.Version = version
	d.site.Add("mlnx_ofed/"+version+"/debian12.5/x86_64", fixture.Signed(d.vendor).Flat())
	return "mofed:" + version
}

const (
	input     = " --suite bookworm --arch amd64 --vendor-key vendor.asc --recipes recipes --exclude unwanted --with openmpi-bin"
	buildLine = input + " --out repository --key key.asc"
)

// configureSync writes the frozen configuration, pointed at this test's servers, and returns the registry's address.
func (d *desk) configureSync() string {
	registry := strings.TrimPrefix(repotest.Registry(d.t), "http://")
	filled := strings.NewReplacer("$SITE", d.site.URL, "$REGISTRY", registry).Replace(string(read(d.t, frozen+"/sync.yaml")))
	d.write("sync.yaml", []byte(filled))
	return registry
}

// readRepository runs the commands that need only the text files of a repository.
func (d *desk) readRepository() {
	d.json("repo-list", 0, "repo list repository")
	d.json("repo-list-release", 0, "repo list repository "+first)
	d.json("repo-diff", 0, "repo diff repository")
	d.json("licences", 0, "licences repository")
}
