package install

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"mofedeb/internal/debian/apt"
)

// borrowPatchelf unpacks Debian's patchelf for this run alone, because the plan that would install it comes from the build.
// It needs no library that apt does not.
func (j *job) borrowPatchelf(ctx context.Context) error {
	if _, err := exec.LookPath("patchelf"); err == nil {
		return nil
	}
	j.Progress.Step("Fetching patchelf, for this run only")
	dir := filepath.Join(j.scratch, "tools")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	if err := j.apt.Unpack(ctx, "patchelf", dir); err != nil {
		return fmt.Errorf("cannot fetch patchelf, which the build needs (%w); mend apt's sources, or install it", err)
	}
	return os.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Join(dir, "usr", "bin"))
}

// installBootstrap has a plan of its own: mmdebstrap runs only when it is installed, and the sources have to be compiled
// before anything else can be planned.
func (j *job) installBootstrap(ctx context.Context) error {
	const tool = "mmdebstrap"
	t := transaction{args: []string{"install", "--no-install-recommends", "--no-remove", "--mark-auto", tool}}
	if err := t.simulate(ctx, j.apt.Client); err != nil {
		return err
	}
	reasons := map[string]string{tool: "it makes the throw-away root in which the bundle's sources are compiled"}
	plan := Plan{Title: "Before the rest can be planned", Steps: describe(t.changes, reasons, "a dependency")}
	if err := j.approve(plan); err != nil {
		return err
	}
	if j.node.interrupted {
		apt.Recover(j.Log)
	}
	j.update(ctx, apt.Client{})
	if err := j.commit(t); err != nil {
		return err
	}
	return j.reread(ctx)
}
