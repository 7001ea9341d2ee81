package nccl

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Severity says what a problem did to the job.
type Severity int

// From the worst.
const (
	Fatal       Severity = iota
	Suspect              // the log does not show that the job died of it
	Unexplained          // an unknown warning, after which the job went on
	Survived
)

// A Problem is a cause of trouble, and the hosts on which it arose.
type Problem struct {
	Severity        Severity
	Hosts           []string // none if the log does not name them
	Finding, Remedy string
}

// A diagnosis is a warning with its cause settled.
type diagnosis struct {
	*warning
	*cause
}

// Problems returns the first causes of what went wrong, and leaves out the
// errors that those set off. The node's circumstances add to the log's.
func (l *Log) Problems(node Circumstances) []Problem {
	private := l.privateHosts()
	if len(private) > 0 {
		node |= privateInterface
	}
	var found []diagnosis
	for _, w := range l.warnings.all {
		known := l.circumstances(w, node)
		c := w.causes[slices.IndexFunc(w.causes, func(c *cause) bool { return c.when&known == c.when })]
		if c.stage != harmless && (c.stage != search || w.host.Network == "" && w.outcome != survived && !l.complete && !l.finished) {
			found = append(found, diagnosis{w, c})
		}
	}
	// The log may be several hosts' files joined together, so order by time stamp rather than by position.
	if !slices.ContainsFunc(found, func(d diagnosis) bool { return d.time == "" }) {
		slices.SortStableFunc(found, func(a, b diagnosis) int { return strings.Compare(a.time, b.time) })
	}
	failed := slices.ContainsFunc(found, l.isFatal)
	first := harmless
	for _, d := range found {
		if l.isFatal(d) && d.stage != unknown || failed && d.stage == event {
			first = min(first, max(d.stage, event))
		} else if l.isFatal(d) {
			first = min(first, search) // it may explain an echo, but hides no known error
		}
	}

	problems, explained := l.disagreements(found, failed, first)
	var told []diagnosis
	for _, d := range found {
		fatal := l.isFatal(d) || failed && d.stage == event
		follows := max(d.stage, event) > first || slices.ContainsFunc(told, func(t diagnosis) bool { return l.isFatal(t) && d.follows(t) })
		repeats := slices.ContainsFunc(told, func(t diagnosis) bool {
			return t.meaning == d.meaning && l.isFatal(t) == l.isFatal(d) && (d.stage != unknown || t.outcome == d.outcome)
		})
		if fatal && follows && d.stage != unknown || repeats || explained[d.warning] || !fatal && d.stage > remote {
			continue
		}
		told, problems = append(told, d), append(problems, l.describe(d, found, fatal))
	}
	if len(private) > 0 && len(l.Hosts) > 1 && l.byName[""] == nil && !failed {
		problems = append(problems, Problem{Suspect, private, "NCCL never completed its start, for which it had chosen a bridge or loopback interface that other hosts cannot reach.", chooseIfname})
	}
	return problems
}

// follows reports whether an earlier error explains d. Faults that originate on different hosts are independent.
func (d diagnosis) follows(earlier diagnosis) bool {
	if d.stage > event {
		return earlier.stage == d.stage
	}
	return earlier.stage == origin && (earlier.host == d.host || d.host.Name == "")
}

func (l *Log) isFatal(d diagnosis) bool {
	switch {
	case d.outcome == survived || d.stage == event:
		return false
	case d.stage == unknown:
		return d.outcome == returned && !l.finished
	case d.stage == search:
		return d.outcome == returned
	}
	return d.stage != echo || !l.finished // ranks that end hang up on each other
}

// IsPrivate reports whether an interface is the loopback, or a bridge for a host's own containers and guests.
func IsPrivate(name string) bool { return privateName.MatchString(name) }

var (
	privateName = regexp.MustCompile(`^(lo$|docker|podman|virbr|br-|veth|cni|flannel|lx[cd]br)`)
	peerAddress = regexp.MustCompile(`(?:peer|[Cc]onnect to|from) (?:::ffff:)?([\w.:%-]+)<\d+>`)
)

// privateHosts returns the hosts of an unfinished multi-node job that bootstrap over an interface which other hosts cannot reach.
func (l *Log) privateHosts() (names []string) {
	for _, h := range l.Hosts {
		if IsPrivate(h.bootstrap) && !l.complete && l.nodes != 1 {
			names = append(names, h.Name)
		}
	}
	return names
}

func (l *Log) circumstances(w *warning, node Circumstances) Circumstances {
	h, known := w.host, node
	if len(h.layers) > 0 || strings.Contains(w.text, "localGid") {
		known &^= RoCE | InfiniBand // the log knows better than the node
	}
	index, isSet := l.Settings.Number("NCCL_IB_GID_INDEX")
	for circumstance, holds := range map[Circumstances]bool{
		RoCE:            slices.Contains(h.layers, "RoCE") || strings.Contains(w.text, "localGid") && len(h.layers) == 0,
		InfiniBand:      slices.Equal(h.layers, []string{"InfiniBand"}),
		GPURoute:        h.HasRoute,
		gpuDirect:       h.GPUDirect > 0 || h.Channels == 0,
		fixedGID:        isSet && index >= 0,
		linkLocalGID:    h.linkLocal || strings.Contains(w.text, "localGid fe80:"),
		chosenInterface: l.Settings["NCCL_SOCKET_IFNAME"].Value != "",
		repeated:        w.count > 1,
	} {
		if holds {
			known |= circumstance
		}
	}
	return known
}

func (l *Log) describe(d diagnosis, all []diagnosis, fatal bool) Problem {
	p := Problem{Severity: Suspect, Finding: fmt.Sprintf(`%s: "%s".`, d.meaning, d.text), Remedy: d.remedy}
	switch wentOn := d.outcome == survived || l.finished; {
	case fatal:
		p.Severity = Fatal
	case wentOn && d.stage == unknown:
		p.Severity = Unexplained
	case wentOn && d.stage != event:
		p.Severity, p.Finding = Survived, p.Finding+" The job went on."
	}
	others, named := 0, map[*Host]bool{}
	for _, other := range all {
		if other.meaning == d.meaning && (d.stage != unknown || other.text == d.text) && other.host.Name != "" && !named[other.host] {
			p.Hosts, named[other.host] = append(p.Hosts, other.host.Name), true
		} else if other.meaning != d.meaning && other.stage >= remote {
			others += other.count
		}
	}
	if match := peerAddress.FindStringSubmatch(d.text); match != nil && l.byAddress[match[1]] != nil {
		p.Finding += fmt.Sprintf(" That peer is %s.", cmp.Or(l.byAddress[match[1]].Name, match[1]))
	}
	if fatal && others > 0 && d.stage != unknown {
		p.Finding += fmt.Sprintf(" Other errors, which likely follow from it: %d.", others)
	}
	return p
}
