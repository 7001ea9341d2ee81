// Package upstream knows how NVIDIA names its releases and targets, and finds them in its online repositories.
package upstream

import (
	"fmt"
	"regexp"
	"strings"
)

// A Product is a line of releases.
type Product string

// The products.
const (
	MOFED Product = "mofed"
	DOCA  Product = "doca"
)

// Latest is the version that stands for every release, and so for the newest.
const Latest = "latest"

// A Name is a short name such as mofed:24.04-0.6.6.0. Its version may be a prefix (doca:3.2) or Latest.
type Name struct {
	Product Product
	Version string
}

var releasePattern = regexp.MustCompile(`^\d+([.-]\d+)*$`)

// IsName reports whether s is meant as a short name, well formed or not.
func IsName(s string) bool {
	product, _, found := strings.Cut(strings.ToLower(s), ":")
	return found && (Product(product) == MOFED || Product(product) == DOCA)
}

// ParseName reads a short name.
func ParseName(s string) (Name, error) {
	product, version, _ := strings.Cut(strings.ToLower(s), ":")
	if !IsName(s) || version != Latest && !releasePattern.MatchString(version) {
		return Name{}, fmt.Errorf("%q is not a release name; write it like mofed:24.04-0.6.6.0, mofed:24.10, doca:3.2.2 or doca:latest", s)
	}
	return Name{Product(product), version}, nil
}

func (n Name) String() string { return string(n.Product) + ":" + n.Version }

// Covers reports whether release is n itself or belongs to the series that n names: 3.2 covers 3.2.1, but not 3.20.
func (n Name) Covers(release Name) bool {
	rest, found := strings.CutPrefix(release.Version, n.Version)
	return n.Product == release.Product && (n.Version == Latest || found && (rest == "" || rest[0] == '.' || rest[0] == '-'))
}

func (p Product) directory() string {
	if p == MOFED {
		return "mlnx_ofed"
	}
	return string(p)
}
