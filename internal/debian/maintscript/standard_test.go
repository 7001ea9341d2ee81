package maintscript

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func added(helper, text string) string {
	return "# Automatically added by " + helper + "/13.11.4\n" + text + "\n# End automatically added section\n"
}

func TestOnlyStandardStepsAreUnderstood(t *testing.T) {
	const reported = "reported"
	compile := added("dh_python3", "if command -v py3compile >/dev/null 2>&1; then\n\tpy3compile -p tool\nfi")
	for script, want := range map[string]string{
		compile: "dh_python3",
		"case \"$1\" in\nconfigure) /sbin/ldconfig ;;\n*) echo \"unknown argument $1\" >&2; exit 1 ;;\nesac\n" + compile + "exit 0": "ldconfig dh_python3",
		added("dh_installsystemd", "_dh_action=start\ndeb-systemd-invoke $_dh_action 'a.service' >/dev/null || true"):               "dh_installsystemd",
		"exit 0":                            "",
		compile + "useradd tool":            reported,
		added("dh_python3", "useradd tool"): reported,
		added("dh_installalternatives", "update-alternatives --install /usr/bin/a a /usr/bin/b 1"): reported,
		"systemctl enable a.service":      reported,
		"ldconfig /opt/tool/lib":          reported,
		"echo knem >>/etc/modules":        reported,
		"[ -n \"$(useradd tool)\" ]":      reported,
		"step=useradd; $step tool":        reported,
		"command useradd tool":            reported,
		". /usr/share/debconf/confmodule": reported,
		"if true; then":                   reported,
	} {
		got := reported
		if steps, ok := Standard([]byte("#!/bin/sh\nset -e\n" + script)); ok {
			got = strings.Join(steps, " ")
		}
		if got != want {
			t.Errorf("got %q, want %q of:\n%s", got, want, script)
		}
	}
}

// This machine's packages were built by the real debhelper.
func TestDebiansOwnFragmentsAreUnderstood(t *testing.T) {
	testenv.Need(t, "dput")
	scripts, _ := filepath.Glob("/var/lib/dpkg/info/*.p[or][se]*")
	seen := map[string]bool{}
	for _, name := range scripts {
		script, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range fragment.FindAllSubmatch(script, -1) {
			if helper := string(found[1]); helperCommands[helper] != "" {
				if _, seen[helper] = Standard(found[0]); !seen[helper] {
					t.Errorf("%s: not understood:\n%s", name, found[0])
				}
			}
		}
	}
	if !seen["dh_python3"] || !seen["dh_installsystemd"] || !seen["dh_installdeb"] {
		t.Errorf("found fragments of only %v", seen)
	}
}

func FuzzStandard(f *testing.F) {
	f.Add(added("dh_python3", "py3compile -p tool"))
	f.Fuzz(func(t *testing.T, script string) {
		steps, ok := Standard([]byte(script))
		for _, step := range steps {
			if ok && step != "ldconfig" && helperCommands[step] == "" {
				t.Errorf("understood %q", step)
			}
		}
	})
}
