package nccl

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// A Log is what the output of a job run with NCCL_DEBUG=INFO shows.
type Log struct {
	Hosts    []*Host  // in order of appearance
	Settings Settings // those that NCCL reported
	nodes    int      // the largest nNodes
	complete bool
}

// A Host is what the ranks on one machine logged.
type Host struct {
	Name      string
	Network   string // IB, Socket or a plugin's name; Socket if any rank used it
	Provider  string // libfabric's provider: efa, cxi, tcp
	Channels  int    // connections over the network
	GPUDirect int    // those of them that used GPUDirect RDMA

	SawAdapter bool   // NCCL listed a device, or failed to open one
	NoLibrary  bool   // libibverbs did not load
	NoDevice   bool   // it found no usable port
	NoPlugin   bool   // libnccl-net.so did not load
	TooFar     bool   // a GPU and its adapter are too far apart for GPUDirect
	Warning    string // the first about the network
}

// OnSockets reports whether the host's traffic went over TCP.
func (h *Host) OnSockets() bool {
	return strings.HasPrefix(h.Network, "Socket") || h.Provider == "tcp" || h.Provider == "sockets"
}

// SingleNode reports whether the log proves that the job needed no network.
func (l *Log) SingleNode() bool {
	if l.nodes > 0 {
		return l.nodes == 1
	}
	return l.complete && len(l.Hosts) == 1 && l.Hosts[0].Channels == 0
}

var (
	// Launchers put their own prefixes before NCCL's host:pid:tid [device].
	hostPattern     = regexp.MustCompile(`([\w.-]+):\d+:\d+ \[-?\d+\] (?:\S+ )*$`)
	markerPattern   = regexp.MustCompile(`NCCL (INFO|WARN) `)
	channelPattern  = regexp.MustCompile(`via NET/([^/]+)/\S+`)
	nodesPattern    = regexp.MustCompile(`\bnNodes (\d+)`)
	providerPattern = regexp.MustCompile(`(?i)selected provider is (\w+)`)
	settingPattern  = regexp.MustCompile(`^(NCCL_\w+) set (?:by environment )?to (\S+?)\.?$`)
	colorPattern    = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// ReadLog reads a log of any size, in which other output may be mixed.
func ReadLog(r io.Reader) (*Log, error) {
	log := &Log{Settings: Settings{}}
	hosts := map[string]*Host{}
	lines := bufio.NewReaderSize(r, 1<<20)
	for {
		// A progress bar makes lines of any length: take those in pieces.
		piece, err := lines.ReadSlice('\n')
		for line := range bytes.SplitSeq(piece, []byte("\r")) {
			if bytes.Contains(line, []byte("NCCL")) {
				// Colours come from launchers, and no-break spaces from pasting.
				log.readLine(strings.ReplaceAll(colorPattern.ReplaceAllString(string(line), ""), "\u00a0", " "), hosts)
			}
		}
		if errors.Is(err, io.EOF) {
			return log, nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

func (l *Log) readLine(line string, hosts map[string]*Host) {
	marker := markerPattern.FindStringSubmatchIndex(line)
	if marker == nil {
		return
	}
	name := ""
	if match := hostPattern.FindStringSubmatch(line[max(0, marker[0]-512):marker[0]]); match != nil {
		name = match[1]
	}
	if hosts[name] == nil {
		hosts[name] = &Host{Name: name}
		l.Hosts = append(l.Hosts, hosts[name])
	}
	l.note(hosts[name], strings.TrimSpace(line[marker[1]:]), line[marker[2]:marker[3]] == "WARN")
}

func (l *Log) note(host *Host, message string, warning bool) {
	has := func(text string) bool { return strings.Contains(message, text) }
	use := func(network string) {
		if !strings.HasPrefix(host.Network, "Socket") {
			host.Network = network
		}
	}
	if network, ok := strings.CutPrefix(message, "Using network "); ok {
		use(network)
	} else if match := channelPattern.FindStringSubmatch(message); match != nil {
		use(match[1])
		host.Channels++
		if strings.Contains(match[0], "/GDRDMA") {
			host.GPUDirect++
		}
	} else if match := nodesPattern.FindStringSubmatch(message); match != nil {
		nodes, _ := strconv.Atoi(match[1])
		l.nodes = max(l.nodes, nodes)
	} else if match := providerPattern.FindStringSubmatch(message); match != nil {
		host.Provider = match[1]
	} else if match := settingPattern.FindStringSubmatch(message); match != nil {
		l.Settings.Add("the job's environment", []string{match[1] + "=" + match[2]})
	}
	switch {
	case has("Init COMPLETE"):
		l.complete = true
	case has("Failed to open libibverbs"):
		host.NoLibrary = true
	case has("NET/IB : No device found"):
		host.NoDevice = true
	case has("NET/IB : Using [0]"), has("NET/IB : Unable to open device"):
		host.SawAdapter = true
	case has("libnccl-net") && (has("No plugin found") || has("Could not find") || has("cannot open")):
		host.NoPlugin = true
	case has("GPU Direct RDMA Disabled for GPU") && has("distance"):
		host.TooFar = true
	}
	if warning && host.Warning == "" && (has("NET/") || has("ibv_")) {
		host.Warning = message[:min(len(message), 200)]
	}
}
