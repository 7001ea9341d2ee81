//go:build full

package trial_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/jobs/pipeline"
	"mofedeb/internal/jobs/trial"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
)

// vendorsOwn are the faults that the sample has untouched.
func vendorsOwn() []string {
	return []string{"warn commands|ibsim-run --version|the vendor's own", "warn commands|osmtest --version|the vendor's own|aborted"}
}

func TestTheSampleCompilesBootsAndPasses(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "qemu-system-x86_64")
	testroot.StoreDir(t)
	o := sampletest.Options(t)
	o.With, o.Trial = []string{"openmpi-bin"}, &trial.Scope{Kernel: runtime.GOARCH, Boot: true}
	result, err := pipeline.Build(t.Context(), o)
	repotest.Check(t, err)
	want(t, result.Trial.Checks, append(vendorsOwn(), "ok install|beside openmpi-bin", "ok debian", "ok loader", "ok commands", "ok purge", "ok kernel", "ok boot")...)
}

// asNobody gives the user subordinate IDs in a mount namespace, so that the machine's own files stay as they are.
const asNobody = `
	echo nobody:2000000:65536 >ids
	mount --bind ids /etc/subuid
	mount --bind ids /etc/subgid
	install -d -o nobody home
	exec setpriv --reuid nobody --regid nogroup --clear-groups env -u XDG_CACHE_HOME -u XDG_CONFIG_HOME HOME="$PWD/home" "$@"`

func TestTheSamplePassesOnTrixieWithoutRoot(t *testing.T) {
	t.Parallel()
	testroot.StoreDir(t)
	testenv.Need(t, "newuidmap")
	dir := t.TempDir()
	o := sampletest.Options(t)
	o.Out, o.With, o.Debian.Suite, o.Debian.NoContents, o.Input.AllowForeign = dir+"/repository", []string{}, "trixie", true, true
	_, err := pipeline.Build(t.Context(), o)
	repotest.Check(t, err)
	testenv.Run(t, "install", "-m", "755", testexe.Path(t), o.Bundle, dir)
	testenv.Run(t, "chmod", "755", dir, filepath.Dir(dir))

	var steps strings.Builder
	command := exec.CommandContext(t.Context(), "unshare", "--mount", "sh", "-ec", asNobody, "sh",
		"./mofedeb", "trial", "repository", "--suite", "trixie", "--bundle", filepath.Base(o.Bundle), "--keep-roots", "home/kept", "--json")
	command.Dir, command.Stderr = dir, &steps
	output, err := command.Output()
	var result aptrepo.Trial
	if err != nil || json.Unmarshal(output, &result) != nil {
		t.Fatalf("%v\n%s%s", err, &steps, output)
	}
	// The sample's libraries are bookworm's, and too old for trixie's programs.
	want(t, result.Checks, append(vendorsOwn(), "ok install", "ok debian", "ok loader", "ok commands", "warn opt-in|refuses|ib_write_bw", "ok opt-in", "ok purge")...)
	testenv.Contains(t, steps.String(), "will not be stored")
	if left, _ := os.ReadDir(dir + "/home/.cache/mofedeb/chroot/roots"); len(left) > 0 {
		t.Errorf("roots are left: %v", left)
	}
	if _, err := os.Stat(dir + "/home/.config"); err == nil {
		t.Error("a trial made a signing key")
	}
}
