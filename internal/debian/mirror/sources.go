package mirror

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// source is one suite of one archive from which apt takes binary packages.
type source struct {
	uri        string
	suite      string
	components []string
	signedBy   string
}

// readSources reads the files of sources.list(5) in apt's order.
func readSources(root fs.FS) ([]source, error) {
	parts, err := fs.Glob(root, "etc/apt/sources.list.d/*")
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, name := range append([]string{"etc/apt/sources.list"}, parts...) {
		var parse func(string) []source
		switch path.Ext(name) {
		case ".list":
			parse = parseOneLine
		case ".sources":
			parse = parseDeb822
		default:
			continue
		}
		data, err := fs.ReadFile(root, name)
		// A subscription's source is often readable by root alone.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		} else if err != nil {
			return nil, err
		}
		sources = append(sources, parse(strings.TrimPrefix(string(data), "\ufeff"))...)
	}
	return sources, nil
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
				if key, ok := strings.CutPrefix(option, "signed-by="); ok {
					s.signedBy = key
				}
			}
		}
		if fields = strings.Fields(rest); len(fields) >= 2 {
			s.uri, s.suite, s.components = strings.TrimRight(fields[0], "/"), fields[1], fields[2:]
			sources = append(sources, s)
		}
	}
	return sources
}

func parseDeb822(text string) []source {
	var sources []source
	for _, stanza := range stanzas(text) {
		enabled := strings.ToLower(strings.Join(stanza["enabled"], ""))
		if !slices.Contains(stanza["types"], "deb") || slices.Contains([]string{"no", "false", "off", "0", "disable", "without"}, enabled) {
			continue
		}
		for _, uri := range stanza["uris"] {
			for _, suite := range stanza["suites"] {
				sources = append(sources, source{
					uri:        strings.TrimRight(uri, "/"),
					suite:      suite,
					components: stanza["components"],
					signedBy:   strings.Join(stanza["signed-by"], " "),
				})
			}
		}
	}
	return sources
}

// stanzas maps lower-case field names to their words. It never fails, because
// a fault in a third party's file should not hide Debian's.
func stanzas(text string) []map[string][]string {
	all := []map[string][]string{{}}
	field := ""
	for line := range strings.Lines(text) {
		current := all[len(all)-1]
		switch {
		case strings.HasPrefix(line, "#"):
		case strings.TrimSpace(line) == "":
			all = append(all, map[string][]string{})
		case line[0] == ' ' || line[0] == '\t':
			current[field] = append(current[field], strings.Fields(line)...)
		default:
			name, value, _ := strings.Cut(line, ":")
			field = strings.ToLower(strings.TrimSpace(name))
			current[field] = strings.Fields(value)
		}
	}
	return all
}
