package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/prebuilt"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// A new flag has to be remembered, or listed here.
func TestEachFlagIsRememberedOrForOneRun(t *testing.T) {
	oneRun := strings.Fields(`suite out arch kernel headers flavour release unset json rebuild keep-roots
		allow-foreign allow-removal sha256
		mirror debian-keyring vendor-key vendor-url cache-limit key gpg-key passphrase-file
		url keep valid-for`)
	for command, remembered := range map[*cli.Command][]string{buildCommand(): pipeline.Remembered(), modulesCommand(): prebuilt.Remembered()} {
		for _, flag := range command.Flags {
			name := flag.Names()[0]
			if !slices.Contains(remembered, name) && !slices.Contains(oneRun, name) {
				t.Errorf("%s --%s is not in the table of settings", command.Name, name)
			}
			remembered = slices.DeleteFunc(remembered, func(other string) bool { return other == name })
		}
		if len(remembered) > 0 {
			t.Errorf("%s has no flags %q", command.Name, remembered)
		}
	}
}

// fabricBundle has a free package, a proprietary one, and those that are named. The vendor's version is that of all.
func fabricBundle(t *testing.T, version string, files map[string]string) string {
	dir := t.TempDir()
	all := map[string]string{"mlnx-ofed-all": "/usr/share/doc/mlnx-ofed-all/a", "ibdump": "/usr/bin/ibdump", "mxm": "/usr/bin/mxm"}
	maps.Copy(all, files)
	for name, file := range all {
		debtest.Write(t, dir, "Package: "+name+"\nArchitecture: all\nVersion: "+version, debtest.Executable(file, "#!/bin/sh\n"))
	}
	return dir
}

// want runs a command, and returns all that it printed.
func (d *vendorDesk) want(status int, line string, more ...string) string {
	d.t.Helper()
	args := strings.Fields(line)
	if args[0] == "build" {
		args = append(args, "--suite", "bookworm", "--out", d.repo.Dir, "--key", d.repo.KeyFile)
	}
	got, stdout, stderr := d.run(append(args, more...)...)
	if got != status {
		d.t.Fatalf("%s: exit status %d\n%s%s", line, got, stdout, stderr)
	}
	return stdout + stderr
}

func TestARepositoryRemembersHowItWasBuilt(t *testing.T) {
	d := newVendorDesk(t)
	extra := map[string]string{"ibutils": "/usr/bin/ibis"}
	first, second := fabricBundle(t, "24.10-1.1.4.0", extra), fabricBundle(t, "24.10-2.1.8.0", extra)
	source := flatSource(t, "site-tool")
	d.want(0, "build "+first+" --prefix /opt/site --redistributable-only --exclude ibut* --with site-tool --apt-source "+source, "--maintainer", "Site <a@example.org>")
	testenv.Contains(t, d.want(0, "build "+second), "Using the repository's settings for bookworm: --prefix /opt/site", "files to /opt/site")
	d.want(0, "repo prune "+d.repo.Dir+" 24.10-1.1.4.0 --key "+d.repo.KeyFile)
	before := d.repo.Tree()
	testenv.Contains(t, d.want(0, "build "+second), "Nothing has changed")
	if !maps.Equal(d.repo.Tree(), before) {
		t.Error("a repeated build changed the repository")
	}
	index := d.repo.Read("dists/bookworm/non-free/binary-" + prebuilt.Architecture + "/Packages")
	if testenv.Contains(t, index, "Maintainer: Site"); strings.Contains(index, "mofed-mxm") || strings.Contains(index, "mofed-ibutils") {
		t.Errorf("a package that was left out is offered:\n%s", index)
	}
	testenv.Contains(t, d.want(0, "check --json "+d.repo.Dir), `"site-tool"`)

	repotest.Check(t, os.Remove(source))
	testenv.Contains(t, d.want(1, "build "+second), source, "--unset apt-source")
	testenv.Contains(t, d.want(2, "build "+second+" --unset colour"), "one of prefix")
	testenv.Contains(t, d.want(2, "build "+second+" --unset prefix --prefix /opt/a"), "not both")
	// A build that publishes nothing stores its settings too, and one that fails does not.
	testenv.Contains(t, d.want(0, "build "+second+" --unset apt-source --with="), "Nothing has changed", "which were: --with site-tool")
	d.want(1, "build "+second+" --prefix /opt/other --with no-such-package")
	testenv.Contains(t, d.want(0, "build "+second+" --redistributable-only=false --unset exclude"), "files to /opt/site")
	testenv.Contains(t, d.want(0, "build "+second+" --unset prefix --json"), "/opt/mofed/bin/mxm", "/opt/mofed/bin/ibis")
}

func TestTheRepositorysOwnSettingsCanBeUnset(t *testing.T) {
	repo := repotest.New(t)
	repo.Options.URL, repo.Options.Keep, repo.Options.ValidFor = "https://apt.example.org", 7, time.Hour
	repo.Add("24.10-1")
	runRepo(t, 0, "repo resign "+repo.Dir+" --unset url,keep,valid-for --key "+repo.KeyFile)
	testenv.Contains(t, strings.Join(strings.Fields(repo.Read("catalog.asc")), ""), `"settings":{"keep":3}`)
}

func TestABundleKeepsTheReleaseThatItWasGiven(t *testing.T) {
	d := newVendorDesk(t)
	bundle := fabricBundle(t, "24.10-1.1.4.0", nil)
	d.want(0, "build "+bundle+" --release 24.10-1.1.4.1 --exclude mxm --with=")
	testenv.Contains(t, d.want(0, "build "+bundle), "Already published: 24.10-1.1.4.1")
	testenv.Contains(t, d.want(0, "build "+bundle+" --unset exclude"), "Published 24.10-1.1.4.1")
	testenv.Contains(t, d.want(0, "build "+fabricBundle(t, "24.10-2.1.8.0", nil)), "Published 24.10-2.1.8.0")
	testenv.Contains(t, d.want(0, "build "+bundle+" --unset release"), "Published 24.10-1.1.4.0")
	testenv.Contains(t, d.want(0, "build "+bundle), "Already published: 24.10-1.1.4.0")
}

func TestOnlyAnIdlePackageOfTheVendorsGoesUnasked(t *testing.T) {
	d := newVendorDesk(t)
	d.want(0, "build --with= "+fabricBundle(t, "24.10-1.1.4.0", map[string]string{
		"manager": "/usr/sbin/manager", "daemon": "/lib/systemd/system/daemon.service", "manual": "/usr/share/doc/manual/a", "guide": "/usr/share/doc/guide/a",
	}))
	before := d.repo.Tree()
	next := fabricBundle(t, "24.10-2.1.8.0", map[string]string{"guide": "/usr/share/doc/guide/a"})
	refusal := d.want(1, "build --exclude guide --redistributable-only "+next)
	testenv.Contains(t, refusal, "holds a command, ", "holds a service, ", "--exclude leaves it out", "not known to be redistributable", "--allow-removal mofed-manager")
	if strings.Contains(refusal, "mofed-manual") || !maps.Equal(d.repo.Tree(), before) {
		t.Errorf("the manual may go, and nothing may be published:\n%s", refusal)
	}
	testenv.Contains(t, d.want(1, "build --strict --allow-removal manager --allow-removal daemon "+next), "mofed-manual")
	testenv.Contains(t, d.want(0, "build --allow-removal manager --allow-removal mofed-dae* "+next), "mofed-manual")
}

func TestSyncTakesAbsentSettingsFromTheRepository(t *testing.T) {
	d := newVendorDesk(t)
	d.want(0, "build --with= --prefix /opt/site --exclude spare "+fabricBundle(t, "24.10-1.1.4.0", nil))
	config := filepath.Join(t.TempDir(), "mofedeb.yaml")
	sync := func(status int, version, more string) string {
		d.site.Add("mlnx_ofed/"+version+"/debian12.5/"+prebuilt.Architecture, d.release(version).Flat())
		repotest.Check(t, os.WriteFile(config, []byte("format: 1\nout: "+d.repo.Dir+"\nkeys: ["+d.repo.KeyFile+"]\nvendor-keys: ["+d.vendor.File+"]\n"+
			"follow: [{release: 'mofed:"+version+"', suites: [bookworm], architectures: ["+prebuilt.Architecture+"], "+more+"}]"), 0o644))
		return d.want(status, "sync --config "+config)
	}
	testenv.Contains(t, sync(1, "24.10-2.1.8.0", ""), "mofed-ibdump", "allow-removal")
	sync(0, "24.10-3.2.5.0", "allow-removal: [ibdump, mxm], exclude: []")
	testenv.Contains(t, d.want(0, "repo verify "+d.repo.Dir), "ok")
	if catalog := d.repo.Read("catalog.asc"); !strings.Contains(catalog, "/opt/site") || strings.Contains(catalog, "spare") {
		t.Errorf("the settings are wrong:\n%s", catalog)
	}
}

func TestARebuildGoesOnOfferingPrebuiltModules(t *testing.T) {
	d := newVendorDesk(t)
	bundle := fabricBundle(t, "24.10-1.1.4.0", nil)
	d.want(0, "build --with= "+bundle)
	const modules = "mofed-kernel-modules-6.1.0-9-amd64"
	d.repo.Do(func(repository *aptrepo.Repository) error {
		made := repotest.Deb(t, modules, "1+mofedeb1~deb12", prebuilt.Architecture, "mofed-ibdump (>= 1)", "lib/modules/a.ko", "")
		return repository.Extend(t.Context(), repository.Releases()[0].Build, []aptrepo.Package{made}, nil)
	})
	testenv.Contains(t, d.want(0, "build --prefix /opt/site "+bundle), "revision 2", "keeps its prebuilt modules")
	d.want(0, "repo prune "+d.repo.Dir+" --key "+d.repo.KeyFile)
	d.repo.Verify()
	apt := repotest.NewApt(t, "copy:"+d.repo.Dir, "bookworm", d.repo.Read("mofedeb-archive-keyring.gpg"))
	_, err := apt.Try("apt-get", "update")
	repotest.Check(t, err)
	plan, err := apt.Try("apt-get", "--simulate", "install", modules)
	repotest.Check(t, err)
	testenv.Contains(t, plan, "Inst "+modules, "Inst mofed-ibdump (24.10-1.1.4.0+mofedeb2")

	if shown := d.want(0, "build --exclude ibdump --allow-removal ibdump --json "+bundle); strings.Contains(shown, modules) {
		t.Errorf("modules that cannot be installed are offered:\n%s", shown)
	}
}
