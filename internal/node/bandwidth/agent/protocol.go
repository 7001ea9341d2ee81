// Package agent runs perftest on one host of a bandwidth test. Serve is the host's end of a
// remote shell, and Conn the other end. They exchange one line of JSON for each request and reply.
package agent

import (
	"strings"
	"time"

	"mofedeb/internal/node/doctor"
	"mofedeb/internal/plaintext"
)

// Command is what the remote shell runs.
const Command = "mofedeb bandwidth --agent"

const (
	// marker begins each reply, which tells it from what a login script prints.
	marker = "mofedeb-agent "
	// format changes when two versions can no longer work together.
	format = 1
)

// An Op is what a Request asks for.
type Op string

// Survey comes first. A run of perftest is Listen and Wait on one host, and Send on the other.
const (
	Survey   Op = "survey"   // gives Ports and Address
	Listen   Op = "listen"   // starts a server, and gives TCP
	Wait     Op = "wait"     // for the server on TCP to end
	Send     Op = "send"     // runs a client, and gives Value
	Counters Op = "counters" // gives Ports anew
	Examine  Op = "examine"  // gives Ports anew, and Notes
	stop     Op = "stop"     // ends the request of the same ID early
)

// A Request is one task for a host. Both ends of a run get the same Iterations, Soft and Limit.
type Request struct {
	ID int `json:"id"`
	Op Op  `json:"op"`

	GPU        bool          `json:"gpu,omitempty"`        // Survey: prepare to move GPU memory
	Port       int           `json:"port,omitempty"`       // an index into the survey's Ports
	Iterations int           `json:"iterations,omitempty"` // of a latency test; 0 tests bandwidth
	Soft       bool          `json:"soft,omitempty"`       // an end of the run is a software device
	TCP        int           `json:"tcp,omitempty"`        // where the server listens; for Listen, only a wish
	Server     []string      `json:"server,omitempty"`     // its names, of which the first that resolves is used
	Limit      time.Duration `json:"limit,omitempty"`
}

// A Reply answers the Request of the same ID.
type Reply struct {
	ID     int `json:"id"`
	Format int `json:"format"`

	Problem string `json:"problem,omitempty"` // why the task failed
	Remedy  string `json:"remedy,omitempty"`
	Stopped bool   `json:"stopped,omitempty"` // it was ended early, on request

	Ports   []Port  `json:"ports,omitempty"`
	Address string  `json:"address,omitempty"` // at which ssh reached the host
	TCP     int     `json:"tcp,omitempty"`
	Value   float64 `json:"value,omitempty"` // in Gb/s or microseconds
	Notes   []Note  `json:"notes,omitempty"`
}

// A Port is an RDMA port, with the GPU whose memory it moves, if any.
type Port struct {
	doctor.Port
	GPU   string `json:"gpu,omitempty"`
	Route string `json:"route,omitempty"` // dma-buf or peermem
}

// A Note is one of doctor's findings, with the subject that its JSON leaves out.
type Note struct {
	doctor.Check
	About string `json:"about"`
}

// clean makes each text of a host one short and printable line, and bounds its lists.
func (r *Reply) clean() {
	const name, sentence, most = 40, 400, 256
	r.Problem, r.Remedy = clip(r.Problem, sentence), clip(r.Remedy, sentence)
	r.Ports, r.Notes = r.Ports[:min(len(r.Ports), most)], r.Notes[:min(len(r.Notes), most)]
	for i := range r.Ports {
		p := &r.Ports[i]
		for _, text := range []*string{&p.Adapter, &p.Address, &p.Network, &p.GPU, &p.Route} {
			*text = clip(*text, name)
		}
		counters := map[string]uint64{}
		for counter, value := range p.Counters {
			if len(counters) < name {
				counters[clip(counter, name)] = value
			}
		}
		p.Counters = counters
	}
	for i := range r.Notes {
		r.Notes[i].Finding, r.Notes[i].Remedy = clip(r.Notes[i].Finding, sentence), clip(r.Notes[i].Remedy, sentence)
	}
}

func clip(text string, most int) string {
	runes := []rune(plaintext.Printable(strings.Join(strings.Fields(text), " ")))
	if len(runes) > most {
		return string(runes[:most-3]) + "..."
	}
	return string(runes)
}
