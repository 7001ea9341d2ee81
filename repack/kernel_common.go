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
	var drivers []*draft
	for _, d := range dependants {
		if len(d.displaced()) > 0 {
			drivers = append(drivers, d)
		}
		d.verbatim["Pre-Depends"] = append(d.verbatim["Pre-Depends"], control.Alternatives{{Name: common.name, Operator: ">=", Version: common.version.String()}})
	}
	k.planSignpost(drivers)
}

// planSignpost adds the package by whose name Lustre finds the driver.
func (k kernelDriver) planSignpost(drivers []*draft) {
	if len(drivers) == 0 {
		return
	}
	signpost := k.drafts.generate(dkms.Signpost, recipes.Kernel, dkms.SignpostDescription)
	signpost.version.Base = dkms.SignpostVersionPrefix + signpost.version.Base
	signpost.addGenerated(dkms.SignpostFiles())
	// So it goes when the packages named mofed-* do.
	signpost.verbatim = map[string]control.Relations{"Depends": {{{Name: dkms.Common}}}}
	for _, d := range drivers {
		d.verbatim["Depends"] = append(d.verbatim["Depends"], control.Alternatives{dkms.OurSignpost()})
	}
}
