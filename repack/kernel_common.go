package repack

import (
	"mofedeb/internal/debian/control"
	"mofedeb/internal/driver/dkms"
	"mofedeb/recipes"
)

// planCommon adds the package that the maintainer scripts of the driver and of the other DKMS packages call.
func (k kernelDriver) planCommon(dependants []*draft) {
	if len(dependants) == 0 {
		return
	}
	common := k.drafts.generate(dkms.Common, recipes.Kernel, dkms.CommonDescription)
	common.addGenerated(dkms.CommonFiles())
	common.planUnits()
	common.enable(dkms.CommonUnit)
	common.scripts.Add(dkms.CommonScripts())
	for _, d := range dependants {
		d.debianLibraries["Pre-Depends"] = append(d.debianLibraries["Pre-Depends"], control.Alternatives{{Name: common.name, Operator: ">=", Version: common.version.String()}})
	}
}
