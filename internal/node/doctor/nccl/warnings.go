package nccl

import (
	"slices"
	"strings"
)

// A warning stands for all that one host gave of one kind.
type warning struct {
	host       *Host
	causes     []*cause // those whose pattern fits, in the table's order
	text, time string   // of the first
	count      int
	outcome    outcome // of the last
}

// An outcome is what a process did after a warning.
type outcome int

const (
	untold   outcome = iota
	returned         // it passed an error up
	survived         // it went on to complete a communicator
)

type hostAndCause struct {
	host  *Host
	cause *cause
}

type hostAndProcess struct {
	host    *Host
	process string
}

// warnings grows with the hosts and the table, not with the log.
type warnings struct {
	matcher
	all     []*warning // in order of appearance
	byKind  map[hostAndCause]*warning
	pending map[hostAndProcess][]*warning
}

func quote(text string) string {
	const longest = 240
	return strings.ToValidUTF8(strings.Clone(text[:min(len(text), longest)]), "")
}

func (ws *warnings) add(host *Host, m message) *warning {
	if ws.byKind == nil {
		ws.byKind, ws.pending = map[hostAndCause]*warning{}, map[hostAndProcess][]*warning{}
	}
	fitting := ws.match(m.text[:min(len(m.text), 4096)])
	w := ws.byKind[hostAndCause{host, fitting[0]}]
	if w == nil {
		w = &warning{host: host, causes: fitting, text: quote(m.text), time: timeIn(m.stamped)}
		ws.all, ws.byKind[hostAndCause{host, fitting[0]}] = append(ws.all, w), w
	} else if fitting[0] == &unknownWarning && w.outcome == survived {
		w.text = quote(m.text) // the earlier one did no harm
	}
	w.count++
	w.outcome = untold
	if process := (hostAndProcess{host, m.process}); m.warning && !slices.Contains(ws.pending[process], w) {
		ws.pending[process] = append(ws.pending[process], w)
	}
	return w
}

func (ws *warnings) settle(host *Host, process string, o outcome) {
	for _, w := range ws.pending[hostAndProcess{host, process}] {
		w.outcome = o
	}
	if o == survived {
		delete(ws.pending, hostAndProcess{host, process})
	}
}
