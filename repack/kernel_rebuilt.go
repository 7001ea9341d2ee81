package repack

import (
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/driver/dkms"
)

// sortOutRebuilt handles a bundle to which mlnx_add_kernel_support.sh has added modules for one kernel.
// Such a bundle has a NAME-modules beside each NAME-dkms, and metapackages that depend on those.
func (k kernelDriver) sortOutRebuilt() {
	for _, d := range k.drafts.kept() {
		kernels := d.compiledFor()
		if len(kernels) == 0 {
			continue
		}
		source := k.drafts.twin(d.vendor.name, "-modules", "-dkms")
		if source != nil {
			d.wantName("Conflicts", source.name)
			// Our prebuilt modules inherit this Conflicts. They only provide the name, so the version constraint keeps it from matching them.
			source.wanted["Conflicts"] = append(source.wanted["Conflicts"], control.Alternatives{{Name: d.name, Operator: ">=", Version: "0~"}})
		}
		for _, kernel := range kernels {
			k.needKernel(d, kernel, source)
		}
		for _, needed := range slices.Concat(d.declared["Depends"]...) {
			// They load only on the very modules that they were compiled against.
			if base := k.drafts.named(needed.Name); len(base) == 1 && len(base[0].compiledFor()) > 0 {
				d.wanted["Depends"] = append(d.wanted["Depends"], control.Alternatives{{Name: base[0].name, Operator: "=", Version: base[0].version.String()}})
			}
		}
	}
}

// needKernel leaves out modules for a kernel that the suite lacks, and the metapackages that are named after that kernel.
func (k kernelDriver) needKernel(d *draft, kernel string, source *draft) {
	if err := dkms.CheckKernel(kernel); err != nil {
		d.leaveOut(false, "it has modules for a kernel that cannot exist: %v", err)
		return
	}
	spelled := strings.ToLower(strings.ReplaceAll(kernel, "_", "-"))
	if k.suite.Has("linux-image-"+spelled) || k.suite.Has("linux-image-"+spelled+"-unsigned") {
		return
	}
	remedy := "pass --apt-source with that kernel's repository"
	if source != nil {
		remedy = "DKMS compiles the same modules for any kernel"
	}
	for _, other := range k.drafts.kept() {
		if other == d || other.isMeta() && strings.Contains(other.vendor.name, spelled) {
			other.leaveOut(source != nil, "it is for Linux %s, which Debian %s does not have; %s", kernel, k.suite.Name(), remedy)
		}
	}
}

// twin returns the kept package whose name ends in other instead of ending, as foo-dkms does for foo-modules, or nil.
func (s *draftSet) twin(name, ending, other string) *draft {
	stem, found := strings.CutSuffix(name, ending)
	if all := s.named(stem + other); found && len(all) > 0 && all[0].isNamed(stem+other) && all[0].leftOut == nil {
		return all[0]
	}
	return nil
}

// compiledFor names the kernels for which the vendor's package has modules.
func (d *draft) compiledFor() (kernels []string) {
	for _, file := range d.vendor.files {
		if rest, found := strings.CutPrefix(file.folded, "/usr/lib/modules/"); found && strings.Contains(path.Base(rest), ".ko") {
			kernel, _, _ := strings.Cut(rest, "/")
			kernels = appendNew(kernels, kernel)
		}
	}
	return kernels
}
