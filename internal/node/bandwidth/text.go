package bandwidth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/finding"
	"mofedeb/internal/node/doctor"
)

const screenLines, screenWidth = 24, 80

// Text gives the verdict, the findings and a map of hosts by port. It fits one screen, unless verbose is set.
func (r Report) Text(verbose bool) string {
	if verbose {
		return r.verdict() + findings(r.Checks, len(r.Checks)) + r.chart(len(r.hosts), false)
	}
	// The findings get the room first, but leave the map a few rows.
	const fewestRows, mostRows = 3, 12
	checks := mergeAlike(r.Checks)
	verdict, charts := r.verdict(), map[int]string{}
	for rows := fewestRows; rows <= mostRows; rows++ {
		charts[rows] = r.chart(rows, true)
	}
	var text string
	for shown := min(len(checks), screenLines); shown >= 0; shown-- {
		for rows := mostRows; rows >= fewestRows; rows-- {
			if text = verdict + findings(checks, shown) + charts[rows]; strings.Count(text, "\n") <= screenLines {
				return text
			}
		}
	}
	return text
}

func (r Report) verdict() string {
	var hosts []string
	for _, c := range r.Checks {
		if name, _, _ := strings.Cut(c.Subject, " "); c.Failed() && name != "" {
			hosts = append(hosts, name)
		}
	}
	hosts = slices.Compact(hosts) // a host's checks are together
	var out strings.Builder
	switch {
	case len(hosts) > 0:
		doctor.Wrap(&out, "FAILED", fmt.Sprintf("%d of %s: %s.", len(hosts), count(len(r.hosts), "host"), list(hosts)))
	case r.Failed():
		doctor.Wrap(&out, "FAILED", "Traffic is slow or broken, but no one host is shown to be at fault.")
	default:
		doctor.Wrap(&out, "PASSED", count(len(r.hosts), "host")+".")
	}
	return out.String()
}

// mergeAlike joins the findings that say the same of several hosts or ports. What ssh says of a host includes its name.
func mergeAlike(checks []finding.Check) []finding.Check {
	var merged, keys []finding.Check
	subjects := map[finding.Check][]string{}
	for _, c := range checks {
		key := c
		key.Finding, key.Subject = strings.TrimPrefix(c.Finding, c.Subject), ""
		if name := withoutUser(c.Subject); c.ID == "host" {
			key.Finding = strings.NewReplacer("host "+name+" ", "host HOST ", name+": ", "HOST: ").Replace(key.Finding)
		}
		if subjects[key] == nil {
			merged, keys = append(merged, c), append(keys, key)
		}
		subjects[key] = append(subjects[key], c.Subject)
	}
	for i, key := range keys {
		if len(subjects[key]) > 1 {
			merged[i].Finding = list(subjects[key]) + key.Finding
		}
	}
	return merged
}

func findings(checks []finding.Check, shown int) string {
	var out strings.Builder
	remedy := ""
	for _, c := range checks[:shown] {
		label := string(c.Status)
		if c.IsProblem() {
			label = strings.ToUpper(label)
		}
		doctor.Wrap(&out, label, c.Finding)
		if c.Remedy != "" && c.Remedy != remedy {
			doctor.Wrap(&out, "", "-> "+c.Remedy)
		}
		remedy = c.Remedy
	}
	if hidden := len(checks) - shown; hidden > 0 {
		doctor.Wrap(&out, "", count(hidden, "more finding")+": --verbose.")
	}
	return out.String()
}

// A column of the map is a rail, or one port if there is only one host.
type column struct {
	name   string
	portOf func(*host) *port
}

func (r Report) columns() (columns []column) {
	for _, rail := range r.rails {
		if rail.local {
			for _, p := range rail.ports {
				columns = append(columns, column{p.Name(), func(h *host) *port { return h.find(func(own *port) bool { return own == p }) }})
			}
			continue
		}
		columns = append(columns, column{rail.name, rail.portOf})
	}
	return columns
}

// chart maps hosts by port, the troubled hosts first. The last row stands for all that do not fit, by their worst.
func (r Report) chart(rows int, narrow bool) string {
	columns := r.columns()
	if len(columns) == 0 {
		return ""
	}
	hosts := slices.Clone(r.hosts)
	slices.SortStableFunc(hosts, func(a, b *host) int { return b.trouble() - a.trouble() })
	table := [][]string{{"Gb/s"}}
	for _, c := range columns {
		table[0] = append(table[0], strings.TrimSuffix(c.name, ":1")+" ")
	}
	for i := range min(rows, len(hosts)) {
		group, label := hosts[i:i+1], hosts[i].name
		if i == rows-1 && len(hosts) > rows {
			group, label = hosts[i:], fmt.Sprintf("%d others", len(hosts)-i)
		}
		row := []string{label}
		for _, c := range columns {
			row = append(row, cell(group, c))
		}
		table = append(table, row)
	}
	text := "\n" + align(table, narrow)
	if hosts[0].trouble() > 0 {
		text += "! at fault   ? undecided   - not tested\n"
	}
	return text
}

func (h *host) trouble() (most int) {
	if h.loss != nil || h.lacking {
		most = 2
	}
	for _, p := range h.ports {
		most = max(most, p.trouble())
	}
	return most
}

func (p *port) trouble() int {
	switch {
	case p.guilty:
		return 3
	case p.undecided:
		return 1
	}
	return 0
}

func cell(hosts []*host, c column) string {
	var worst *port
	untested := false
	for _, h := range hosts {
		if p := c.portOf(h); p == nil || p.shown().Result == "" {
			untested = untested || h.trouble() > 0
		} else if worst == nil || cmp.Or(worst.trouble()-p.trouble(), cmp.Compare(p.shown().gbps(), worst.shown().gbps())) < 0 {
			worst = p
		}
	}
	if worst == nil || untested && worst.trouble() == 0 {
		return "- "
	}
	return number(worst.shown().gbps()) + string(" ? !"[worst.trouble()])
}

// align pads a table. To be narrow it keeps only the ends of long names, and then leaves out columns.
func align(table [][]string, narrow bool) string {
	const longestHost, shortestHeading = 24, 6
	widths := make([]int, len(table[0]))
	for _, row := range table {
		for i, text := range row {
			widths[i] = max(widths[i], len([]rune(text)))
		}
	}
	if narrow {
		widths[0] = min(widths[0], longestHost)
		room := screenWidth - widths[0]
		widths = widths[:min(len(widths), 1+room/(shortestHeading+1))]
		for i := 1; i < len(widths); i++ {
			widths[i] = min(widths[i], room/(len(widths)-1)-1)
		}
	}
	var out strings.Builder
	for _, row := range table {
		line := fmt.Sprintf("%-*.*s", widths[0], widths[0], row[0])
		for i, width := range widths[1:] {
			text := []rune(row[i+1])
			line += fmt.Sprintf(" %*s", width, string(text[max(0, len(text)-width):]))
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	if hidden := len(table[0]) - len(widths); hidden > 0 {
		out.WriteString(count(hidden, "more port") + ": --verbose.\n")
	}
	return out.String()
}
