//go:build full

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"
	"testing"

	"mofedeb/internal/testkit/bundletest"
	"mofedeb/internal/testkit/debtest"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

func TestOnlyWhatPassesItsTrialIsPublished(t *testing.T) {
	d := newVendorDesk(t)
	repotest.Check(t, os.Symlink(testroot.StoreDir(t), os.Getenv("XDG_CACHE_HOME")+"/mofedeb/chroot"))
	const place = "mlnx_ofed/%s/debian12.5/" + runtime.GOARCH
	sound, broken := fmt.Sprintf(place, "24.10-1.1.4.0"), fmt.Sprintf(place, "24.10-2.1.8.0")
	d.site.Add(sound, d.release("24.10-1.1.4.0").Flat())
	// No reading of this script shows that moving it breaks it.
	d.site.Add(broken, d.release("24.10-2.1.8.0", debtest.Executable("/usr/bin/homesick", "#!/bin/sh\ncase $0 in /o*) absent-helper; esac\n")).Flat())
	mofedeb := func(wantStatus int, args ...string) (stdout, stderr string) {
		t.Helper()
		status, stdout, stderr := d.run(args...)
		if status != wantStatus {
			t.Fatalf("%s: exit status %d\n%s%s", args, status, stdout, stderr)
		}
		return stdout, stderr
	}
	common := []string{"--suite", "bookworm", "--key", d.repo.KeyFile, "--vendor-key", d.vendor.File, "--with", ""}
	build := func(wantStatus int, dir string, flags ...string) (stdout, stderr string) {
		t.Helper()
		return mofedeb(wantStatus, append(append([]string{"build", d.site.URL + "/" + dir + "/", "--out", d.repo.Dir}, common...), flags...)...)
	}

	summary, _ := build(0, sound, "--trial")
	testenv.Contains(t, summary, "ok   commands", "as the untouched ones do", "ok   purge")
	testenv.Contains(t, d.repo.Read("index.html"), "passed its trial")
	before := d.repo.Tree()
	if summary, steps := build(0, sound, "--trial"); strings.Contains(steps, "Installing") || !strings.Contains(summary, "ok   purge") {
		t.Errorf("a rerun should show the stored trial:\n%s%s", steps, summary)
	}

	const fault = "mofed-fabric-tool: /opt/mofed/bin/homesick --help"
	report, _ := mofedeb(1, "sync", "--config", bundletest.File(t, "mofedeb.yaml", fmt.Appendf(nil,
		"{format: 1, out: %s, keys: [%s], vendor-keys: [%s], trial: true, follow: [{release: 'mofed:24.10', suites: [bookworm], architectures: [%s], with: []}]}",
		d.repo.Dir, d.repo.KeyFile, d.vendor.File, runtime.GOARCH)))
	testenv.Contains(t, report, "1 failed", "the trial has failed", fault, "absent-helper: not found")
	if !maps.Equal(d.repo.Tree(), before) {
		t.Error("a rerun or a failed trial changed the repository")
	}

	build(0, broken, "--unset", "trial") // the repository remembers it
	output, _ := mofedeb(1, append([]string{"trial", d.repo.Dir, "--json", "--bundle", d.site.URL + "/" + broken + "/"}, common...)...)
	var result struct{ Checks []map[string]string }
	repotest.Check(t, json.Unmarshal([]byte(output), &result))
	found := ""
	for _, check := range result.Checks {
		found += fmt.Sprintln(check["status"], check["id"], check["finding"], check["remedy"])
	}
	testenv.Contains(t, found, "fail commands "+fault, "--exclude", "ok upgrade A node upgrades from 24.10-1.1.4.0", "ok downgrade")
	testenv.Contains(t, d.repo.Read("index.html"), "failed its trial")
	_, complaint := build(1, broken, "--trial")
	testenv.Contains(t, complaint, "is published already", fault)

	_, complaint = mofedeb(1, append([]string{"trial", d.repo.Dir, "--bundle", d.site.URL + "/" + sound + "/"}, common...)...)
	testenv.Contains(t, complaint, "has none of the packages")
	_, complaint = mofedeb(1, append([]string{"trial", d.repo.Dir, "--apt-source", "absent.list"}, common...)...)
	testenv.Contains(t, complaint, "absent.list")
	d.repo.Verify()
}
