package nccl

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Log is what the output of a job run with NCCL_DEBUG=INFO shows.
type Log struct {
	Hosts    []*Host  // in order of appearance
	Settings Settings // those that any host reported
	Ranks    int      // the size of the largest communicator

	nodes           int // the largest nNodes
	complete        bool
	finished        bool // the job came to its own end
	byName          map[string]*Host
	byAddress       map[string]*Host
	byRank          map[int]*Host
	warnings        warnings
	retry           message // the last attempt to connect that was to be repeated
	lastError       bool    // the next line is PyTorch's copy of NCCL's last warning
	signed          signatures
	causes, crashes matcher
	waiting         []func() // lines that are read, and not yet noted
}

// A Host is what the ranks on one machine logged.
type Host struct {
	Name      string
	Settings  Settings
	Network   string // IB, Socket or a plugin's name; Socket if any rank used it
	Provider  string // libfabric's provider: efa, cxi, tcp
	Channels  int    // connections over the network
	GPUDirect int    // those of them that used GPUDirect RDMA

	SawAdapter bool   // NCCL listed a device, or failed to open one
	NoLibrary  bool   // libibverbs did not load
	NoDevice   bool   // it found no usable port
	NoPlugin   bool   // libnccl-net.so did not load
	HasRoute   bool   // peermem or dma-buf was there
	NoRoute    bool   // neither was
	TooFar     bool   // a GPU and its adapter are too far apart for GPUDirect
	Warning    string // the first from the search for a network

	said               testimony
	version, bootstrap string
	ports              int      // how many RDMA ports a rank listed
	layers, mtus       []string // sorted
	linkLocal          bool     // it connected through a GID that no router passes
}

// OnSockets reports whether the host's traffic went over TCP.
func (h *Host) OnSockets() bool {
	return strings.HasPrefix(h.Network, "Socket") || h.Provider == "tcp" || h.Provider == "sockets"
}

// A Span says how many nodes a job had.
type Span int

// One rank's file need not show whether there were other nodes.
const (
	SeveralNodes Span = iota // or a log that ends too early to say otherwise
	OneNode
	UnknownSpan
)

// Span says whether the job needed a network.
func (l *Log) Span() Span {
	const usualGPUs = 8
	named := slices.DeleteFunc(slices.Clone(l.Hosts), func(h *Host) bool { return h.Name == "" })
	switch {
	case l.nodes == 1:
		return OneNode
	case l.nodes > 1 || !l.complete || len(named) > 1 || slices.ContainsFunc(l.Hosts, func(h *Host) bool { return h.Channels > 0 }):
		return SeveralNodes
	case len(l.byRank) >= l.Ranks:
		return OneNode
	case l.Ranks > usualGPUs:
		return SeveralNodes
	}
	return UnknownSpan
}

// ReadLog reads a log of any size, in which other output may be mixed.
func ReadLog(r io.Reader) (*Log, error) {
	l := &Log{Settings: Settings{}, byName: map[string]*Host{}, byAddress: map[string]*Host{}, byRank: map[int]*Host{}, signed: signatures{}}
	l.causes.table, l.crashes.table, l.warnings.table = causes, crashes, slices.Concat(causes, crashes)
	err := eachLine(r, l.readLine)
	l.noteWaiting(0)
	l.weigh()
	// A job that hangs at its start never gets as far as a warning.
	if !l.complete && l.retry.text != "" {
		l.warnings.add(l.host(l.retry.host), l.retry)
	}
	return l, err
}

// readLine leaves a line waiting, since those that follow may show its host's name to be torn.
func (l *Log) readLine(line []byte) {
	var all []message
	if bytes.Contains(line, []byte("NCCL")) {
		all = messages(clean(line))
	}
	for _, m := range all {
		l.signed.count(m)
		l.waiting = append(l.waiting, func() { l.note(m) })
	}
	if len(all) == 0 || !all[len(all)-1].warning { // other output may have cut a message short
		l.readOtherOutput(line, len(all) > 0)
	}
	const lookAhead = 256
	l.noteWaiting(lookAhead)
}

func (l *Log) noteWaiting(keep int) {
	for ; len(l.waiting) > keep; l.waiting = l.waiting[1:] {
		l.waiting[0]()
	}
}

func (l *Log) host(name string) *Host {
	if l.byName[name] == nil {
		l.byName[name] = &Host{Name: strings.Clone(name), Settings: Settings{}, said: testimony{}}
		l.Hosts = append(l.Hosts, l.byName[name])
	}
	return l.byName[name]
}

// A reading takes a fact from the messages that hold its key and fit its pattern.
type reading struct {
	key     string
	pattern *regexp.Regexp
	take    func(l *Log, h *Host, match []string)
}

func read(key, pattern string, take func(*Log, *Host, []string)) reading {
	return reading{key, regexp.MustCompile(pattern), take}
}

// A number counts only with what NCCL prints after it: other digits may have been joined to it.
var readings = []reading{
	read("Using network ", `^Using network (\w[\w-]*(?: Libfabric)?)`, func(_ *Log, h *Host, m []string) { h.said[claim{networkProperty, m[1]}]++ }),
	read("via NET/", `via NET/([^/]+)/\d+(?:\(\d+\))?(/GDRDMA|/Shared|[^\w/(]|$)`, func(_ *Log, h *Host, m []string) {
		h.said[claim{networkProperty, m[1]}]++
		h.Channels++
		if m[2] == "/GDRDMA" {
			h.GPUDirect++
		}
	}),
	read("nNodes ", `\bnNodes (\d+)(?: localRanks|$)`, func(l *Log, _ *Host, m []string) { l.nodes = max(l.nodes, number(m[1])) }),
	read("anks ", `\brank (\d+) n[rR]anks (\d+)(?: cudaDev| nNodes|$)`, func(l *Log, h *Host, m []string) {
		// Smaller communicators number their ranks anew.
		if size := number(m[2]); size > l.Ranks {
			l.Ranks, l.byRank = size, map[int]*Host{number(m[1]): h}
		} else if size == l.Ranks {
			l.byRank[number(m[1])] = h
		}
	}),
	read("rovider is ", `(?i)selected provider is (\w+)`, func(_ *Log, h *Host, m []string) { h.said[claim{providerProperty, m[1]}]++ }),
	read(" set ", `^(NCCL_\w+) set (?:by environment )?to (\S+)`, func(_ *Log, h *Host, m []string) { h.said[claim{m[1], m[2]}]++ }),
	read("NCCL version ", `^NCCL version (\d+\.\d+\.\d+)\+(?:cuda|hip)`, func(_ *Log, h *Host, m []string) { h.version = m[1] }),
	read("<", `(^Bootstrap ?: Using|OOB|^NET/Socket : Using) (?:\[0\])?([^\s:]+):([^\s<]+)<`, func(l *Log, h *Host, m []string) {
		l.byAddress[m[3]] = h
		if strings.HasPrefix(m[1], "Bootstrap") {
			h.bootstrap = m[2]
		}
	}),
	read("Using [0]", `^NET/IB\w* : Using \[0\]`, func(_ *Log, h *Host, _ []string) { h.SawAdapter = true }),
	read("Using [0]", `^NET/IB\w* : Using (\[0\].*)OOB`, func(_ *Log, h *Host, m []string) {
		infiniBand, roce := strings.Count(m[1], "/IB"), strings.Count(m[1], "/RoCE")
		if infiniBand+roce != strings.Count(m[1], "[")-strings.Count(m[1], "[RO]") {
			return // other output has broken into the list
		}
		h.ports = max(h.ports, infiniBand+roce)
		for layer, count := range map[string]int{"InfiniBand": infiniBand, "RoCE": roce} {
			if count > 0 {
				h.layers = insert(h.layers, layer)
			}
		}
	}),
	// NCCL prints the code of the MTU, and each half of the GID with its bytes reversed.
	read(" mtu ", `\b(?:qpn|qp_num) \d+ mtu ([1-5])(?: [LG]ID| query_ece|$)`, func(_ *Log, h *Host, m []string) { h.mtus = insert(h.mtus, strconv.Itoa(128<<number(m[1]))) }),
	read("(80FE/", ` GID \d+ \(80FE/`, func(_ *Log, h *Host, _ []string) { h.linkLocal = true }),
	read("COMPLETE", `Init COMPLETE`, func(l *Log, _ *Host, _ []string) { l.complete = true }),
	read("Failed to open libibverbs", ``, func(_ *Log, h *Host, _ []string) { h.NoLibrary = true }),
	read("NET/IB : No device found", ``, func(_ *Log, h *Host, _ []string) { h.NoDevice = true }),
	read("NET/IB : Unable to open device", ``, func(_ *Log, h *Host, _ []string) { h.SawAdapter = true }),
	read("libnccl-net", `No plugin found|Could not find|cannot open`, func(_ *Log, h *Host, _ []string) { h.NoPlugin = true }),
	read("GPU Direct RDMA Disabled for GPU", `distance`, func(_ *Log, h *Host, _ []string) { h.TooFar = true }),
	read("GPU Direct RDMA Disabled for HCA", ``, func(_ *Log, h *Host, _ []string) { h.NoRoute = true }),
	read("GPU Direct RDMA", `Enabled for HCA|\((nvidia-peermem|DMABUF)\) enabled`, func(_ *Log, h *Host, _ []string) { h.HasRoute = true }),
	read("DMA-BUF is available", ``, func(_ *Log, h *Host, _ []string) { h.HasRoute = true }),
}

var returnTrace = regexp.MustCompile(`^\S+:\d+ (\(\w+\) )?-> [1-7]\b`)

func (l *Log) note(m message) {
	m.host = l.signed.author(m)
	host := l.host(m.host)
	for _, r := range readings {
		if strings.Contains(m.text, r.key) {
			if match := r.pattern.FindStringSubmatch(m.text); match != nil {
				r.take(l, host, match)
			}
		}
	}
	switch {
	case m.warning && m.text != "":
		if w := l.warnings.add(host, m); w.causes[0].stage == search && host.Warning == "" {
			host.Warning = w.text
		}
	case strings.Contains(m.text, "Init COMPLETE"):
		l.warnings.settle(host, m.process, survived)
	case strings.Contains(m.text, ", retrying") && strings.Contains(m.text, "onnect"):
		l.retry = m
	case returnTrace.MatchString(m.text):
		l.warnings.settle(host, m.process, returned)
	}
}

func number(digits string) int {
	value, _ := strconv.Atoi(digits)
	return value
}

func insert(sorted []string, value string) []string {
	if at, found := slices.BinarySearch(sorted, value); !found {
		return slices.Insert(sorted, at, value)
	}
	return sorted
}
