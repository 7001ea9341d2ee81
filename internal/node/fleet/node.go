package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor"
)

// A node is what is kept of one report.
type node struct {
	name, file, host string
	make             [2]string // its models of adapter and of GPU
	values           []string  // by trait
	findings         map[string]finding
}

type finding struct {
	text   string
	failed bool
}

// A trait is compared over all facts of one kind, without regard to names and slots.
type trait struct {
	name    string
	kind    doctor.Kind
	counted bool // how many have each value matters too
	value   func(doctor.Fact) string
}

const (
	findingTrait = "finding"
	unknown      = "" // the report has nothing to compare, such as the firmware of no adapter
)

var traits = []trait{
	{"system", doctor.Node, false, func(f doctor.Fact) string { return f.System }},
	{"kernel", doctor.Node, false, func(f doctor.Fact) string { return f.Kernel }},
	{"RDMA driver", doctor.Stack, false, func(f doctor.Fact) string { return f.Driver }},
	{"verbs library", doctor.Stack, false, func(f doctor.Fact) string { return f.Library }},
	{"ports", doctor.Adapter, true, func(f doctor.Fact) string { return f.Model }},
	{"firmware", doctor.Adapter, false, func(f doctor.Fact) string { return f.Firmware }},
	{"PSID", doctor.Adapter, false, func(f doctor.Fact) string { return f.PSID }},
	{"active ports and rate", doctor.Adapter, true, func(f doctor.Fact) string {
		if f.Rate == "" {
			return ""
		}
		return f.Layer + " " + f.Rate
	}},
	{"MTU", doctor.Adapter, false, func(f doctor.Fact) string { return f.MTU }},
	{"PCIe", doctor.Adapter, false, func(f doctor.Fact) string { return f.PCIe }},
	{"GPUs", doctor.GPU, true, func(f doctor.Fact) string { return f.Model }},
	{"GPU driver", doctor.GPU, false, func(f doctor.Fact) string { return f.Driver }},
	{"GPUDirect", doctor.GPU, false, func(f doctor.Fact) string { return f.GPUDirect }},
}

func (t trait) of(facts []doctor.Fact) string {
	counts := map[string]int{}
	for _, f := range facts {
		if value := t.value(f); f.Kind == t.kind && value != "" {
			counts[value]++
		}
	}
	values := slices.Sorted(maps.Keys(counts))
	if !t.counted || len(facts) == 0 {
		return strings.Join(values, " + ")
	}
	for i, value := range values {
		values[i] = fmt.Sprintf("%d x %s", counts[value], value)
	}
	return cmp.Or(strings.Join(values, " + "), "0")
}

func readNodes(files []string) (nodes []*node, unreadable []Unreadable) {
	unreadable = []Unreadable{}
	stems, hosts := map[string]int{}, map[string]int{}
	stem := func(file string) string { return strings.TrimSuffix(filepath.Base(file), ".json") }
	for _, file := range files {
		report, err := doctor.ReadReport(file)
		if err != nil {
			unreadable = append(unreadable, Unreadable{file, err.Error()})
			continue
		}
		n := summarize(report)
		n.file, nodes = file, append(nodes, n)
		stems[stem(file)]++
		hosts[n.host]++
	}
	// Neither name is unique: containers and images can share a host name, and files in different folders a file name.
	for _, n := range nodes {
		name := stem(n.file)
		if stems[name] > 1 {
			name = n.file
		}
		if n.name = name; n.host != "" && hosts[n.host] == 1 && !strings.Contains(name, n.host) {
			n.name = n.host + " (" + name + ")"
		}
	}
	return nodes, unreadable
}

// summarize also takes a report without facts: its findings can still be compared.
func summarize(report doctor.Report) *node {
	n := &node{findings: map[string]finding{}}
	for _, t := range traits {
		n.values = append(n.values, t.of(report.Facts))
	}
	for i, kind := range []doctor.Kind{doctor.Adapter, doctor.GPU} {
		n.make[i] = trait{kind: kind, value: func(f doctor.Fact) string { return f.Model }}.of(report.Facts)
	}
	for _, f := range report.Facts {
		if f.Kind == doctor.Node {
			n.host = f.Name
		}
	}
	for _, c := range report.Checks {
		if c.Status == doctor.OK || c.Status == doctor.Info {
			continue
		}
		// Devices, addresses and counts differ from node to node, and all hold digits.
		words := slices.DeleteFunc(strings.Fields(c.Finding), func(word string) bool { return strings.ContainsAny(word, "0123456789") })
		head := fmt.Sprintf("%s [%s] ", c.Status, c.ID)
		if key := head + strings.Join(words, " "); n.findings[key].text == "" {
			n.findings[key] = finding{head + c.Finding, c.Status == doctor.Fail}
		}
	}
	return n
}
