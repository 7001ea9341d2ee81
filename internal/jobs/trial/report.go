package trial

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/finding"
)

// A checkID names one thing that a trial shows. Scripts rely on these.
type checkID string

const (
	checkInstall   checkID = "install"
	checkDebian    checkID = "debian"
	checkLoader    checkID = "loader"
	checkCommands  checkID = "commands"
	checkOptIn     checkID = "opt-in"
	checkUpgrade   checkID = "upgrade"
	checkDowngrade checkID = "downgrade"
	checkPurge     checkID = "purge"
	checkKernel    checkID = "kernel"
	checkBoot      checkID = "boot"
	checkTraffic   checkID = "traffic"
)

const (
	remedyRecipe  = "Mend it with a recipe (docs/recipes.md), or build without the package, with --exclude."
	remedyCompare = "To learn whether the untouched package has this fault too, run the trial with --bundle."
)

// A report gathers findings, and counts the cases that each check has looked at.
type report struct {
	found []finding.Check
	cases map[checkID]int
}

func (r *report) add(id checkID, status finding.Status, remedy, format string, args ...any) {
	check := finding.Check{ID: string(id), Status: status, Finding: strings.ToValidUTF8(fmt.Sprintf(format, args...), "?"), Remedy: remedy}
	if !slices.Contains(r.found, check) {
		r.found = append(r.found, check)
	}
}

func (r *report) count(id checkID, cases int) {
	if r.cases == nil {
		r.cases = map[checkID]int{}
	}
	r.cases[id] += cases
}

// A claim is what a check reports when it has cases and all of them pass, and what it reports when it has no cases.
type claim struct {
	id             checkID
	shown, untried string
}

func (t *trial) claims() []claim {
	cases, beside, previous := t.report.cases, "on a minimal Debian", "the previous release"
	if len(t.With) > 0 {
		beside = "beside " + strings.Join(t.With, ", ")
	}
	const nothing = "Not tried: nothing was installed."
	noUpgrade, noKernel, noBoot := "Not tried: the repository offers no earlier release.", "Not tried: the driver is compiled only with --kernel.", "Not tried: the root is booted only with --boot."
	if t.Previous != nil {
		previous, noUpgrade = t.Previous.Version+"+mofedeb"+t.Previous.Revision, "Not tried: an earlier step failed."
	}
	if t.Kernel != "" {
		noKernel = "Not tried: no DKMS package was installed."
	}
	if t.Boot {
		noBoot = nothing
	}
	noTraffic := "Not tried: RDMA traffic is sent only with --traffic."
	if t.Traffic {
		noTraffic = nothing
	}
	compared := "."
	if len(t.Vendor) > 0 {
		compared = ", or fail as the untouched ones do."
	}
	return []claim{
		{checkInstall, fmt.Sprintf("apt installs %d packages %s, and removes none.", len(t.tried), beside), nothing},
		{checkDebian, fmt.Sprintf("Debian's files are unchanged, and its %d commands and libraries resolve as before.", cases[checkDebian]), nothing},
		{checkLoader, fmt.Sprintf("%d ELF files load with no environment, on the right libraries%s", cases[checkLoader], compared), "Not tried: no ELF file was installed."},
		{checkCommands, fmt.Sprintf("%d commands start with --help and --version%s", cases[checkCommands], compared), "Not tried: no command was installed."},
		{checkOptIn, fmt.Sprintf("No opt-in keeps any of Debian's %d RDMA and MPI programs from loading.", cases[checkOptIn]), "Not tried: no library was installed."},
		{checkUpgrade, "A node upgrades from " + previous + ".", noUpgrade},
		{checkDowngrade, "A node goes back to " + previous + ".", noUpgrade},
		{checkPurge, "A purge leaves the system as it was.", nothing},
		{checkKernel, fmt.Sprintf("DKMS compiles the modules for %s, %d in all.", t.Kernel, cases[checkKernel]), noKernel},
		{checkBoot, "The root boots under systemd with no failed unit.", noBoot},
		{checkTraffic, "Soft-RoCE on Debian's driver sent RDMA packets: " + strings.Join(t.moved, ", ") + ".", noTraffic},
	}
}

// checks returns the findings, the worst first, with a line for each check that did not fail.
func (r *report) checks(claims []claim) []finding.Check {
	for _, c := range claims {
		switch {
		case slices.ContainsFunc(r.found, func(f finding.Check) bool { return f.ID == string(c.id) && f.Status == finding.Fail }):
		case r.cases[c.id] > 0:
			r.add(c.id, finding.OK, "", "%s", c.shown)
		default:
			r.add(c.id, finding.Info, "", "%s", c.untried)
		}
	}
	return slices.SortedStableFunc(slices.Values(r.found), finding.WorstFirst)
}

// quoted indents the first lines of an output, to follow a finding.
func quoted(lines []string) string {
	const mostLines, mostBytes = 12, 300
	var text strings.Builder
	for _, line := range lines[:min(len(lines), mostLines)] {
		text.WriteString("\n  " + line[:min(len(line), mostBytes)])
	}
	if len(lines) > mostLines {
		fmt.Fprintf(&text, "\n  and %d more", len(lines)-mostLines)
	}
	return text.String()
}

func linesOf(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
}

// lastWords quotes the end of an output.
func lastWords(output string) string {
	lines := linesOf(output)
	return quoted(lines[max(0, len(lines)-12):])
}

// Text lists checks for a terminal. Those with one remedy share its line.
func Text(checks []finding.Check) string {
	var text strings.Builder
	const margin = "\n                "
	for i, check := range checks {
		fmt.Fprintf(&text, "%-4s %-10s %s", check.Status, check.ID, strings.ReplaceAll(check.Finding, "\n", margin))
		if check.Remedy != "" && (i+1 == len(checks) || checks[i+1].Remedy != check.Remedy) {
			text.WriteString(margin + "-> " + check.Remedy)
		}
		text.WriteString("\n")
	}
	return text.String()
}
