package trial

import (
	"context"
	"path"
	"regexp"
	"strings"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/finding"
)

const remedyKernel = "Take a later release or an earlier kernel, or stay on Debian's own driver (docs/gpudirect.md)."

const remedyBuildTool = "If the build lacks a program or a library, add its package to `depends` in a recipe (docs/recipes.md). A recipe can also mend the source."

// sourceError matches what the compiler and the kernel's build say of a source that does not fit the kernel.
var sourceError = regexp.MustCompile(`:\d+: error: |ERROR: modpost|undefined reference|Failed to apply patch`)

// compileRemedy blames the release's age only for an error in its source.
func compileRemedy(firstError string) string {
	if sourceError.MatchString(firstError) {
		return remedyKernel
	}
	return remedyBuildTool
}

// dkmsSources lists the directories that DKMS compiles a package's modules from.
func (m *member) dkmsSources() (dirs []string) {
	for _, file := range m.files {
		if dkms.IsConf(file.Path) {
			dirs = append(dirs, path.Dir(file.Path))
		}
	}
	return dirs
}

// installKernel installs the driver's packages, whose scripts compile it. After a failure it takes them out again.
func (t *trial) installKernel(ctx context.Context, n node, kernel members) bool {
	t.Progress.Step("Installing the driver, and compiling it for %s, which can take half an hour", t.Kernel)
	output, err := n.run(ctx, offer(currentShelf)+aptInstall, kernel.names()...)
	// A compile that fails beyond the driver's range leaves its log, but does not fail the installation.
	logged := false
	for _, m := range kernel {
		if log, err := n.run(ctx, `cat "/var/log/$1"/*.log`, m.Name); err == nil {
			logged = true
			t.machine.hear(log)
			first := dkms.FirstError(log)
			t.report.add(checkKernel, finding.Fail, compileRemedy(first), "%s: dkms build fails for %s:\n%s", m.Name, t.Kernel, first)
		}
	}
	if !logged && err == nil {
		return true
	} else if !logged {
		t.report.add(checkKernel, finding.Fail, remedyRecipe, "apt-get install of the driver fails:%s", dpkgsComplaint(output))
	}
	if output, err := n.run(ctx, `dpkg --purge "$@"`, kernel.names()...); err != nil {
		t.report.add(checkPurge, finding.Fail, remedyRecipe, "A driver that did not compile cannot be purged:%s", dpkgsComplaint(output))
	}
	return false
}

// judgeModules checks that each DKMS package has built something, and returns the names of the modules.
func (t *trial) judgeModules(ours members, installed tree) (modules []string) {
	built := map[string][]string{} // by source directory
	for _, file := range installed.paths() {
		if ok, _ := path.Match("/var/lib/dkms/*/*/*/*/module/*.ko*", file); ok {
			version := path.Join(file, "../../../..")
			source := fspath.LinkTarget(version+"/source", installed[version+"/source"].content)
			name, _, _ := strings.Cut(path.Base(file), ".ko")
			built[source] = append(built[source], name)
		}
	}
	for _, m := range ours {
		for _, source := range m.dkmsSources() {
			if len(built[source]) == 0 {
				t.report.add(checkKernel, finding.Fail, remedyKernel, "%s: DKMS builds no module from %s for %s.", m.Name, source, t.Kernel)
			}
			modules = append(modules, built[source]...)
		}
	}
	t.report.count(checkKernel, len(modules))
	return modules
}
