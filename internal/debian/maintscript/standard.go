package maintscript

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// inert commands change nothing outside the script.
const inert = ": [ test true false set exit echo which type"

// helperCommands holds, for each of debhelper's tools, the commands that its fragments run.
// Tools that make something which no package ships, such as alternatives and ucf's files, are absent.
var helperCommands = map[string]string{
	"dh_python3":            "py3compile pypy3compile py3clean dpkg sed perl find xargs",
	"dh_installsystemd":     systemdCommands,
	"dh_installsystemduser": systemdCommands,
	"dh_systemd_enable":     systemdCommands,
	"dh_systemd_start":      systemdCommands,
	"dh_installinit":        systemdCommands + " update-rc.d invoke-rc.d chmod",
	"dh_installtmpfiles":    "systemd-tmpfiles",
	"dh_installsysusers":    "systemd-sysusers",
	"dh_installmodules":     "depmod",
	"dh_installdeb":         "dpkg-maintscript-helper",
	"dh_installmenu":        "update-menus",
	"dh_icons":              "update-icon-caches",
}

const systemdCommands = "systemctl deb-systemd-helper deb-systemd-invoke systemd-tmpfiles"

var fragment = regexp.MustCompile(`(?ms)^\s*# Automatically added by (\w+).*?^\s*# End automatically added section`)

// Standard reports whether a script consists of debhelper's fragments and calls of ldconfig, and
// names them. It judges each command, so a line that was added inside a fragment is noticed too.
func Standard(script []byte) (steps []string, ok bool) {
	file, err := syntax.NewParser().Parse(bytes.NewReader(script), "")
	if err != nil || len(file.Stmts) == 0 {
		return nil, false
	}
	fragments := fragment.FindAllSubmatchIndex(script, -1)
	helperAt := func(offset int) string {
		for _, at := range fragments {
			if at[0] <= offset && offset < at[1] {
				return string(script[at[2]:at[3]])
			}
		}
		return ""
	}
	ok = true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			ok = ok && (node.Op == syntax.DplOut || node.Word.Lit() == "/dev/null")
		case *syntax.CallExpr:
			step, known := stepOf(node.Args, helperAt(int(node.Pos().Offset())))
			if ok = ok && known; step != "" && !slices.Contains(steps, step) {
				steps = append(steps, step)
			}
		}
		return ok
	})
	return steps, ok
}

// stepOf names the standard step that a command belongs to, which is "" for one that changes nothing.
func stepOf(words []*syntax.Word, helper string) (step string, known bool) {
	if len(words) == 0 {
		return "", true // an assignment
	}
	switch name := path.Base(words[0].Lit()); {
	case name == "ldconfig":
		return name, len(words) == 1
	case name == "command":
		return "", len(words) > 1 && words[1].Lit() == "-v"
	case slices.Contains(strings.Fields(inert), name):
		return "", true
	default:
		return helper, slices.Contains(strings.Fields(helperCommands[helper]), name)
	}
}
