package repack

import (
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
)

// settleVersions replaces the vendor's versions where a source package could not have them. None gets lower.
// It returns the source of each compiled package, by the vendor's name of that.
func (n namer) settleVersions(drafts *draftSet, o Options) map[string]*CompiledSource {
	sources := map[string]*CompiledSource{}
	for _, d := range drafts.all {
		if name, compiled := o.Sources[d.vendor.name]; compiled {
			siblings := slices.DeleteFunc(slices.Clone(drafts.all), func(other *draft) bool { return o.Sources[other.vendor.name] != name })
			d.version.Base = compiledBase(o.Tarballs[name].Version, siblings, o.Release)
			sources[d.vendor.name] = &CompiledSource{ourName(name, n.recipesFor(name)), d.version.Base, o.Tarballs[name]}
		} else if ForArchive(o.Prefix) {
			d.version.Base = withOwnRevision(d.version.Base)
		}
	}
	if ForArchive(o.Prefix) {
		drafts.generatedVersion.Base = withOwnRevision(o.Release)
	}
	return sources
}

// compiledBase is the version of a source and of all its packages. It starts with the tarball's, if the vendor's
// changelog lags behind that. It names the release, because two can have different tarballs of one version.
func compiledBase(tarballVersion string, packages []*draft, release string) string {
	highest := slices.MaxFunc(packages, func(a, b *draft) int { return control.CompareVersions(a.vendor.version, b.vendor.version) }).vendor.version
	upstream := control.WithoutEpoch(highest)
	epoch := strings.TrimSuffix(highest, upstream)
	if at := strings.LastIndex(upstream, "-"); at >= 0 {
		upstream = upstream[:at]
	}
	if control.CheckVersion(tarballVersion) == nil && control.CompareVersions(tarballVersion+"-0", upstream+"-0") >= 0 {
		upstream = tarballVersion
	}
	return epoch + upstream + "+ofed" + strings.NewReplacer("-", ".", ":", ".").Replace(release) + "-1"
}

// withOwnRevision makes all of the vendor's version the upstream part. In Debian's archive, the dots of its revision would mean an NMU.
func withOwnRevision(version string) string {
	if !strings.Contains(version, "-") {
		version += "+repack" // a revision alone would sort below the version with our suffix
	}
	return version + "-1"
}
