package dkms

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/maintscript"
)

// Fix is a change to a module's source, made in DKMS's copy before each compile.
type Fix struct {
	// When and Unless are C code. The fix applies if When compiles against the target's headers and Unless does not. Either may be empty.
	When, Unless string
	// File, relative to the source tree, has each From replaced with To.
	File, From, To string
	// Diff is a unified diff to apply instead of From and To. File is then the diff's name.
	Diff *Diff
	// Optional lets the compile go on if the source does not fit.
	Optional bool
}

// makeFiles returns the programs that dkms.conf runs around a compile, and the diffs that they read.
func makeFiles(m Module, fixes []Fix) (files []deb.File) {
	var early, late []string
	for i, fix := range fixes {
		need := "required"
		if fix.Optional {
			need = "optional"
		}
		command := call("replace_text", need, maintscript.Quote(fix.File), maintscript.Quote(fix.From), maintscript.Quote(fix.To))
		if fix.Diff != nil {
			name := fmt.Sprint(i+1, "-", fix.File)
			files = append(files, deb.File{Path: m.Dir() + "/mofed-fixes/" + name, Data: []byte(fix.Diff.text)})
			command = call("apply_diff", need, maintscript.Quote(name), strconv.Itoa(fix.Diff.strip))
		}
		if fix.Unless != "" {
			command = "if ! compiles " + maintscript.Quote(fix.Unless) + "; then " + command + "; fi"
		}
		if fix.When != "" {
			command = "if compiles " + maintscript.Quote(fix.When) + "; then " + command + "; fi"
		}
		if strings.HasPrefix(fix.File, backportsDir) || fix.Diff.changesBackports() {
			early = append(early, command)
		} else {
			late = append(late, command)
		}
	}
	body := strings.Join(append(append(early, "apply_backports"), late...), "\n\t")
	script := functions("first-error", "fix") + "# shellcheck disable=SC1003,SC2016\nfix_source() {\n\t" + body + "\n}\n\n" + source("make.sh")
	return append(files,
		deb.File{Path: m.Dir() + "/mofed-make", Mode: 0o755, Data: standalone(script)},
		deb.File{Path: m.Dir() + "/mofed-gcc", Mode: 0o755, Data: standalone(source("gcc.sh"))},
		deb.File{Path: m.Dir() + "/mofed-bin/uname", Mode: 0o755, Data: standalone(source("uname.sh"))})
}

var explanation = regexp.MustCompile(`(?m)^The compile stopped at:\r?\n((?:    .*\n?)+)`)

// FirstError returns the compiler's first error, from the make.log of a failed build of one of our packages
// or from the output of its install. Of any other log it returns the last lines.
func FirstError(log string) string {
	found := explanation.FindStringSubmatch(log)
	if found == nil {
		lines := strings.Split(strings.TrimSpace(log), "\n")
		return "    " + strings.Join(lines[max(0, len(lines)-6):], "\n    ")
	}
	return strings.TrimRight(found[1], "\r\n")
}
