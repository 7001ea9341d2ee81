package fleet

import (
	"fmt"
	"strings"

	"mofedeb/internal/node/doctor"
)

const screenLines = 24

// Text fits one screen, unless verbose is set: then it names every node and difference.
func (c *Comparison) Text(verbose bool) string {
	text := c.render(verbose, true, len(c.Differences))
	for shown := min(len(c.Differences), screenLines); !verbose && shown >= 0 && strings.Count(text, "\n") > screenLines; shown-- {
		text = c.render(false, false, shown)
	}
	return text
}

func (c *Comparison) render(verbose, detailed bool, shown int) string {
	list := func(names []string) string {
		if most := 6; !verbose && len(names) > most {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
		}
		return strings.Join(names, ", ")
	}
	brief := func(finding string) string {
		if words := strings.Fields(finding); !detailed && len(words) > 14 {
			return strings.Join(words[:14], " ") + " ..."
		}
		return finding
	}
	var out strings.Builder
	odd := c.Nodes - len(c.Unreadable)
	for i, g := range c.Groups {
		odd -= len(g.Nodes)
		var usual []string
		for _, t := range traits {
			if value := g.Usual[t.name]; value != "" && value != "0" && (detailed || t.counted && t.name != "active ports and rate") {
				usual = append(usual, t.name+" "+value)
			}
		}
		if verbose {
			usual = append(usual, "they are "+list(g.Nodes))
		}
		if len(g.Findings) > 0 && !detailed {
			usual = append(usual, fmt.Sprintf("shared findings: %d", len(g.Findings)))
		}
		if detailed || i < 4 {
			doctor.Wrap(&out, "alike", strings.TrimSuffix(fmt.Sprintf("%d of %d: %s", len(g.Nodes), c.Nodes, strings.Join(usual, "; ")), ": "))
		}
		for _, finding := range g.Findings {
			if detailed {
				doctor.Wrap(&out, "", "-> each: "+finding)
			}
		}
	}
	// Differences that have the same nodes share an entry.
	var sets [][]string
	parts := map[string][]string{}
	key := func(nodes []string) string { return strings.Join(nodes, "\x00") }
	for _, d := range c.Differences[:shown] {
		part, nodes := brief(d.Value), key(d.Nodes)
		if d.Trait != findingTrait {
			part = fmt.Sprintf("%s %s, not %s", d.Trait, d.Value, d.Usual)
		} else if d.Value == "" {
			part = "without " + brief(d.Usual)
		}
		if parts[nodes] = append(parts[nodes], part); len(parts[nodes]) == 1 {
			sets = append(sets, d.Nodes)
		}
	}
	for _, nodes := range sets {
		doctor.Wrap(&out, "ODD", list(nodes)+": "+strings.Join(parts[key(nodes)], "; "))
	}
	var files []string
	for _, u := range c.Unreadable {
		if files = append(files, u.File); detailed {
			doctor.Wrap(&out, "unknown", u.File+": "+u.Error)
		}
	}
	if len(files) > 0 && !detailed {
		doctor.Wrap(&out, "unknown", "no report in "+list(files))
	}
	fmt.Fprintf(&out, "Nodes: %d. Odd: %d. Without a report: %d.", c.Nodes, odd, len(c.Unreadable))
	if hidden := len(c.Differences) - shown; hidden > 0 {
		fmt.Fprintf(&out, "\n%d more differences: --verbose.", hidden)
	} else if !detailed {
		out.WriteString(" Details: --verbose.")
	}
	return out.String() + "\n"
}
