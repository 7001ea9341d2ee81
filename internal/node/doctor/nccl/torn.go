package nccl

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Ranks that share a pipe cut each other's lines at any byte, and nothing marks the cut. But a tear spoils
// one line, while a process says most things many times. So names and values go by their witnesses.

// signatures counts the lines that bear each host name, for each process id.
type signatures map[string]*process

type process struct {
	lines map[string]int
	names []string // the latest of those seen twice: containers give all hosts the same id
}

func (s signatures) count(m message) {
	if m.host == "" {
		return
	}
	p := s[m.process]
	if p == nil {
		p = &process{lines: map[string]int{}}
		s[strings.Clone(m.process)] = p
	}
	if p.lines[m.host]++; p.lines[m.host] == 2 {
		p.names = append(p.names[max(0, len(p.names)-63):], m.host)
	}
}

// author returns the host that wrote a message, or "" if a tear has left that open.
func (s signatures) author(m message) string {
	if m.host == "" {
		return ""
	}
	p := s[m.process]
	own := p.lines[m.host]
	author, best := m.host, 0
	for _, name := range p.names {
		if p.lines[name] < 2*own {
			continue
		}
		if fit := tornFrom(m.lead, m.host, name, own == 1); fit > best {
			author, best = name, fit
		} else if fit == best && fit > 0 {
			author = ""
		}
	}
	if best == 0 && m.glued && own == 1 {
		return ""
	}
	return author
}

var digits = regexp.MustCompile(`\d+`)

// tornFrom says how much of a name is left in what a tear may have made of it, and 0 if no tear can have.
// A lone line may also have other output inside its name. Names that differ only in their numbers are siblings.
func tornFrom(lead, seen, name string, lone bool) int {
	if strings.HasSuffix(seen, name) || strings.HasSuffix(name, seen) {
		return min(len(seen), len(name))
	}
	if !lone || digits.ReplaceAllString(seen, "0") == digits.ReplaceAllString(name, "0") {
		return 0
	}
	for cut := 1; cut <= len(name); cut++ {
		// If that output had a space in it, the name's beginning lies before what was taken for the name.
		begins := strings.HasPrefix(lead, name[:cut]) || len(seen) > len(name) && strings.HasPrefix(seen, name[:cut])
		if begins && strings.HasSuffix(seen, name[cut:]) {
			return len(name)
		}
	}
	return 0
}

// A claim is a value that a line gives for one of a host's properties.
type claim struct{ property, value string }

// testimony counts the lines that make each claim.
type testimony map[claim]int

const (
	networkProperty  = "network"
	providerProperty = "provider"
)

// wellFormed holds the values that one line is enough for. NCCL ends a setting's number with a full stop.
var wellFormed = map[string]*regexp.Regexp{
	networkProperty:  regexp.MustCompile(`^(IB|Socket|IBext(_v\d+)?|(AWS )?Libfabric|OFI|UCX)$`),
	providerProperty: regexp.MustCompile(`^(efa|cxi|tcp|sockets|verbs)$`),
	"NCCL_PROTO":     regexp.MustCompile(`(?i)^(\w+:|[\^,;]|LL|LL128|Simple)+\.?$`),
	"NCCL_ALGO":      regexp.MustCompile(`(?i)^(\w+:|[\^,;]|Ring|Tree|CollNet(Direct|Chain)?|NVLS|PAT)+\.?$`),
	"NCCL_NET":       regexp.MustCompile(`(?i)^(IB|Socket)$`),
}

var wholeNumber = regexp.MustCompile(`^-?\d+\.$`)

func (c claim) isWellFormed() bool {
	return cmp.Or(wellFormed[c.property], wholeNumber).MatchString(c.value)
}

// weigh gives each host the values that its lines bear out best. A strange value that only one line of the whole
// log gives is dropped, unless the log has no better one.
func (l *Log) weigh() {
	all, attested := testimony{}, map[string]bool{}
	for _, h := range l.Hosts {
		for c, lines := range h.said {
			all[c] += lines
		}
	}
	credible := map[claim]bool{}
	for c, lines := range all {
		credible[c] = lines > 1 || c.isWellFormed()
		attested[c.property] = attested[c.property] || credible[c]
	}
	for _, h := range l.Hosts {
		claims := slices.SortedFunc(maps.Keys(h.said), func(a, b claim) int {
			return cmp.Or(h.said[b]-h.said[a], all[b]-all[a], strings.Compare(a.value, b.value))
		})
		for _, c := range claims {
			if credible[c] || !attested[c.property] {
				l.believe(h, c)
			}
		}
		h.said = nil
	}
}

// believe is called with the best claims first.
func (l *Log) believe(h *Host, c claim) {
	switch c.property {
	case networkProperty:
		if h.Network == "" || c.value == "Socket" {
			h.Network = c.value
		}
	case providerProperty:
		h.Provider = cmp.Or(h.Provider, c.value)
	default:
		assignment := []string{c.property + "=" + strings.TrimSuffix(c.value, ".")}
		h.Settings.Add("the job's environment", assignment)
		l.Settings.Add("the job's environment", assignment)
	}
}
