package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var widthPattern = regexp.MustCompile(`\((\d+)X`)

// lanes reads the width in "100 Gb/sec (2X HDR)"; it is 0 if there is none.
func (p port) lanes() float64 {
	if match := widthPattern.FindStringSubmatch(p.rate); match != nil {
		return leadingNumber(match[1])
	}
	return 0
}

// judgeRate compares an active port's rate with its siblings' and its card's maximum. On Ethernet the
// reported width and speed name are derived from the rate, and mean nothing.
func judgeRate(n *node, p port) []Check {
	const reseat = "Reseat or replace the cable, and check the switch port's speed and width."
	rate, card := leadingNumber(p.rate), p.pci.model()
	if rate == 0 || !p.pci.isAdapter() {
		return nil
	}
	var faster []port
	alike := 1
	for _, other := range n.siblings(p) {
		switch {
		case !other.active() || other.managerLID != p.managerLID || strings.Contains(other.device, "bond"):
		case leadingNumber(other.rate) > rate:
			faster = append(faster, other)
		default:
			alike++
		}
	}
	switch {
	case p.infiniBand() && p.lanes() == 1:
		return []Check{found(Warn, "the link trained at %s, on one lane only, as with a damaged or loose cable.", p.rate).WithRemedy(reseat)}
	case len(faster) > 0:
		check := found(Warn, "runs at %s, where %s, on the same kind of card, has %s. A job goes at the pace of its slowest rail.", p.rate, faster[0], faster[0].rate).WithRemedy(reseat)
		// One port of a pair often leads to another, slower Ethernet.
		if len(faster) < alike || p.roce() && len(faster) == alike || !n.ncclSelects(p) {
			check.Status = Info
		}
		return []Check{check}
	case !p.infiniBand() || p.lanes() == 0:
	case rate/p.lanes() <= 5 && card.laneRate > 5:
		return []Check{found(Warn, "%s has fallen back to %s, as a link does when the cable or the switch port fails at speed.", card.name, p.rate).WithRemedy(reseat)}
	case rate/p.lanes() < card.laneRate && !card.ndr: // the ndr check speaks of those
		return []Check{found(Info, "runs at %s. A %s can do up to %g Gb/sec, if its variant, the cable and the switch all can.", p.rate, card.name, 4*card.laneRate)}
	}
	return nil
}

// An errorCounter counts from when the driver was loaded, so a few errors are normal.
type errorCounter struct {
	file    string
	limit   uint64
	meaning string
	worst   Status
	layer   string // "" for any
}

var errorCounters = []errorCounter{
	{"counters/link_downed", 10, "the link flaps", Warn, ""},
	{"counters/link_error_recovery", 10, "the link keeps retraining", Warn, "InfiniBand"},
	{"counters/symbol_error", 500, "the signal is poor", Warn, ""},
	{"counters/port_rcv_errors", 500, "packets arrive damaged", Warn, ""},
	{"counters/local_link_integrity_errors", 5, "errors come in bursts", Warn, "InfiniBand"},
	{"counters/excessive_buffer_overrun_errors", 5, "the link's flow control fails", Warn, "InfiniBand"},
	{"hw_counters/rx_icrc_encapsulated", 500, "packets are damaged on their way", Warn, ""},
	// These also rise when a peer's job dies, or the fabric is busy.
	{"hw_counters/packet_seq_err", 10_000, "packets are lost in the fabric", Info, ""},
	{"hw_counters/out_of_sequence", 10_000, "packets are lost in the fabric", Info, ""},
	{"hw_counters/local_ack_timeout_err", 1000, "peers do not answer in time", Info, ""},
}

func (n *node) counter(p port, file string) uint64 {
	value, _ := strconv.ParseUint(n.Value(p.dir+"/"+file), 10, 64)
	return value
}

// judgeCounters blames a port's cable only for errors that its siblings lack, since a switch restart affects all ports.
func judgeCounters(n *node, p port) []Check {
	const saturated = 255
	check, signs := Check{Status: Info}, []string{}
	siblings := slices.DeleteFunc(n.siblings(p), func(other port) bool { return !other.active() })
	for _, c := range errorCounters {
		value := n.counter(p, c.file)
		if value < c.limit || c.layer != "" && c.layer != p.layer {
			continue
		}
		var common []uint64
		for _, other := range siblings {
			common = append(common, n.counter(other, c.file))
		}
		if c.worst == Warn && (len(common) == 0 || value >= slices.Min(common)+c.limit || value >= max(saturated, 20*c.limit)) {
			check.Status = Warn
		}
		_, name, _ := strings.Cut(c.file, "/")
		signs = append(signs, fmt.Sprintf("%s (%s is %d)", c.meaning, name, value))
	}
	if drops, _ := strconv.Atoi(n.Value("/sys/class/net/" + n.interfaceOf(p) + "/carrier_down_count")); p.roce() && drops >= 20 {
		check.Status, signs = Warn, append(signs, fmt.Sprintf("the link flaps (carrier_down_count is %d)", drops))
	}
	if len(signs) == 0 {
		return nil
	}
	check.Finding = "active at " + p.rate + ", but " + strings.Join(signs, ", and ") + "."
	if check.Status == Info {
		return []Check{check.WithRemedy("The counts are since boot. If they rise during a job, look at the fabric: its switches, and on Ethernet PFC and ECN.")}
	}
	return []Check{check.WithRemedy("The counts are since boot. Reseat or replace the cable, and see that they stay still; `mlxlink -d %s -c` shows the signal.", p.device)}
}
