package dkms

import (
	"testing"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/maintscript"
	"mofedeb/internal/testkit/testenv"
)

// What the scripts do is tested in internal/testkit/kerneltest.

func TestScriptsPassShellcheck(t *testing.T) {
	core := Package{Name: "a-dkms", Modules: []Module{{"a", "1"}}, Core: true, Notice: "It's\nhere."}
	dependant := Package{Name: "b-dkms", Modules: []Module{{"b", "1"}, {"c", "2"}}, After: "a"}
	for _, set := range []maintscript.Set{core.Scripts(), dependant.Scripts(), PrebuiltScripts("a-modules", "a", "6.1.0-1-amd64", "Here.")} {
		for name, script := range set.Members() {
			if deb.IsScript(name) {
				testenv.Shellcheck(t, string(script))
			}
		}
	}
	for _, file := range core.Files() {
		testenv.Shellcheck(t, string(file.Data))
	}
}

func TestConfSuffix(t *testing.T) {
	m := Module{"a", "1"}
	const hook = "/usr/src/a-1/mofed-hook"
	for _, c := range []struct {
		p                Package
		conf, show, want string
	}{
		{Package{}, "AUTOINSTALL=", "[$AUTOINSTALL]", "[]"},
		{Package{After: "core"}, "AUTOINSTALL= BUILD_DEPENDS=(x)", "$AUTOINSTALL ${BUILD_DEPENDS[*]}", "yes x core"},
		{Package{After: "core"}, "BUILD_DEPENDS=(core)", "${BUILD_DEPENDS[*]}", "core"},
		{Package{Core: true}, "POST_INSTALL='s/dkms_build_ulps.sh K'", "$POST_INSTALL.", "mofed-hook installed K ."},
		{Package{Core: true}, "POST_INSTALL='s/other.sh x'", "$POST_INSTALL", "mofed-hook installed K s/other.sh x"},
		{Package{Core: true}, "MAKE=(old make) BUILT_MODULE_NAME=(x y) BUILT_MODULE_LOCATION=(d)", "${MAKE[1]}",
			"make && " + hook + " built /t/a/1/build ./d/x.ko .//y.ko || " + hook + " failed /t/a/1/build K"},
	} {
		script := "kernelver=K dkms_tree=/t\n" + c.conf + c.p.ConfSuffix(m) + "\nprintf %s \"" + c.show + "\""
		if got := testenv.Run(t, "bash", "-c", script); got != c.want {
			t.Errorf("%s: got %q, want %q", c.conf, got, c.want)
		}
	}
}
