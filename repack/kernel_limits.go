package repack

import (
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/recipes"
)

// kernelLimit returns the first version of Linux that a DKMS package is not made for, or "".
func (d *draft) kernelLimit() (lowest string) {
	recipe, _ := d.recipes.Last(func(r recipes.Recipe) bool { return r.KernelLimits != nil })
	stated := slices.IndexFunc(d.placed, func(file *placedFile) bool { return file.content.kernelLimit != "" })
	for _, limit := range recipe.KernelLimits {
		switch {
		case limit.FromSource && stated >= 0:
			return d.placed[stated].content.kernelLimit
		case limit.FromSource, control.CompareVersions(control.WithoutEpoch(d.vendor.version), limit.Before) >= 0:
		case lowest == "" || control.CompareVersions(limit.LinuxFrom, lowest) < 0:
			lowest = limit.LinuxFrom
		}
	}
	return lowest
}

// releaseLimit is the driver's limit, which holds for the release's other modules too.
func (k kernelDriver) releaseLimit() string {
	for _, d := range k.drafts.kept() {
		if limit := d.kernelLimit(); limit != "" && len(d.displaced()) > 0 {
			return limit
		}
	}
	return ""
}

var kernelSeries = regexp.MustCompile(`^[0-9]+\.[0-9]+`)

// suiteKernels returns the series of Linux, such as 6.1, that the suite's metapackages lead to. The first is the one
// that apt installs by default: a further source, such as backports, adds a higher version of the same metapackage.
func (k kernelDriver) suiteKernels() (series []string) {
	metapackage := regexp.MustCompile(`^linux-headers-([0-9]+\.[0-9]+-)?` + regexp.QuoteMeta(k.suite.Architecture()) + `$`)
	names := slices.DeleteFunc(k.suite.Names("linux-headers-"), func(name string) bool { return !metapackage.MatchString(name) })
	for _, name := range slices.Backward(names) {
		found, ok := k.suite.Candidate(name)
		var versions []string
		for ; ok; found, ok = k.suite.Candidate(name + " (<< " + found.Version + ")") {
			versions = slices.Insert(versions, 0, kernelSeries.FindString(found.Version))
		}
		for _, version := range versions {
			if version != "" {
				series = appendNew(series, version)
			}
		}
	}
	return series
}

// noteKernelLimit records which of the suite's kernels the driver fits. It is published either way, for nodes that run an older one.
func (k kernelDriver) noteKernelLimit(d *draft, limit string) {
	if limit == "" {
		return
	}
	d.description += "\n\nThis version is made for kernels before Linux " + limit + "."
	all := k.suiteKernels()
	isBeyond := func(series string) bool { return control.CompareVersions(series, limit) >= 0 }
	fitting := slices.DeleteFunc(slices.Clone(all), isBeyond)
	beyond := slices.DeleteFunc(slices.Clone(all), func(series string) bool { return !isBeyond(series) })
	var verdicts []string
	if len(fitting) > 0 {
		verdicts = append(verdicts, "fits Linux "+strings.Join(fitting, " and "))
	}
	if len(beyond) > 0 {
		verdicts = append(verdicts, "does not fit Linux "+strings.Join(beyond, " or "))
	}
	kind := KernelRange
	if len(all) == 0 {
		return
	} else if isBeyond(all[0]) {
		kind = Uncompilable
	}
	d.note(kind, "Linux "+limit, "it is made for kernels before Linux %s, so on %s it %s", limit, k.suite.Name(), strings.Join(verdicts, ", and "))
}
