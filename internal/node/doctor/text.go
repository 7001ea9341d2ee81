package doctor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	screenLines = 24
	screenWidth = 80
	textColumn  = len("unknown ")
)

// Text renders what the node has, then the findings with the problems first. Unless verbose is set,
// passed checks are only named when their details would overflow a screen.
func (r Report) Text(verbose bool) string {
	facts := renderFacts(r.Facts, verbose)
	if facts != "" {
		facts += "\n"
	}
	if verbose {
		return facts + render(r.Checks) + r.summary()
	}
	checks := merge(r.Checks)
	if text := facts + render(checks) + r.summary(); strings.Count(text, "\n") < screenLines {
		return text
	}
	var passed []string
	checks = slices.DeleteFunc(checks, func(c Check) bool {
		fold := c.Status == OK && !c.AlwaysShown
		if fold && !slices.Contains(passed, c.ID) {
			passed = append(passed, c.ID)
		}
		return fold
	})
	if len(passed) > 0 {
		checks = append(checks, Check{Status: OK, Finding: strings.Join(passed, ", ") + " (details: --verbose)"})
	}
	return facts + render(checks) + r.summary()
}

// merge joins the findings that say the same of several devices.
func merge(checks []Check) []Check {
	var merged []Check
	var subjects [][]string
	for _, check := range checks {
		subject := check.Subject
		check.Finding, check.Subject = strings.TrimPrefix(check.Finding, subject), ""
		i := slices.Index(merged, check)
		if i < 0 {
			i, merged, subjects = len(merged), append(merged, check), append(subjects, nil)
		}
		subjects[i] = append(subjects[i], subject)
	}
	for i := range merged {
		merged[i].Finding = listFirst(subjects[i]) + merged[i].Finding
	}
	return merged
}

func render(checks []Check) string {
	var out strings.Builder
	for _, check := range checks {
		label := string(check.Status)
		if check.IsProblem() {
			label = strings.ToUpper(label)
		}
		if check.ID != "" {
			check.Finding = "[" + check.ID + "] " + check.Finding
		}
		Wrap(&out, label, check.Finding)
		if check.Remedy != "" {
			Wrap(&out, "", "-> "+check.Remedy)
		}
	}
	return out.String()
}

// Wrap writes a label, and fills the text column beside it. It breaks no `command`, so that one can be copied.
func Wrap(out *strings.Builder, label, text string) {
	// Logs and file names are untrusted: keep their control characters from reaching the terminal.
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	line, quoted := fmt.Sprintf("%-*s", textColumn-1, label), false
	for _, word := range strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '`')
		return r == ' ' && !quoted
	}) {
		if len(line) > textColumn && len(line)+1+len(word) > screenWidth {
			out.WriteString(line + "\n")
			line = strings.Repeat(" ", textColumn-1)
		}
		line += " " + word
	}
	out.WriteString(line + "\n")
}

func (r Report) summary() string {
	counts := map[Status]int{}
	for _, check := range r.Checks {
		counts[check.Status]++
	}
	text := "No problem found"
	if counts[Fail]+counts[Warn] > 0 {
		text = fmt.Sprintf("Failures: %d. Warnings: %d", counts[Fail], counts[Warn])
	}
	if counts[Unknown] > 0 {
		text += fmt.Sprintf(". Unknown: %d", counts[Unknown])
	}
	return text + ".\n"
}
