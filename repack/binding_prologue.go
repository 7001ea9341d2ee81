package repack

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mofedeb/internal/debian/maintscript"
)

// systemPath is what a script searches when it is started with no PATH.
const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A prologue is code at the start of a script that puts the vendor's commands and modules on its search paths.
// It is written in the script's language, because a "#!" line cannot add to a variable that may be unset,
// and has no effect on "python3 SCRIPT" or "perl -T".
type prologue struct {
	commands string // the start of PATH
	modules  moduleDirs
	// A script that finds files relative to its own path must see path as its name, even when it is run as one of oldNames.
	oldNames []string
	path     string
}

var (
	looksBesideItself = regexp.MustCompile(`dirname|\$\{0%|FindBin|__file__|argv\[0\]`)
	// A shell script that hands itself to Python starts with a line that both can read.
	alsoPython = regexp.MustCompile(`^(''|""|["'](exec|true|:)["'])`)
)

// prologueOf returns the prologue of an executable shell, Perl or Python script, and nothing for any other file.
func prologueOf(file *placedFile, commands string, modules moduleDirs) Insertion {
	lines := file.content.lines
	start := prologue{commands: commands, modules: modules, path: file.plan.Path}
	if isCommand(file.folded) && file.plan.Path != file.folded && isPlainPath(file.folded+file.plan.Path) && slices.ContainsFunc(lines, looksBesideItself.MatchString) {
		start.oldNames = []string{file.folded, strings.TrimPrefix(file.folded, "/usr")}
	}
	at := slices.IndexFunc(lines, isCode)
	switch name := strings.TrimRight(file.interpreter(), "0123456789."); {
	case at < 0:
	case slices.Contains([]string{"sh", "bash", "dash", "ksh"}, name):
		// Add no new line: in a script that is also Tcl, the comment above continues over exactly this line.
		if !alsoPython.MatchString(lines[at]) {
			return Insertion{at + 1, start.shell()}
		}
	case name == "perl":
		return Insertion{at + 1, start.perl() + "\n"}
	case name == "python":
		if at = pythonStart(lines); at >= 0 {
			return Insertion{at + 1, start.python() + "\n"}
		}
	}
	return Insertion{}
}

func isCode(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#'
}

func (s prologue) shell() string {
	var code string
	if len(s.oldNames) > 0 {
		code = fmt.Sprintf(`case $0 in %s) exec %s "$@" ;; esac; `, strings.Join(s.oldNames, " | "), maintscript.Quote(s.path))
	}
	code += fmt.Sprintf(`export PATH="%s:${PATH:-%s}"; `, s.commands, systemPath)
	for variable, dirs := range s.modules.variables() {
		code += fmt.Sprintf(`export %[1]s="${%[1]s:+$%[1]s:}%[2]s"; `, variable, dirs)
	}
	return code
}

func (s prologue) perl() string {
	quote := func(text string) string { return "'" + text + "'" }
	code := fmt.Sprintf(`$ENV{PATH} = '%s:' . ($ENV{PATH} || '%s');`, s.commands, systemPath)
	for variable, dirs := range s.modules.variables() {
		code += fmt.Sprintf(` $ENV{%[1]s} = join ':', $ENV{%[1]s} || (), '%[2]s';`, variable, dirs)
	}
	if len(s.modules.perl) > 0 {
		// Debian's own directories start with /etc/perl; the user's stay ahead.
		code += fmt.Sprintf(` @INC = map { $_ eq '/etc/perl' ? (%s, $_) : $_ } @INC;`, strings.Join(mapped(s.modules.perl, quote), ", "))
	}
	if len(s.oldNames) > 0 {
		code += fmt.Sprintf(` $0 = %s if grep { $0 eq $_ } %s;`, quote(s.path), strings.Join(mapped(s.oldNames, quote), ", "))
	}
	return "BEGIN { " + code + " }"
}

// python returns code that also runs on Python 2, and leaves no variable defined.
func (s prologue) python() string {
	code := []string{"import os as _os, sys as _sys", fmt.Sprintf(`_os.environ["PATH"] = "%s:" + (_os.environ.get("PATH") or %q)`, s.commands, systemPath)}
	for variable, dirs := range s.modules.variables() {
		code = append(code, fmt.Sprintf(`_os.environ[%[1]q] = ":".join(filter(None, [_os.environ.get(%[1]q), %[2]q]))`, variable, dirs))
	}
	for _, dir := range s.modules.python {
		code = append(code, fmt.Sprintf(`_sys.path.insert((_sys.path + [%[1]q]).index(%[1]q), %[2]q)`, "/usr/lib/python3/dist-packages", dir))
	}
	if len(s.oldNames) > 0 {
		old := strings.Join(mapped(s.oldNames, strconv.Quote), ", ")
		code = append(code, fmt.Sprintf(`__file__, _sys.argv[0] = [%[1]q] * 2 if __file__ in (%[2]s) else (__file__, _sys.argv[0])`, s.path, old))
	}
	return strings.Join(append(code, "del _os, _sys"), "; ")
}

// pythonHead matches what Python wants before all other statements: comments, a docstring and imports from the future.
var pythonHead = regexp.MustCompile(`\A(?:[ \t\f\r]*(?:#.*)?\n` +
	`|[rRuU]?(?:"""(?s:"{0,2}(?:\\.|[^\\"]))*"""|'''(?s:'{0,2}(?:\\.|[^\\']))*'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')[ \t\r]*(?:#.*)?\n` +
	`|from[ \t]+__future__[ \t]+import[ \t]*(?:\((?:#.*|[^)#])*\)|(?:\\\r?\n|[^\n\\(])*).*\n)`)

// pythonStart returns the first line before which a statement may stand, or -1 if there is none.
func pythonStart(lines []string) int {
	text := strings.Join(lines, "\n")
	rest := text
	for head := pythonHead.FindString(rest); head != ""; head = pythonHead.FindString(rest) {
		rest = rest[len(head):]
	}
	if !isCode(rest) || strings.HasPrefix(rest, "from __future__") {
		return -1
	}
	return strings.Count(text[:len(text)-len(rest)], "\n")
}

var pathSetting = regexp.MustCompile(`(\bPATH["']?[}\]]?\s*=\s*["']?(?:/[\w./+-]+:)*?)((?:/usr)?/s?bin\b[^/])`)

// withCommandPath keeps the vendor's commands in a PATH that a script sets for itself.
func withCommandPath(line, commands string) string {
	at := pathSetting.FindStringSubmatchIndex(line + "\n")
	if at == nil {
		return line
	}
	return line[:at[3]] + commands + ":" + line[at[3]:]
}
