package prebuilt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/resolver"
)

const imagePrefix, headersPrefix, basePrefix, modulesPrefix = "linux-image-", "linux-headers-", "linux-base-", "linux-modules-"

// A flavour is a line of Debian's kernels, which a metapackage such as linux-image-amd64 follows.
type flavour struct {
	name   string // such as amd64, cloud-arm64, 6.12-amd64 or backports-amd64
	kernel string // the current one
}

func (f flavour) backported() bool { return strings.HasPrefix(f.name, backportsPrefix) }

// metapackage names one of Debian's.
func (f flavour) metapackage(prefix string) string {
	return prefix + strings.TrimPrefix(f.name, backportsPrefix)
}

func (f flavour) image() string   { return f.metapackage(imagePrefix) }
func (f flavour) headers() string { return f.metapackage(headersPrefix) }

// kernelShape takes the series and the variant from 6.1.0-59-rt-amd64, 6.12.57+deb13-amd64 or 6.1.0-0.deb11.5-amd64.
var kernelShape = regexp.MustCompile(`^(\d+\.\d+)\.[^-]+(?:-\d[^-]*)?-([a-z].*)$`)

// includes reports whether a kernel is an earlier or later one of the flavour. Only backports move from series to series.
func (f flavour) includes(kernel string, backported bool) bool {
	ours, theirs := kernelShape.FindStringSubmatch(f.kernel), kernelShape.FindStringSubmatch(kernel)
	return ours != nil && theirs != nil && backported == f.backported() && ours[2] == theirs[2] && (backported || ours[1] == theirs[1])
}

// flavours returns those that modules can be compiled for, by name.
func flavours(suite *resolver.Suite) (found []flavour) {
	for _, metapackage := range suite.Names(imagePrefix) {
		name := strings.TrimPrefix(metapackage, imagePrefix)
		plain, _ := choose(suite, metapackage, false)
		highest, _ := choose(suite, metapackage, true)
		for _, record := range slices.Compact([]depsolve.Package{plain, highest}) {
			f := flavour{name, kernelIn(suite, record.Depends)}
			if isBackport(record.Version) {
				f.name = backportsPrefix + name
			}
			if f.kernel != "" && suite.Has(f.headers()) {
				found = append(found, f)
			}
		}
	}
	return found
}

// kernelIn returns the kernel that a metapackage depends on, if it has headers.
func kernelIn(suite *resolver.Suite, depends string) string {
	for _, needed := range namesIn(depends) {
		if kernel, isImage := strings.CutPrefix(needed, imagePrefix); isImage && kernelShape.MatchString(kernel) && suite.Has(headersPrefix+kernel) {
			return kernel
		}
	}
	return ""
}

func flavourOf(suite *resolver.Suite, kernel string) (flavour, bool) {
	all, backported := flavours(suite), isBackportedKernel(suite, kernel)
	if at := slices.IndexFunc(all, func(f flavour) bool { return f.includes(kernel, backported) }); at >= 0 {
		return all[at], true
	}
	return flavour{}, false
}

// headersOf finds a kernel's headers under Debian's name, or else under another maker's, such as proxmox-headers-KERNEL.
func headersOf(suite *resolver.Suite, kernel string) (depsolve.Package, bool) {
	if headers, found := suite.Candidate(headersPrefix + kernel); found {
		return headers, true
	}
	names := suite.Names("")
	if at := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, "-headers-"+kernel) }); at >= 0 {
		return suite.Candidate(names[at])
	}
	return depsolve.Package{}, false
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
	for relation := range control.ScanRelations(field) {
		names = append(names, relation.Name)
	}
	return names
}
