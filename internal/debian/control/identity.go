package control

import (
	"fmt"
	"regexp"
	"strings"

	"pault.ag/go/debian/version"
)

var (
	nameShape         = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]{0,127}$`)
	versionShape      = regexp.MustCompile(`^([0-9]{1,9}:)?[0-9]([A-Za-z0-9.+~-]{0,160}[A-Za-z0-9.+~])?$`)
	architectureShape = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,31}$`)
)

// CheckName accepts a package name, which is then safe in a path or a script.
func CheckName(name string) error {
	if !nameShape.MatchString(name) {
		return fmt.Errorf("%.80q is not a valid package name", name)
	}
	return nil
}

// CheckVersion accepts a version, which is then safe in a path or a quoted script word.
func CheckVersion(text string) error {
	if !versionShape.MatchString(text) {
		return fmt.Errorf("%.80q is not a valid version", text)
	}
	return nil
}

// CheckIdentity checks a binary package's Package, Version and Architecture.
func (p Paragraph) CheckIdentity() error {
	if err := CheckName(p.Get("Package")); err != nil {
		return err
	}
	if architecture := p.Get("Architecture"); !architectureShape.MatchString(architecture) {
		return fmt.Errorf("%.80q is not a valid architecture", architecture)
	}
	return CheckVersion(p.Get("Version"))
}

// CompareVersions orders versions as dpkg does. Invalid ones compare as text.
func CompareVersions(a, b string) int {
	first, errA := version.Parse(a)
	second, errB := version.Parse(b)
	if errA != nil || errB != nil {
		return strings.Compare(a, b)
	}
	return version.Compare(first, second)
}

// WithoutEpoch returns a version as file names spell it.
func WithoutEpoch(version string) string { return version[strings.Index(version, ":")+1:] }

// DebName is the conventional file name of the package that p describes.
func (p Paragraph) DebName() string {
	return p.Get("Package") + "_" + WithoutEpoch(p.Get("Version")) + "_" + p.Get("Architecture") + ".deb"
}
