package mirror

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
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

// parseDeb822 returns the sources ahead of the first fault: one in a third party's file should not hide Debian's.
func parseDeb822(text string) []source {
	var sources []source
	_ = control.Scan(strings.NewReader(text), []string{"Types", "Enabled", "URIs", "Suites", "Components", "Signed-By"}, func(values []string) error {
		types, enabled, uris, suites, components, signedBy := values[0], values[1], values[2], values[3], values[4], values[5]
		if !slices.Contains(strings.Fields(types), "deb") || slices.Contains([]string{"no", "false", "off", "0", "disable", "without"}, strings.ToLower(enabled)) {
			return nil
		}
		for uri := range strings.FieldsSeq(uris) {
			for suite := range strings.FieldsSeq(suites) {
				sources = append(sources, source{strings.TrimRight(uri, "/"), suite, strings.Fields(components), signedBy})
			}
		}
		return nil
	})
	return sources
}
