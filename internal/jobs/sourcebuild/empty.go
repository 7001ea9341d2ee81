package sourcebuild

import (
	"errors"
	"io"
	"regexp"

	"mofedeb/internal/debian/deb"
)

var (
	boilerplate    = regexp.MustCompile(`^/usr/share/(doc/[^/]+/(copyright|changelog[^/]*|README\.Debian[^/]*)|lintian/.*)$`)
	emptyOnPurpose = regexp.MustCompile(`(?i)meta-?package|oldlibs|transitional|dummy`)
	errHasContent  = errors.New("the package has content")
)

// cameOutEmpty reports whether a deb has only the files that debhelper adds to every
// package. That happens when a build could not compile an optional part.
func cameOutEmpty(path string) bool {
	pkg, err := deb.Open(path)
	if err != nil {
		return false // the scan reports it
	}
	defer pkg.Close()
	if emptyOnPurpose.MatchString(pkg.Control.Get("Section") + pkg.Control.Get("Description")) {
		return false
	}
	return pkg.Walk(func(e deb.Entry, _ io.Reader) error {
		if e.Kind != deb.Directory && !boilerplate.MatchString(e.Path) {
			return errHasContent
		}
		return nil
	}) == nil
}
