package mirror

import "net/url"

// A Pocket is a suite, its updates or its security updates, with the mirrors to try for it in turn.
type Pocket struct {
	Suite   string
	Mirrors []string
}

// Pockets returns what a node of the suite follows. A mirror may lack all but the first.
func (m Mirrors) Pockets(suite string) []Pocket {
	if suite == "sid" || suite == "unstable" { // it takes every update itself
		return []Pocket{{suite, []string{m.Debian}}}
	}
	security := []string{m.Security}
	if m.Security == "" { // where mirrors keep it by custom
		security = []string{m.Debian}
		if parsed, err := url.Parse(m.Debian); err == nil && parsed.Path != "" && !isList(m.Debian) {
			security = append(security, m.Debian+"-security")
		}
	}
	return []Pocket{{suite, []string{m.Debian}}, {suite + "-updates", []string{m.Debian}}, {suite + "-security", security}}
}
