package succession

import (
	"maps"
	"regexp"
	"slices"
)

// running matches the files through which a package does something on a node.
var running = []struct {
	what    string
	pattern *regexp.Regexp
}{
	{"a service", regexp.MustCompile(`/systemd/(system|user)/|^/etc/init\.d/`)},
	{"a kernel module", regexp.MustCompile(`\.ko(\.[a-z]+)?$|/dkms\.conf$`)},
	{"a command", regexp.MustCompile(`/(s?bin|libexec)/`)},
}

// holds names a command, service or module of the package, or returns "".
func (p *predecessor) holds() string {
	files := p.tree()
	if len(p.files)+len(p.record.Paths) == 0 {
		return "files that are no longer on record"
	}
	for _, kind := range running {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if !files[name].dir && kind.pattern.MatchString(name) {
				return kind.what + ", " + files[name].path
			}
		}
	}
	return ""
}
