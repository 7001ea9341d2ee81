package repack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/driver/peermem"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// kernelDriver plans the packages of the kernel driver: DKMS sources, compiled modules and mofed-peermem.
type kernelDriver struct {
	drafts *draftSet
	suite  *resolver.Suite
}

// dkmsTree is a DKMS source tree in a package.
type dkmsTree struct {
	module dkms.Module
	conf   *placedFile
}

// plan adds the scripts, files and dependencies that the driver's packages need.
func (k kernelDriver) plan() error {
	trees := map[*draft][]dkmsTree{}
	for _, d := range k.drafts.kept() {
		trees[d] = d.dkmsTrees()
	}
	var drivers []string
	var dependants []*draft
	for _, d := range k.drafts.kept() {
		notice := k.displacementNotice(d)
		if len(trees[d]) > 0 {
			if err := k.planDKMS(d, trees, notice); err != nil {
				return fmt.Errorf("%s: %w", d.vendor.name, err)
			}
		}
		compiled := d.planCompiledModules(notice)
		if notice != "" && (compiled || len(trees[d]) > 0) {
			d.description += "\n\n" + notice
			d.wantName("Recommends", peermem.Name)
			drivers = append(drivers, d.name)
		}
		if len(trees[d]) > 0 || compiled && notice != "" {
			dependants = append(dependants, d)
		}
		d.editByRecipe()
	}
	k.planCommon(dependants)
	if len(drivers) == 0 {
		return nil
	}
	return k.planPeermem(appendNew(drivers, dkms.Prebuilt))
}

// dkmsTrees returns the package's DKMS source trees. It leaves the package out if a dkms.conf is unusable.
func (d *draft) dkmsTrees() (trees []dkmsTree) {
	for _, file := range d.placed {
		if !dkms.IsConf(file.plan.Path) {
			continue
		}
		module, err := dkms.ReadConf(file.plan.Path, file.text())
		if err != nil {
			d.leaveOut(false, "%v", err)
		}
		trees = append(trees, dkmsTree{module, file})
	}
	return trees
}

func (d *draft) displaced() []recipes.Displaced {
	recipe, _ := d.recipes.Last(func(r recipes.Recipe) bool { return len(r.Displaces) > 0 })
	return recipe.Displaces
}

// displacementNotice says which in-tree modules the core driver displaces, and which packages of the bundle replace them.
// It returns "" for any other package.
func (k kernelDriver) displacementNotice(d *draft) string {
	if len(d.displaced()) == 0 {
		return ""
	}
	return dkms.Notice(mapped(d.displaced(), func(displaced recipes.Displaced) dkms.Loss {
		loss := dkms.Loss{Feature: displaced.Feature, Modules: displaced.Modules}
		if found := k.drafts.named(displaced.Replacement); len(found) > 0 && found[0].leftOut == nil {
			loss.Replacement = found[0].name
		}
		if compiled := k.drafts.twin(displaced.Replacement, "-dkms", "-modules"); compiled != nil && len(d.compiledFor()) > 0 {
			loss.Replacement = compiled.name
		}
		return loss
	}))
}

func (k kernelDriver) planDKMS(d *draft, trees map[*draft][]dkmsTree, notice string) (err error) {
	pkg := dkms.Package{
		Name: d.name, Core: notice != "", Notice: notice,
		Modules: mapped(trees[d], func(tree dkmsTree) dkms.Module { return tree.module }),
	}
	d.wantName("Depends", "dkms")
	// A configure script compiles and runs C programs. gcc only recommends their library, and some vendor packages forget it.
	if k.suite.Has("libc6-dev") {
		d.wantName("Depends", "libc6-dev")
	}
	for _, needed := range slices.Concat(d.declared["Depends"]...) {
		for _, driver := range k.drafts.named(needed.Name) {
			if driver != d && len(driver.displaced()) > 0 && len(trees[driver]) > 0 {
				pkg.After = trees[driver][0].module.Name
				// Modules load only on the very driver that they were built against, so both upgrade together.
				d.wanted["Depends"] = append(d.wanted["Depends"], control.Alternatives{{Name: driver.name, Operator: "=", Version: driver.version.String()}})
			}
		}
	}
	pkg.Limit = cmp.Or(d.kernelLimit(), k.releaseLimit())
	d.scripts.Add(pkg.Scripts())
	k.noteKernelLimit(d, d.kernelLimit())
	if d.frozen {
		_, err := d.sourceFixes(nil) // fails if a recipe requires a fix
		return err
	}
	if pkg.Fixes, err = d.sourceFixes(pkg.Modules); err != nil {
		return err
	}
	for _, tree := range trees[d] {
		// If dkms.conf is a link, there is no text to append to.
		if tree.conf.content.Kind == deb.Regular {
			tree.conf.plan.Content = append(tree.conf.plan.Content, pkg.ConfSuffix(tree.module)...)
		}
	}
	d.addGenerated(pkg.Files())
	return nil
}

// planCompiledModules adds the scripts for modules that the vendor compiled for one kernel. It reports whether there are any.
func (d *draft) planCompiledModules(notice string) bool {
	kernels := d.compiledFor()
	for _, kernel := range kernels {
		d.wantName("Depends", "kmod")
		hasHeaders := slices.ContainsFunc(d.placed, func(file *placedFile) bool { return dkms.IsSymbolList(file.folded, kernel) })
		if notice != "" && hasHeaders {
			d.scripts.Add(dkms.PrebuiltScripts(d.name, d.vendor.name, kernel, notice))
		} else {
			d.scripts.Add(dkms.IndexScripts(kernel))
		}
	}
	return len(kernels) > 0
}

// editByRecipe does at build time what the vendor's scripts would do on the node.
func (d *draft) editByRecipe() {
	for _, recipe := range d.recipes {
		for _, unit := range recipe.Enable {
			d.enable(unit)
		}
		for _, file := range d.placed {
			if d.frozen || file.content.Kind != deb.Regular || file.content.elf != nil {
				continue
			}
			for _, addition := range recipe.Append {
				if recipes.MatchesFile(file.folded, addition.File) {
					file.plan.Content = append(file.plan.Content, "\n"+addition.Content...)
				}
			}
			// The scan keeps no lines of source files, so a patch under /usr/src must give a whole line.
			for _, patch := range recipe.Patch {
				if fspath.Within(file.folded, "/usr/src") && recipes.MatchesFile(file.folded, patch.File) {
					file.plan.Edits = append(file.plan.Edits, Edit{patch.From, patch.To, !patch.Optional})
				}
			}
		}
	}
}

func (k kernelDriver) planPeermem(drivers []string) error {
	d := k.drafts.generate(peermem.Name, recipes.Kernel, peermem.Summary+"\n"+peermem.Details)
	d.addGenerated(peermem.Files())
	d.planUnits()
	d.enable(peermem.Unit)
	d.scripts.Add(peermem.Scripts())
	return d.want("Depends", peermem.Depends(strings.Join(drivers, " | ")))
}
