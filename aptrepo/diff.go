package aptrepo

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mofedeb/aptrepo/internal/repostore"
)

// Change is how one package differs between two builds.
type Change struct {
	Package string `json:"package"`
	// From and To are its versions. From is empty for an added package, and To for a removed one.
	From string `json:"from"`
	To   string `json:"to"`
	// Rebuilt is true when only our revision differs, not the vendor's version.
	Rebuilt bool `json:"rebuilt"`
	// Scripts says "added", "removed" or "changed" for each of the vendor's maintainer scripts that differs.
	Scripts map[string]string `json:"scripts,omitempty"`
}

// Diff returns the packages that differ between two builds, by name. Pruned builds can be compared too.
func (r *Repository) Diff(from, to Build) ([]Change, error) {
	var sides [2]map[string]repostore.Package
	for i, build := range []Build{from, to} {
		record, err := r.record(build)
		if err != nil {
			return nil, err
		}
		sides[i] = map[string]repostore.Package{}
		// Backwards, so that the highest version of a name wins.
		for _, p := range slices.Backward(record.Packages) {
			sides[i][p.Name] = p
		}
	}
	changes := []Change{}
	for _, name := range unionOfKeys(sides[0], sides[1]) {
		before, after := sides[0][name], sides[1][name]
		if before.File == after.File {
			continue
		}
		change := Change{Package: name, From: before.Version, To: after.Version, Rebuilt: vendorVersion(before) == vendorVersion(after)}
		if after.Version != "" {
			change.Scripts = diffScripts(before.VendorScripts, after.VendorScripts)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func vendorVersion(p repostore.Package) string {
	vendor, _, _ := strings.Cut(p.Version, "+mofedeb")
	return cmp.Or(p.Control.Get("Mofedeb-Vendor-Version"), vendor)
}

func diffScripts(before, after map[string]string) map[string]string {
	if maps.Equal(before, after) {
		return nil
	}
	scripts := map[string]string{}
	for _, name := range unionOfKeys(before, after) {
		switch {
		case before[name] == after[name]:
		case before[name] == "":
			scripts[name] = "added"
		case after[name] == "":
			scripts[name] = "removed"
		default:
			scripts[name] = "changed"
		}
	}
	return scripts
}

func unionOfKeys[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
