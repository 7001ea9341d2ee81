package prebuilt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/resolver"
)

const imagePrefix, headersPrefix = "linux-image-", "linux-headers-"

// A flavour is a line of Debian's kernels, which the metapackage linux-image-NAME follows.
type flavour struct {
	name   string // such as amd64, cloud-arm64 or 6.12-amd64
	kernel string // the current one
}

// kernelShape takes the series and the variant from 6.1.0-59-rt-amd64, 6.12.57+deb13-amd64 or 6.1.0-0.deb11.5-amd64.
var kernelShape = regexp.MustCompile(`^(\d+\.\d+)\.[^-]+(?:-\d[^-]*)?-([a-z].*)$`)

// includes reports whether a kernel is an earlier or later one of the flavour.
func (f flavour) includes(kernel string) bool {
	ours, theirs := kernelShape.FindStringSubmatch(f.kernel), kernelShape.FindStringSubmatch(kernel)
	return ours != nil && theirs != nil && slices.Equal(ours[1:], theirs[1:])
}

// flavours returns those that modules can be compiled for, by name.
func flavours(suite *resolver.Suite) (found []flavour) {
	for _, metapackage := range suite.Names(imagePrefix) {
		name := strings.TrimPrefix(metapackage, imagePrefix)
		record, _ := suite.Candidate(metapackage)
		for _, needed := range namesIn(record.Depends) {
			kernel, isImage := strings.CutPrefix(needed, imagePrefix)
			if isImage && kernelShape.MatchString(kernel) && suite.Has(headersPrefix+name) && suite.Has(headersPrefix+kernel) {
				found = append(found, flavour{name, kernel})
				break
			}
		}
	}
	return found
}

func flavourOf(suite *resolver.Suite, kernel string) (flavour, bool) {
	all := flavours(suite)
	if at := slices.IndexFunc(all, func(f flavour) bool { return f.includes(kernel) }); at >= 0 {
		return all[at], true
	}
	return flavour{}, false
}

func chooseFlavours(suite *resolver.Suite, asked []string) ([]flavour, error) {
	all := flavours(suite)
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no kernel metapackage with headers for %s; name a kernel with --kernel", suite.Name(), suite.Architecture())
	}
	var names []string
	for _, f := range all {
		names = append(names, f.name)
	}
	for _, name := range asked {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no kernel flavour %q; choose among %s", suite.Name(), name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(all, func(f flavour) bool { return len(asked) > 0 && !slices.Contains(asked, f.name) }), nil
}

// namesIn returns the name of every alternative in a field of relations.
func namesIn(field string) (names []string) {
	for atom := range depsolve.Atoms(field) {
		names = append(names, atom.Name)
	}
	return names
}
