package prebuilt

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/resolver"
)

// weight is how many times a metapackage repeats its Breaks. To resolve a Breaks, apt's full-upgrade either keeps the new
// version back or removes the metapackage, whichever has the lower score. Each repetition takes one point from the other
// package, while dkms alone gives linux-headers-amd64 several. 100 is the score of an Essential package.
const weight = 50

// A metapackage depends on one kernel of a flavour and its modules, and keeps later kernels back.
type metapackage struct {
	flavour flavour
	// modules are the control fields of the package of modules that it depends on.
	modules control.Paragraph
	// linux is the version of the kernel's packages.
	linux string
	// split is set if the kernel comes in parts, as from Linux 6.18 on.
	split bool
}

// metapackageFor returns nothing for a kernel that is not Debian's, or is older than the one that the current metapackage depends on.
func (r *release) metapackageFor(suite *resolver.Suite, kernel string, modules control.Paragraph) (metapackage, bool) {
	f, known := flavourOf(suite, kernel)
	image, exists := suite.Candidate(imagePrefix + kernel)
	if !known || !exists || !slices.Contains(namesIn(modules.Get("Depends")), image.Name) {
		return metapackage{}, false
	}
	m := metapackage{f, modules, image.Version, suite.Has(basePrefix + kernel)}
	published, _ := r.newest(m.name())
	for held := range control.ScanRelations(published.Control.Get("Breaks")) {
		if held.Name == f.image() && control.CompareVersions(held.Version, m.linux) > 0 {
			return metapackage{}, false
		}
	}
	return m, true
}

func (m metapackage) name() string { return packageName(m.flavour.name) }

func (m metapackage) inputs() string {
	inputs := fmt.Sprintf("%s (= %s), linux (= %s)", m.modules.Get("Package"), m.modules.Get("Version"), m.linux)
	if m.split {
		inputs += ", linux-base"
	}
	return inputs
}

// heldBack lists what must not be upgraded: Debian's image and headers metapackages (the headers depend on the kernel
// too), and the packages that must match a module's version, such as the GPU driver's firmware.
func (m metapackage) heldBack() []string {
	held := []string{m.flavour.image() + " (>> " + m.linux + ")", m.flavour.headers() + " (>> " + m.linux + ")"}
	if m.split {
		// apt would take a later version of either, and remove the first two to make room.
		held = append(held, m.flavour.metapackage(basePrefix)+" (>> "+m.linux+")", m.flavour.metapackage(modulesPrefix)+" (>> "+m.linux+")")
	}
	for needed := range control.ScanRelations(m.modules.Get(matches)) {
		held = append(held, needed.Name+" (>> "+needed.Version+")")
	}
	return held
}

func (m metapackage) fields(version string) control.Paragraph {
	return control.New(
		"Package", m.name(), "Version", version, "Architecture", m.modules.Get("Architecture"),
		"Maintainer", m.modules.Get("Maintainer"), "Section", "non-free/kernel", "Priority", "optional",
		"Depends", m.modules.Get("Package")+" (>= "+m.modules.Get("Version")+")",
		"Breaks", strings.Join(slices.Repeat(m.heldBack(), weight), ", "),
		builtFrom, m.inputs(),
		"Description", "latest "+m.flavour.name+" kernel that has OFED modules (metapackage)\n"+
			"This brings each new kernel together with its modules, and has apt keep a\n"+
			"kernel back until they are published. To take one all the same, install it\n"+
			"by its own name, linux-image-RELEASE. It then has Debian's RDMA driver.",
	)
}
