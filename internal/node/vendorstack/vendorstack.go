// Package vendorstack tells the vendor's packages from everyone else's. Nothing in a
// package says so outright: many keep the name, and some the maintainer, of Debian's.
package vendorstack

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/system"
)

var (
	brandedName = regexp.MustCompile(`^(mlnx|doca)-`)
	// A brand, or a stamp of year, month and build, as in 1.17.0-1.2404066.
	brandedVersion = regexp.MustCompile(`(?i)mlnx|ofed\.|^[^+]*doca|-.*\.2[3-9](0[1-9]|1[0-2])\d{3}$`)
	// From DOCA 3.2 on, only the number gives these away: rdma-core's is a year and month (2510.0.11-1), and opensm 5 was never public.
	numbered = regexp.MustCompile(`^((rdma-core|ibverbs-.*|libibverbs.*|lib(rdmacm|ibumad|ibmad|ibnetdisc).*|rdmacm-utils|infiniband-diags|ibacm|srptools|python3-pyverbs) 2\d{3}|(lib)?opensm.* [5-9])\.`)
)

// A Stack is the vendor's part of a node.
type Stack struct {
	Installed    []system.Package
	Counterparts map[string][]system.Package // ours, by the vendor's name
	Displaced    map[string]bool             // Debian's packages whose place the installed ones take
	Debian       *depsolve.Universe
}

// Find returns the installed packages that are the vendor's. The packages of Debian and of
// the node's other sources, if known, decide the doubtful cases.
func Find(installed []system.Package, debian *depsolve.Universe, offered []system.Package) *Stack {
	s := &Stack{Debian: cmp.Or(debian, depsolve.NewUniverse("", nil)), Counterparts: map[string][]system.Package{}, Displaced: map[string]bool{}}
	for _, p := range offered {
		if name := p.Control.Get("Mofedeb-Vendor-Package"); name != "" {
			s.Counterparts[name] = append(s.Counterparts[name], p)
		}
	}
	// The certain ones give away the rest of their build.
	certain := slices.DeleteFunc(slices.Clone(installed), func(p system.Package) bool { return !s.Made(p.Name, p.Version) && !s.maintains(p) })
	for _, p := range installed {
		if !s.isDebiansOrOurs(p.Name, p.Version) && slices.ContainsFunc(certain, func(other system.Package) bool { return sameBuild(p, other) }) {
			s.Installed = append(s.Installed, p)
			s.Displaced[p.Name] = true
			for _, o := range s.Debian.Opposed(p.Package) {
				s.Displaced[o.To.Name] = true
			}
		}
	}
	return s
}

// IsOurs reports whether mofedeb made a package.
func IsOurs(name, version string) bool {
	return strings.HasPrefix(name, "mofed-") || name == "mofedeb" || strings.Contains(version, "+mofedeb")
}

// Has reports whether an installed package is the vendor's.
func (s *Stack) Has(p system.Package) bool {
	return slices.ContainsFunc(s.Installed, func(own system.Package) bool { return own.Package == p.Package })
}

// IsDebians reports whether Debian offers that version today.
func (s *Stack) IsDebians(name, version string) bool {
	return slices.ContainsFunc(s.Debian.Named(name), func(p *depsolve.Package) bool { return p.Version == version })
}

// AboveDebian reports whether a version is higher than Debian's, and not one of its backports or updates.
func (s *Stack) AboveDebian(name, version string) bool {
	return control.CompareVersions(version, s.Debian.Named(name)[0].Version) > 0 && !strings.Contains(version, "bpo") && !strings.Contains(version, "deb")
}

// MaintainedByVendor is no proof by itself, since NVIDIA also makes CUDA.
func MaintainedByVendor(p system.Package) bool {
	maintainer := strings.ToLower(p.Control.Get("Maintainer"))
	return strings.Contains(maintainer, "mellanox") || strings.Contains(maintainer, "@nvidia.com")
}

func (s *Stack) isDebiansOrOurs(name, version string) bool {
	return IsOurs(name, version) || s.IsDebians(name, version)
}

// Made reports whether a name and version, installed or not, are the vendor's.
func (s *Stack) Made(name, version string) bool {
	if s.isDebiansOrOurs(name, version) {
		return false
	}
	if brandedName.MatchString(name) || brandedVersion.MatchString(version) || numbered.MatchString(name+" "+version) ||
		slices.ContainsFunc(s.Installed, func(p system.Package) bool {
			return p.Name == name && p.Version == version || sameStamp(version, p.Version)
		}) {
		return true
	}
	ours, debians := s.Counterparts[name], s.Debian.Named(name)
	switch {
	case len(ours) == 0:
		return false
	case len(debians) == 0 || stamp(version) != "":
		return true
	case slices.ContainsFunc(ours, func(p system.Package) bool { return p.Control.Get("Mofedeb-Vendor-Version") == version }):
		return true
	default:
		return s.AboveDebian(name, version)
	}
}

// maintains uses the Maintainer field as evidence only for package names that belong to the stack.
func (s *Stack) maintains(p system.Package) bool {
	return !s.isDebiansOrOurs(p.Name, p.Version) && (len(s.Counterparts[p.Name]) > 0 || brandedVersion.MatchString(p.Name)) && MaintainedByVendor(p)
}

func sameBuild(a, b system.Package) bool {
	return source(a) == source(b) && a.Version == b.Version || sameStamp(a.Version, b.Version)
}

func source(p system.Package) string {
	name, _, _ := strings.Cut(p.Control.Get("Source"), " ")
	return cmp.Or(name, p.Name)
}

func sameStamp(a, b string) bool { return stamp(a) != "" && stamp(a) == stamp(b) }

// stamp returns the release number with which the vendor ends its revisions: 2404066 of 1.17.0-1.2404066.
func stamp(version string) string {
	dash, dot := strings.LastIndexByte(version, '-'), strings.LastIndexByte(version, '.')
	if number := version[dot+1:]; dash >= 0 && dot > dash && len(number) >= 5 && len(number) <= 7 && strings.Trim(number, "0123456789") == "" {
		return number
	}
	return ""
}
