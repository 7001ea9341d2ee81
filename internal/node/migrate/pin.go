package migrate

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/fetch/download"
)

// PinFile keeps the vendor's repository, while it stays among apt's sources, from replacing Debian's packages again.
const PinFile = "/etc/apt/preferences.d/mofedeb-migrate"

// pinDebians makes apt prefer Debian's version of each package for which the vendor offers a higher one.
func (p *planner) pinDebians() {
	var names, sources []string
	for _, r := range p.node.offered {
		if debians := p.vendor.Debian.Named(r.Name); len(debians) > 0 && control.CompareVersions(r.Version, debians[0].Version) > 0 &&
			(p.vendor.Made(r.Name, r.Version) || r.Name == "dkms" && p.reasons[r.Name] != "" && p.state[r.Name].Version == debians[0].Version) {
			names, sources = append(names, r.Name), append(sources, download.Redact(p.node.sources[r.Package]))
		}
	}
	if len(names) == 0 {
		return
	}
	from := strings.Join(slices.Compact(slices.Sorted(slices.Values(sources))), " and ")
	if p.node.release == "" || p.plan.Command == nil {
		p.warn("remove %s from apt's sources, or the next upgrade brings the vendor's packages back", from)
		return
	}
	p.plan.pin = fmt.Sprintf("Explanation: mofedeb migrate wrote this, so that the vendor's repository does not replace these packages of Debian's.\n"+
		"Package: %s\nPin: release o=Debian,n=%s*\nPin-Priority: 990\n", strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " "), p.node.release)
	p.plan.Keeps = append(p.plan.Keeps, "Debian's packages from being replaced by those of "+from+", with "+PinFile)
}
