package toolpkg

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

const (
	apachePointer   = "The Apache License, Version 2.0: see /usr/share/common-licenses/Apache-2.0."
	copyrightHeader = "mofedeb\n\nCopyright 2026 The mofedeb authors\n\n" + apachePointer + `

The program holds the Go runtime and the modules below, each under its own terms.
`
)

var (
	licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)(\.(md|txt|code)|-\w+)?$`)
	// Debian's policy asks for a pointer in place of this text.
	apacheText = regexp.MustCompile(`(?s)[ \t]*Apache License\s+Version 2\.0, January 2004.*?(END OF TERMS AND CONDITIONS(\s+APPENDIX.*?limitations under the License\.)?|additional liability\.\s*$)`)
)

// linkedLicences returns the terms of each module that the program links.
func linkedLicences(t *testing.T) map[string]string {
	testenv.Need(t, "go")
	const format = `{{with .Module}}{{if not .Main}}module {{.Path}} {{.Dir}}{{end}}{{end}}`
	dirs := map[string]string{}
	for line := range strings.Lines(testenv.Run(t, "go", "list", "-deps", "-f", format, mainPackage)) {
		if fields := strings.SplitN(strings.TrimSpace(line), " ", 3); fields[0] == "module" {
			dirs[fields[1]] = fields[2]
		}
	}
	licences := map[string]string{}
	for module, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			if text, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil && licenceFile.MatchString(entry.Name()) {
				plain := apacheText.ReplaceAllString(strings.ReplaceAll(string(text), "\r", ""), apachePointer)
				licences[module] += "\n" + strings.Trim(plain, "\n") + "\n"
			}
		}
		if licences[module] == "" {
			t.Errorf("%s has no licence file", module)
		}
	}
	// Not every installation of Go has its licence at hand; its own modules have the same.
	licences["The Go runtime and standard library"] = licences["golang.org/x/sys"]
	return licences
}

func TestCopyrightIsCurrent(t *testing.T) {
	modulesByText := map[string][]string{}
	for module, text := range linkedLicences(t) {
		modulesByText[text] = append(modulesByText[text], module)
	}
	var sections []string
	for text, modules := range modulesByText {
		slices.Sort(modules)
		sections = append(sections, "\n"+strings.Repeat("=", 78)+"\n"+strings.Join(modules, "\n")+"\n"+text)
	}
	slices.Sort(sections)
	testenv.Current(t, "copyright", copyrightHeader+strings.Join(sections, ""))
}
