package migrate

import (
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// A vendorStack tells the vendor's packages from everyone else's. Nothing in a
// package says so outright: many keep the name, and some the maintainer, of Debian's.
type vendorStack struct {
	debian       *depsolve.Universe
	counterparts map[string][]record // ours, by the vendor's name
	installed    []record
	displaced    map[string]bool // Debian's packages whose place the installed ones take

	branded *regexp.Regexp
}

func newVendorStack(n *node) *vendorStack {
	v := &vendorStack{
		debian:       depsolve.NewUniverse(n.architecture, n.debian),
		counterparts: map[string][]record{},
		displaced:    map[string]bool{},
		branded:      regexp.MustCompile(`(?i)mlnx|ofed\.|^[^+]*doca`),
	}
	for _, r := range n.offered {
		if r.vendorName != "" {
			v.counterparts[r.vendorName] = append(v.counterparts[r.vendorName], r)
		}
	}
	// The certain ones give away the rest of their build.
	certain := slices.DeleteFunc(slices.Clone(n.installed), func(r record) bool {
		return !v.made(r.Name, r.Version) && !v.maintains(r)
	})
	for _, r := range n.installed {
		if !v.isDebians(r.Name, r.Version) && !isOurs(r.Version) && slices.ContainsFunc(certain, r.sameBuild) {
			v.installed = append(v.installed, r)
			v.displaced[r.Name] = true
			for _, o := range v.debian.Opposed(r.Package) {
				v.displaced[o.To.Name] = true
			}
		}
	}
	return v
}

func isOurs(version string) bool { return strings.Contains(version, "+mofedeb") }

func (v *vendorStack) isDebians(name, version string) bool {
	return slices.ContainsFunc(v.debian.Named(name), func(p *depsolve.Package) bool { return p.Version == version })
}

// made reports whether a name and version, installed or not, are the vendor's.
func (v *vendorStack) made(name, version string) bool {
	if v.isDebians(name, version) || isOurs(version) {
		return false
	}
	if v.branded.MatchString(version) || slices.ContainsFunc(v.installed, func(r record) bool {
		return r.Name == name && r.Version == version || stamp(version) != "" && stamp(version) == stamp(r.Version)
	}) {
		return true
	}
	ours, debians := v.counterparts[name], v.debian.Named(name)
	switch {
	case len(ours) == 0:
		return false
	case len(debians) == 0 || stamp(version) != "":
		return true
	case slices.ContainsFunc(ours, func(r record) bool { return r.vendorVersion == version }):
		return true
	default:
		// Above anything of Debian's, and not one of its backports or updates.
		return control.CompareVersions(version, debians[0].Version) > 0 && !strings.Contains(version, "bpo") && !strings.Contains(version, "deb")
	}
}

// maintains goes by the maintainer only for the stack's own names, since NVIDIA also makes CUDA.
func (v *vendorStack) maintains(r record) bool {
	maintainer := strings.ToLower(r.maintainer)
	return !v.isDebians(r.Name, r.Version) && !isOurs(r.Version) &&
		(len(v.counterparts[r.Name]) > 0 || v.branded.MatchString(r.Name) || strings.HasPrefix(r.Name, "mlnx-")) &&
		(strings.Contains(maintainer, "mellanox") || strings.Contains(maintainer, "@nvidia.com"))
}

func (r record) sameBuild(other record) bool {
	return r.source == other.source && r.Version == other.Version || stamp(r.Version) != "" && stamp(r.Version) == stamp(other.Version)
}

// stamp returns the release number with which the vendor ends its revisions: 2404066 of 1.17.0-1.2404066.
func stamp(version string) string {
	dash, dot := strings.LastIndexByte(version, '-'), strings.LastIndexByte(version, '.')
	if number := version[dot+1:]; dash >= 0 && dot > dash && len(number) >= 5 && len(number) <= 7 && strings.Trim(number, "0123456789") == "" {
		return number
	}
	return ""
}
