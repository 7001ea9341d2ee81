package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/plaintext"
	"mofedeb/repack"
)

// judgeRemovals refuses a build whose upgrade would take packages off the nodes, unless the user has named them.
func (b input) judgeRemovals(gone []manifest.Gone, leftOut []repack.LeftOut) error {
	var faults, names []string
	for _, p := range gone {
		if p.Heirs != "" || plaintext.MatchAny(b.AllowRemoval, p.Package, p.Vendor) {
			continue
		}
		if objection := b.objection(p, leftOut); objection != "" {
			faults = append(faults, fmt.Sprintf("%s is in %s but not in this build, and %s", p.Package, p.LastIn, objection))
			names = append(names, "--allow-removal "+p.Package)
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("cannot publish, since apt full-upgrade would remove packages from the nodes:\n  %s\nTo accept that, pass %s",
		strings.Join(faults, "\n  "), strings.Join(names, " "))
}

// objection is empty for a package that may go unasked: the vendor has dropped it, and nothing of it runs.
func (b input) objection(p manifest.Gone, leftOut []repack.LeftOut) string {
	at := slices.IndexFunc(leftOut, func(out repack.LeftOut) bool { return out.Vendor == p.Vendor || out.Vendor == p.Package })
	switch {
	case at >= 0:
		return "it is left out: " + leftOut[at].Reason
	case p.Vendor != "" && plaintext.MatchAny(b.Input.Exclude, p.Vendor):
		return "--exclude leaves it out"
	case p.Holds != "":
		return "it holds " + p.Holds
	case p.Vendor == "":
		return "it is not the vendor's to drop"
	case len(b.compiled) > 0 && len(b.Compile.Only)+len(b.Input.Exclude) > 0:
		return "not every source was compiled"
	case b.Strict:
		return "--strict refuses that"
	}
	return ""
}
