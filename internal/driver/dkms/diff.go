package dkms

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// backportsDir holds the patches that the vendor's configure applies to the driver.
const backportsDir = "backports/"

// Diff is a unified diff whose files are all in a source tree.
type Diff struct {
	text  string
	strip int      // as in patch -p
	files []string // those that exist before it, relative to the tree
}

var diffHeader = regexp.MustCompile(`(?m)^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+).*\n@@ -(\d+)`)

// ErrOtherSource means that a diff is valid, but was made for another source tree.
var ErrOtherSource = errors.New("the source has no file")

// ReadDiff finds how many leading directories to strip from the names in a diff, given which files the tree has.
func ReadDiff(text string, has func(file string) bool) (*Diff, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	// In a diff of files with CRLF, the diff's own header lines end in plain LF.
	if strings.Count(text, "\r\n") == strings.Count(text, "\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	text = strings.TrimSuffix(text, "\n") + "\n"
	headers := diffHeader.FindAllStringSubmatch(text, -1)
	if len(headers) == 0 {
		return nil, errors.New("it is not a unified diff; make one with `diff -u` or `git diff`")
	}
	changed := slices.DeleteFunc(headers, func(header []string) bool { return header[3] == "0" })
	diff := &Diff{text: text, strip: 1}
	for i, header := range changed {
		if i == 0 {
			diff.strip = stripLevel(header[1:3], has)
		}
		file := stripped(header[1:3], diff.strip, has)
		if file == "" {
			return nil, fmt.Errorf("%w %s", ErrOtherSource, header[1])
		}
		diff.files = append(diff.files, file)
	}
	return diff, nil
}

// stripLevel finds the longest name that exists, so that core/Makefile is not taken for Makefile.
func stripLevel(names []string, has func(string) bool) int {
	for level := range max(strings.Count(names[0], "/"), strings.Count(names[1], "/")) + 1 {
		if stripped(names, level, has) != "" {
			return level
		}
	}
	return 1
}

// stripped returns the first name that exists without its leading directories, or "".
func stripped(names []string, level int, has func(string) bool) string {
	for _, name := range names {
		if parts := strings.SplitN(name, "/", level+1); len(parts) > level && has(parts[level]) {
			return parts[level]
		}
	}
	return ""
}

func (d *Diff) changesBackports() bool {
	return d != nil && slices.ContainsFunc(d.files, func(file string) bool { return strings.HasPrefix(file, backportsDir) })
}
