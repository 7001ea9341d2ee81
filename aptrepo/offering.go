package aptrepo

import (
	"slices"

	"mofedeb/aptrepo/internal/repostore"
)

// Offering returns, sorted by name, every package that nodes get with a build: its own and mofed-archive-keyring.
// Their Files are empty. It also works for a pruned build, whose Paths no longer exist.
func (r *Repository) Offering(build Build) ([]Package, error) {
	record, err := r.record(build)
	if err != nil {
		return nil, err
	}
	var packages []Package
	for _, p := range offering(r.catalog, record) {
		packages = append(packages, r.exported(p, nil))
	}
	return packages, nil
}

// Name returns the package's name, as its control file has it.
func (p Package) Name() string { return p.Control.Get("Package") }

func offering(catalog *repostore.Catalog, record *repostore.Record) []repostore.Package {
	return slices.SortedFunc(slices.Values(append(slices.Clip(record.Packages), catalog.Keyring.Package)), comparePackages)
}

// Suggestion is a package to start with.
type Suggestion struct {
	Package, Purpose string
	// Driver is set if the package pulls in the kernel driver, which compiles only for some kernels.
	Driver bool
}

// UserSpaceMetapackages names the packages that bring all of user space. The first that a release has is the best.
func UserSpaceMetapackages() []string {
	return []string{"mofed-all-user-only", "mofed-doca-ofed-userspace", "mofed-hpc-user-only", "mofed-basic-user-only"}
}

// Suggest picks, from the names of a release's packages, those that most nodes want.
func Suggest(names []string) (suggestions []Suggestion) {
	for _, choice := range []struct {
		purpose    string
		driver     bool
		candidates []string // the first that exists is taken
	}{
		{"all of user space", false, UserSpaceMetapackages()},
		{"user space and the kernel driver", true, []string{"mofed-doca-ofed", "mofed-all"}},
		{"only the subnet manager; then: systemctl enable --now mofed-opensm", false, []string{"mofed-opensm"}},
		{"UCX, Open MPI and perftest for GPU memory", false, []string{"mofed-cuda"}},
		{"the kernel driver and GPUDirect", true, []string{"mofed-peermem"}},
	} {
		if i := slices.IndexFunc(choice.candidates, func(name string) bool { return slices.Contains(names, name) }); i >= 0 {
			suggestions = append(suggestions, Suggestion{choice.candidates[i], choice.purpose, choice.driver})
		}
	}
	return suggestions
}
