// Package copyright drafts a machine-readable debian/copyright from the notices in a source's files.
package copyright

import (
	"bytes"
	"cmp"
	"embed"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/plaintext"
)

// A notice stands at the top of a file, but a licence file is all notice.
const (
	headSize        = 8 << 10
	licenceFileSize = 128 << 10
)

const review = "mofedeb drafted this file from the notices at the top of the source's files. " +
	"A file without one takes the licence files of the nearest directory above it. A person must review it before an upload."

// standardTexts serve a source that names a licence only by its SPDX tag.
//
//go:embed texts
var standardTexts embed.FS

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying)([._-][\w.-]+)?$`)

// A Survey collects the notices of one source. The zero value is empty.
type Survey struct {
	files       map[string]notice
	directories map[string]terms  // what the licence files in each say
	texts       map[string]string // by the licence's name
}

// Add reads the file of that relative path.
func (s *Survey) Add(name string, content io.Reader) error {
	if s.files == nil {
		s.files, s.directories, s.texts = map[string]notice{}, map[string]terms{}, map[string]string{}
	}
	isLicence, limit := licenceFile.MatchString(path.Base(name)) && path.Ext(name) != ".go", int64(headSize)
	if isLicence {
		limit = licenceFileSize
	}
	head, err := io.ReadAll(io.LimitReader(content, limit))
	if bytes.IndexByte(head, 0) >= 0 {
		head = nil
	}
	n := readNotice(string(head))
	for licence, text := range n.texts {
		if s.texts[licence] == "" || isLicence && path.Dir(name) == "." {
			s.texts[licence] = text
		}
	}
	if isLicence && len(n.names) > 0 {
		earlier := s.directories[path.Dir(name)]
		s.directories[path.Dir(name)] = terms{append(earlier.names, n.names...), earlier.choice || n.choice}
		n.terms = terms{}
	}
	n.texts = nil
	s.files[name] = n
	return err
}

// licenceOf gives a file's own terms, or those of the nearest directory that has any.
func (s *Survey) licenceOf(name string) string {
	found := s.files[name].terms
	for len(found.names) == 0 && name != "." {
		name = path.Dir(name)
		found = s.directories[name]
	}
	return found.String()
}

// A Stanza is a Files paragraph that the survey cannot know, such as that of the packaging.
type Stanza struct{ Files, Holder, Licence string }

// Text returns the file. Authors stands for the holders whom no notice names.
// A Stanza without a holder or a licence takes those authors, or the source's main licence.
func (s *Survey) Text(upstreamName, authors string, more ...Stanza) []byte {
	licences, holders := map[string]string{}, map[string]holders{}
	for name, n := range s.files {
		licence := s.licenceOf(name)
		licences[name], holders[licence] = licence, append(holders[licence], n.holders...)
	}
	main := s.mainLicence(licences)
	stanzas := []Stanza{{"*", strings.TrimSpace(slices.Concat(holders[main], holders[""]).String() + "\n" + authors), main}}
	patterns := patternsByLicence(licences)
	for _, licence := range slices.Sorted(maps.Keys(patterns)) {
		if licence != main && licence != "" {
			stanzas = append(stanzas, Stanza{strings.Join(patterns[licence], "\n"), cmp.Or(holders[licence].String(), "not stated"), licence})
		}
	}

	text := debiandoc.FormatLine + control.New("Upstream-Name", upstreamName, "Comment", plaintext.Wrap(review, "", 70)).String()
	var names []string
	for _, stanza := range append(stanzas, more...) {
		licence := cmp.Or(stanza.Licence, main, "unknown")
		text += "\n" + control.New("Files", stanza.Files, "Copyright", cmp.Or(stanza.Holder, authors), "License", licence).String()
		names = append(names, strings.Fields(licence)...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if name != "or" && name != "and" {
			standard, _ := standardTexts.ReadFile("texts/" + name)
			body := cmp.Or(debiandoc.CommonLicences(name), s.texts[name], string(standard), "No file of the source holds the text of these terms.")
			text += "\n" + control.New("License", name+"\n"+strings.TrimSpace(body)).String()
		}
	}
	return []byte(text)
}

// mainLicence is the commonest among the files. Those that have none are taken to have it too.
func (s *Survey) mainLicence(licences map[string]string) (main string) {
	counts := map[string]int{}
	for name, licence := range licences {
		if licence != "" && !strings.HasPrefix(name, "vendor/") { // Go's place for the code of others
			counts[licence]++
		}
	}
	for _, licence := range slices.Sorted(maps.Keys(counts)) {
		if counts[licence] > counts[main] {
			main = licence
		}
	}
	return main
}

// patternsByLicence names each file, or the highest directory in which all have one licence.
func patternsByLicence(licences map[string]string) map[string][]string {
	first, mixed := map[string]string{}, map[string]bool{}
	for name, licence := range licences {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if earlier, seen := first[dir]; seen && earlier != licence {
				mixed[dir] = true
			}
			first[dir] = licence
		}
	}
	// The format has no way to quote a space.
	unsafe := regexp.MustCompile(`[^!-~]|[*\\]`)
	patterns := map[string][]string{}
	for name, licence := range licences {
		pattern := unsafe.ReplaceAllString(name, "?")
		for dir := path.Dir(name); dir != "." && !mixed[dir]; dir = path.Dir(dir) {
			pattern = unsafe.ReplaceAllString(dir, "?") + "/*"
		}
		patterns[licence] = append(patterns[licence], pattern)
	}
	for licence, list := range patterns {
		patterns[licence] = slices.Compact(slices.Sorted(slices.Values(list)))
	}
	return patterns
}
