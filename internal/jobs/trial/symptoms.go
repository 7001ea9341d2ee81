package trial

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/finding"
	"mofedeb/internal/plaintext"
)

// Many of the vendor's commands reject --help, and many scripts exit 0 after an error,
// so the exit status alone says little. These are the words of the loader, the shells, Python and Perl.
var (
	fatalLine = regexp.MustCompile(`: (command )?not found$|error while loading shared libraries|symbol lookup error|version .* not found \(required by|` +
		`cannot open shared object file|bad interpreter|required file not found|^(ModuleNotFound|Import|Syntax|Indentation|Tab)Error\b|Can't locate \S+ in @INC`)
	// Without an adapter, sound commands print these too.
	suspectLine = regexp.MustCompile(`(?i)no such file|can(not|'t) open|^\w+(Error|Exception): `)

	missingLibrary = regexp.MustCompile(`([^\s:/]+): cannot open shared object file`)
	absolutePath   = regexp.MustCompile("/[^\\s:'\"`‘’,()]+")
	hardwarePath   = regexp.MustCompile(`/(sys|proc|dev)/`)
	digits         = regexp.MustCompile(`\b\d+\b`)
)

func withoutDirectories(line string) string {
	return absolutePath.ReplaceAllStringFunc(line, path.Base)
}

// gist strips from a line the parts that a repack or a second run may change: directories, line numbers and process IDs.
func gist(line string) string { return digits.ReplaceAllString(withoutDirectories(line), "") }

// A commandJudge reads the outcomes of commands.
type commandJudge struct {
	external []string
	// moved holds the vendor's paths at which nothing is left.
	moved map[string]bool
}

// symptoms are the lines of an outcome that speak of a fault.
type symptoms struct{ fatal, suspect []string }

func (j commandJudge) symptoms(o outcome) (s symptoms) {
	for _, line := range linesOf(o.output) {
		switch {
		case fatalLine.MatchString(line), suspectLine.MatchString(line) && j.namesMovedFile(line):
			s.fatal = append(s.fatal, line)
		case suspectLine.MatchString(line) && !hardwarePath.MatchString(line):
			s.suspect = append(s.suspect, line)
		}
	}
	crashes := []syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGABRT, syscall.SIGFPE}
	if signal := syscall.Signal(o.status - 128); slices.Contains(crashes, signal) {
		s.fatal = append(s.fatal, "it ends with a signal: "+signal.String())
	} else if o.status == 127 && len(s.fatal) == 0 {
		s.fatal, s.suspect = s.suspect, nil // the interpreter, or a link's target, is missing
	}
	return s
}

func (j commandJudge) namesMovedFile(line string) bool {
	return slices.ContainsFunc(absolutePath.FindAllString(line, -1), func(name string) bool { return j.moved[fspath.Fold(path.Clean(name))] })
}

func (j commandJudge) lacksExternal(o outcome) bool {
	m := missingLibrary.FindStringSubmatch(o.output)
	return m != nil && plaintext.MatchAny(j.external, m[1])
}

// unmatched returns the lines whose gist none of the others has.
func unmatched(lines, others []string) []string {
	gists := map[string]bool{}
	for _, other := range others {
		gists[gist(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return gists[gist(line)] })
}

// A verdict is a status, and the rest of a sentence that begins with the command line.
type verdict struct {
	status finding.Status
	story  string
}

// verdict fails a command that the repack broke. If there is no untouched command to compare with, every fatal symptom is a failure.
func (j commandJudge) verdict(ours, vendor outcome) verdict {
	mine, theirs := j.symptoms(ours), j.symptoms(vendor)
	all := slices.Concat(theirs.fatal, theirs.suspect)
	fatal, suspect := unmatched(mine.fatal, all), unmatched(mine.suspect, all)
	// If the untouched command stopped earlier than ours, ours may hit a fault that the untouched one never reached.
	wentFurther := len(unmatched(theirs.fatal, slices.Concat(mine.fatal, mine.suspect))) > 0
	switch {
	case !ours.ran:
		return verdict{finding.Warn, "was not run: another command has removed it."}
	case j.lacksExternal(ours):
		return verdict{finding.Info, "was not tried: it needs a library that the administrator installs."}
	case !vendor.ran && len(fatal) > 0:
		return verdict{finding.Fail, fmt.Sprintf("exits with status %d:%s", ours.status, quoted(fatal))}
	case !vendor.ran && ours.timedOut():
		return verdict{finding.Info, "was stopped: it does not end by itself."}
	case !vendor.ran:
	case !wentFurther && len(fatal)+len(suspect) > 0:
		return verdict{finding.Fail, fmt.Sprintf("exits with status %d, and says what the untouched one does not:%s", ours.status, quoted(slices.Concat(fatal, suspect)))}
	case !wentFurther && ours.timedOut() && !vendor.timedOut():
		return verdict{finding.Fail, "does not end, and the untouched one does." + lastWords(ours.output)}
	case !wentFurther && ours.status != 0 && vendor.status == 0:
		return verdict{finding.Fail, strings.TrimSuffix(fmt.Sprintf("exits with status %d, and the untouched one with 0:%s", ours.status, lastWords(ours.output)), ":")}
	case len(mine.fatal) > 0:
		return verdict{finding.Warn, "fails untouched too, so the fault is the vendor's own:" + quoted(mine.fatal)}
	}
	return verdict{status: finding.OK}
}
