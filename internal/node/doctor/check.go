package doctor

import (
	"fmt"
	"slices"
	"strings"
)

// A Status is a check's verdict.
type Status string

// What could not be read is Unknown, never OK.
const (
	Fail    Status = "fail"
	Warn    Status = "warn"
	Unknown Status = "unknown"
	Info    Status = "info"
	OK      Status = "ok"
)

// rank orders statuses from the worst.
func (s Status) rank() int { return slices.Index([]Status{Fail, Warn, Unknown, Info, OK}, s) }

// A Check is one finding: what was read and what it means, and the cure.
type Check struct {
	ID      string `json:"id"`
	Status  Status `json:"status"`
	Finding string `json:"finding"`
	Remedy  string `json:"remedy"`

	subject     string // the device or port with which Finding begins
	alwaysShown bool   // the text form never folds it into the list of passed checks
}

// A Report holds every finding, the worst first, and what the node has.
type Report struct {
	Checks []Check `json:"checks"`
	Facts  []Fact  `json:"facts"`
}

// Failed reports whether any check failed.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status == Fail })
}

func found(status Status, format string, args ...any) Check {
	return Check{Status: status, Finding: fmt.Sprintf(format, args...)}
}

func unreadable(err error) Check {
	return found(Unknown, "Cannot tell: %v.", err).withRemedy("Run doctor on the node itself, as root.")
}

func (c Check) withRemedy(format string, args ...any) Check {
	c.Remedy = fmt.Sprintf(format, args...)
	return c
}

// about names the device. The text output merges findings that differ only in their device.
func (c Check) about(subject string) Check {
	c.subject, c.Finding = subject, subject+": "+c.Finding
	return c
}

func (c Check) isProblem() bool { return c.Status == Fail || c.Status == Warn }

func (c Check) atWorst(limit Status) Check {
	if c.Status.rank() < limit.rank() {
		c.Status = limit
	}
	return c
}

// listFirst lists the first few names and counts the rest.
func listFirst(names []string) string {
	const shown = 4
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
