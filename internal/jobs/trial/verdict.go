package trial

import (
	"slices"
	"strings"

	"mofedeb/internal/finding"
)

// Verdict sums up a trial in one line, in which each check counts once.
func Verdict(checks []finding.Check) string {
	ids := func(status finding.Status) (ids []string) {
		for _, check := range checks {
			if check.Status == status && !slices.Contains(ids, check.ID) {
				ids = append(ids, check.ID)
			}
		}
		return ids
	}
	failed, held, warned := ids(finding.Fail), ids(finding.OK), ids(finding.Warn)
	line := "The trial passed"
	if len(failed) > 0 {
		line = "The trial failed in " + strings.Join(failed, ", ")
	} else if len(warned) > 0 {
		line += ", with warnings in " + strings.Join(warned, ", ")
	}
	if untried := except(ids(finding.Info), slices.Concat(failed, held)); len(untried) > 0 {
		line += "; not tried: " + strings.Join(untried, ", ")
	}
	return line + "."
}
