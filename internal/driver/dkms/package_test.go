package dkms

import (
	"slices"
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/internal/testkit/testenv"
)

// What the scripts do is tested in internal/testkit/kerneltest.

func TestScriptsPassShellcheck(t *testing.T) {
	m := Module{"a", "1"}
	core := Package{Name: "a-dkms", Modules: []Module{m}, Core: true, Notice: "It's\nhere.", Fixes: map[Module][]Fix{m: {
		{When: "int a;\n", Unless: `char b = '\n';`, File: "a.c", From: "$(it's)", To: "`b` \\"},
		{File: "a.diff", Diff: &Diff{}},
	}}}
	dependant := Package{Name: "b-dkms", Modules: []Module{{"b", "1"}, {"c", "2"}}, After: "a"}
	for _, set := range []maintscript.Set{core.Scripts(), CommonScripts(), dependant.Scripts(), PrebuiltScripts("a-modules", "a", "6.1.0-1-amd64", "Here.")} {
		for name, script := range set.Members() {
			if deb.IsScript(name) {
				testenv.Shellcheck(t, string(script))
			}
		}
	}
	for _, file := range slices.Concat(core.Files(), dependant.Files()[:1], CommonFiles()) {
		if file.Mode == 0o755 {
			testenv.Shellcheck(t, string(file.Data))
		}
	}
}

func TestConfSuffix(t *testing.T) {
	m := Module{"a", "1"}
	for _, c := range []struct {
		p                Package
		conf, show, want string
	}{
		{Package{}, "AUTOINSTALL=", "[$AUTOINSTALL]", "[]"},
		{Package{After: "core"}, "AUTOINSTALL= BUILD_DEPENDS=(x)", "$AUTOINSTALL ${BUILD_DEPENDS[*]}", "yes x core"},
		{Package{After: "core"}, "BUILD_DEPENDS=(core)", "[${BUILD_DEPENDS[*]}]", "[core]"},
		{Package{Core: true}, "POST_INSTALL='s/dkms_build_ulps.sh K'", "$POST_INSTALL.", "mofed-hook installed K ."},
		{Package{Core: true}, "POST_INSTALL='s/other.sh x'", "$POST_INSTALL", "mofed-hook installed K s/other.sh x"},
		{Package{Core: true}, "MAKE=(old new) BUILT_MODULE_NAME=(x y) BUILT_MODULE_LOCATION=(d)", "${MAKE[1]}",
			"&& ( new ) && /usr/src/a-1/mofed-make check ./d/x.ko .//y.ko ||"},
		{Package{}, "", "$MAKE", "( make -j7 KERNELRELEASE=K -C /h M=/t/a/1/build )"},
		{Package{}, "PRE_BUILD='c --kernel-sources=/h'", "[$PRE_BUILD] $MAKE", "( /t/a/1/build/c --kernel-version=K --kernel-sources=/h )"},
		{Package{}, "PRE_BUILD='c --kernel-sources=/h --kernel-version=K'", "$MAKE", "/c --kernel-sources=/h --kernel-version=K )"},
	} {
		script := "kernelver=K dkms_tree=/t kernel_source_dir=/h parallel_jobs=7\n" + c.conf + c.p.ConfSuffix(m) + "\nprintf %s \"" + c.show + "\""
		testenv.Contains(t, testenv.Run(t, "bash", "-c", script), c.want)
	}
}

func TestDKMSLeavesAKernelBeyondTheLimitAlone(t *testing.T) {
	suffix := Package{Limit: "6.10", After: "core"}.ConfSuffix(Module{"a", "1"})
	for asked, want := range map[string]string{"6.1.0-59-amd64": "yes", "6.9.12+bpo-amd64": "yes", "6.10-rc1-amd64": "", "6.10.0-1-pve": "", "7.3.8+deb13-amd64": ""} {
		// As in DKMS 3.0, which reads the file for a kernel that the module was built for.
		for _, other := range []string{"6.1.0-1-amd64", "6.12.1-amd64"} {
			script := "kernelver=" + asked + "\nsafe_source() {" + suffix + "}\nread_conf() { local kernelver=" + other + "; safe_source; }\nread_conf; echo \"[$AUTOINSTALL]\""
			testenv.Contains(t, testenv.Run(t, "bash", "-c", script), "["+want+"]")
		}
	}
}
