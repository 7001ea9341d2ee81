package mirror

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
)

// source is one suite of one archive from which apt takes binary packages.
type source struct {
	uri      string
	suite    string
	signedBy string
	// These are empty unless the entry sets them.
	checkDate, checkValidUntil string
}

// parseSources reads a file of sources.list(5), for what apt does not tell: the options of a source.
func parseSources(extension, text string) []source {
	if extension == ".sources" {
		return parseDeb822(text)
	}
	return parseOneLine(strings.TrimPrefix(text, "\ufeff"))
}

// keyrings returns the files that Signed-By names. It may also hold fingerprints, or a key itself.
func (s source) keyrings() []string {
	if strings.Contains(s.signedBy, "BEGIN PGP") {
		return nil
	}
	return slices.DeleteFunc(strings.Fields(strings.ReplaceAll(s.signedBy, ",", " ")), func(word string) bool { return !path.IsAbs(word) })
}

// isNo knows apt's words for it.
func isNo(value string) bool {
	return slices.Contains([]string{"no", "false", "off", "0", "disable", "without"}, strings.ToLower(value))
}

func parseOneLine(text string) []source {
	var sources []source
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0] != "deb" {
			continue
		}
		var s source
		rest := strings.Join(fields[1:], " ")
		if strings.HasPrefix(rest, "[") {
			var options string
			options, rest, _ = strings.Cut(rest[1:], "]")
			for option := range strings.FieldsSeq(options) {
				switch name, value, _ := strings.Cut(option, "="); name {
				case "signed-by":
					s.signedBy = value
				case "check-date":
					s.checkDate = value
				case "check-valid-until":
					s.checkValidUntil = value
				}
			}
		}
		if fields = strings.Fields(rest); len(fields) >= 2 {
			s.uri, s.suite = strings.TrimRight(fields[0], "/"), fields[1]
			sources = append(sources, s)
		}
	}
	return sources
}

// parseDeb822 returns the sources before the first syntax error, so that a mistake in a third party's entry does not hide Debian's.
func parseDeb822(text string) []source {
	var sources []source
	_ = control.Scan(strings.NewReader(text), []string{"Types", "Enabled", "URIs", "Suites", "Signed-By", "Check-Date", "Check-Valid-Until"}, func(values []string) error {
		types, enabled, uris, suites, signedBy := values[0], values[1], values[2], values[3], values[4]
		if !slices.Contains(strings.Fields(types), "deb") || isNo(enabled) {
			return nil
		}
		for uri := range strings.FieldsSeq(uris) {
			for suite := range strings.FieldsSeq(suites) {
				sources = append(sources, source{strings.TrimRight(uri, "/"), suite, signedBy, values[5], values[6]})
			}
		}
		return nil
	})
	return sources
}
