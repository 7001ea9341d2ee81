package nccl

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An agreement is a value that should be the same on all hosts of a job.
type agreement struct {
	name     string
	value    func(*Host) string // "" if the log does not say
	symptoms *regexp.Regexp     // the errors that a difference sets off
	benign   bool               // many jobs run well with it
	remedy   string
}

var (
	protocolErrors = regexp.MustCompile(`(?i)truncated|wrong type|mismatch|closed by remote|reset by peer|Watchdog`)
	pairingErrors  = regexp.MustCompile(completion(`12`) + `|modify_qp|Watchdog|closed by remote`)
)

func sameSetting(name string) agreement {
	return agreement{name: name, value: func(h *Host) string { return h.Settings[name].Value }, symptoms: protocolErrors, remedy: "Give " + name + " one value on all hosts."}
}

var agreements = []agreement{
	{name: "the network", value: (*Host).networkKind, symptoms: regexp.MustCompile(``), remedy: "Mend the hosts that lack RDMA, or set NCCL_NET=Socket on all."},
	{name: "the link layer", value: func(h *Host) string { return strings.Join(h.layers, " and ") }, symptoms: pairingErrors, remedy: "List ports of one kind in NCCL_IB_HCA, on every host."},
	{
		name: "the MTU", value: func(h *Host) string { return strings.Join(h.mtus, " and ") }, symptoms: regexp.MustCompile(completion(`1|5|9|10|12`) + `|async|Watchdog`),
		remedy: "Give the RDMA interfaces of all hosts, and the switches between them, one MTU.",
	},
	{name: "the version of NCCL", value: func(h *Host) string { return h.version }, symptoms: protocolErrors, remedy: "Install one version on all hosts."},
	{
		name: "the number of RDMA ports", value: func(h *Host) string { return strings.TrimPrefix(strconv.Itoa(h.ports), "0") }, symptoms: pairingErrors, benign: true,
		remedy: "Run doctor on the hosts with fewer: a port may be down. Else list the same rails in NCCL_IB_HCA on all.",
	},
	sameSetting("NCCL_ALGO"), sameSetting("NCCL_PROTO"), sameSetting("NCCL_BUFFSIZE"), sameSetting("NCCL_IB_QPS_PER_CONNECTION"),
	sameSetting("NCCL_NSOCKS_PERTHREAD"), sameSetting("NCCL_SOCKET_NTHREADS"), sameSetting("NCCL_MAX_NCHANNELS"),
}

// networkKind leaves out the version of a plugin's interface.
func (h *Host) networkKind() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(h.Network, "AWS "), "_v")
	return name
}

// disagreements compares the hosts. It also returns the warnings that a difference explains.
func (l *Log) disagreements(found []diagnosis, failed bool, first stage) (problems []Problem, explained map[*warning]bool) {
	explained = map[*warning]bool{}
	for _, a := range agreements {
		hosts := map[string][]string{}
		for _, h := range l.Hosts {
			if value := a.value(h); value != "" && h.Name != "" {
				hosts[value] = append(hosts[value], h.Name)
			}
		}
		if len(hosts) < 2 || l.Span() == OneNode {
			continue
		}
		values := slices.Sorted(maps.Keys(hosts))
		slices.SortStableFunc(values, func(a, b string) int { return len(hosts[a]) - len(hosts[b]) })
		var sides []string
		for _, value := range values[:min(len(values), 4)] {
			side := value + " on " + strings.Join(hosts[value][:min(len(hosts[value]), 3)], ", ")
			if more := len(hosts[value]) - 3; more > 0 {
				side += fmt.Sprintf(" and %d more", more)
			}
			sides = append(sides, side)
		}
		p := Problem{Severity: Suspect, Finding: fmt.Sprintf("the hosts disagree on %s: %s.", a.name, strings.Join(sides, "; ")), Remedy: a.remedy}
		symptom := slices.IndexFunc(found, func(d diagnosis) bool { return l.isFatal(d) && d.stage >= remote && a.symptoms.MatchString(d.text) })
		switch {
		case symptom >= 0 && first >= remote && len(explained) == 0:
			p.Severity, p.Finding = Fatal, p.Finding+fmt.Sprintf(` That is the likely cause of "%s".`, found[symptom].text)
			for _, d := range found {
				explained[d.warning] = d.stage >= remote && (d.stage > remote || !a.benign && a.symptoms.MatchString(d.text))
			}
		case l.finished || a.benign && l.complete && !failed:
			p.Severity = Survived
		}
		problems = append(problems, p)
	}
	return problems, explained
}
