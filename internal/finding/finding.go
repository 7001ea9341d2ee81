// Package finding defines the result of a check, as doctor and trial report it.
package finding

import (
	"cmp"
	"fmt"
	"slices"
)

// A Status says how a check ended.
type Status string

// The statuses, the worst first.
const (
	Fail    Status = "fail" // the only one that fails a command
	Warn    Status = "warn"
	Unknown Status = "unknown" // what the check needs could not be read
	Info    Status = "info"
	OK      Status = "ok"
)

func (s Status) rank() int { return slices.Index([]Status{Fail, Warn, Unknown, Info, OK}, s) }

// A Check says what was found, and what to do about it. Users store and parse its JSON.
type Check struct {
	ID      string `json:"id"`
	Status  Status `json:"status"`
	Finding string `json:"finding"`
	Remedy  string `json:"remedy"`

	// Subject is the device or port that Finding begins with.
	Subject string `json:"-"`
	// AlwaysShown keeps a passed check out of the one-line summary of passed checks.
	AlwaysShown bool `json:"-"`
}

// New returns a check with a formatted finding.
func New(status Status, format string, args ...any) Check {
	return Check{Status: status, Finding: fmt.Sprintf(format, args...)}
}

// WithRemedy returns the check with a formatted remedy.
func (c Check) WithRemedy(format string, args ...any) Check {
	c.Remedy = fmt.Sprintf(format, args...)
	return c
}

// About puts a device's name before the finding. Doctor's text merges findings that differ only in that name.
func (c Check) About(subject string) Check {
	c.Subject, c.Finding = subject, subject+": "+c.Finding
	return c
}

// AtWorst replaces a status that is worse than limit with limit.
func (c Check) AtWorst(limit Status) Check {
	if c.Status.rank() < limit.rank() {
		c.Status = limit
	}
	return c
}

// Failed reports whether the status is Fail.
func (c Check) Failed() bool { return c.Status == Fail }

// IsProblem reports whether the status is Fail or Warn.
func (c Check) IsProblem() bool { return c.Status == Fail || c.Status == Warn }

// WorstFirst orders checks by their status.
func WorstFirst(a, b Check) int { return cmp.Compare(a.Status.rank(), b.Status.rank()) }
