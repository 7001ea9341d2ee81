package doctor

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/finding"
)

// Short names for what every check uses.
type (
	Check  = finding.Check
	Status = finding.Status
)

// A check that cannot read what it needs gives Unknown, never OK.
const (
	Fail    = finding.Fail
	Warn    = finding.Warn
	Unknown = finding.Unknown
	Info    = finding.Info
	OK      = finding.OK
)

// A Report holds every finding, the worst first, and what the node has.
type Report struct {
	Checks []Check `json:"checks"`
	Facts  []Fact  `json:"facts"`
}

// Failed reports whether any check failed.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Checks, Check.Failed)
}

func found(status Status, format string, args ...any) Check {
	return finding.New(status, format, args...)
}

func unreadable(err error) Check {
	return found(Unknown, "Cannot tell: %v.", err).WithRemedy("Run doctor on the node itself, as root.")
}

// listFirst lists the first few names and counts the rest.
func listFirst(names []string) string {
	const shown = 4
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
