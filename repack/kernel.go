package repack

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/driver/peermem"
	"mofedeb/recipes"
)

// dkmsTree is a DKMS source tree in a package.
type dkmsTree struct {
	module dkms.Module
	conf   *placedFile
}

// planKernel adds what the packages of the kernel driver need.
func (p *planner) planKernel() error {
	trees := map[*draft][]dkmsTree{}
	for _, d := range p.kept() {
		trees[d] = d.dkmsTrees()
	}
	var drivers []string
	for _, d := range p.kept() {
		notice := p.displacementNotice(d)
		if len(trees[d]) > 0 {
			if err := p.planDKMS(d, trees, notice); err != nil {
				return fmt.Errorf("%s: %w", d.vendor.name, err)
			}
		}
		compiled := d.planCompiledModules(notice)
		if notice != "" && (compiled || len(trees[d]) > 0) {
			d.description += "\n\n" + notice
			d.wantName("Recommends", peermem.Name)
			drivers = append(drivers, d.name)
		}
		d.editByRecipe()
	}
	if len(drivers) == 0 {
		return nil
	}
	return p.planPeermem(appendNew(drivers, dkms.Prebuilt))
}

// dkmsTrees leaves the package out if DKMS could not build it.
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

// displacementNotice is empty except for the driver itself. It names only replacements that the bundle has.
func (p *planner) displacementNotice(d *draft) string {
	if len(d.displaced()) == 0 {
		return ""
	}
	return dkms.Notice(mapped(d.displaced(), func(displaced recipes.Displaced) dkms.Loss {
		loss := dkms.Loss{Feature: displaced.Feature, Modules: displaced.Modules}
		if found := p.inBundle(displaced.Replacement); len(found) > 0 && found[0].leftOut == nil {
			loss.Replacement = found[0].name
		}
		if compiled := p.twin(displaced.Replacement, "-dkms", "-modules"); compiled != nil && len(d.compiledFor()) > 0 {
			loss.Replacement = compiled.name
		}
		return loss
	}))
}

func (p *planner) planDKMS(d *draft, trees map[*draft][]dkmsTree, notice string) (err error) {
	pkg := dkms.Package{
		Name: d.name, Core: notice != "", Notice: notice,
		Modules: mapped(trees[d], func(tree dkmsTree) dkms.Module { return tree.module }),
	}
	d.wantName("Depends", "dkms")
	for _, needed := range slices.Concat(d.declared["Depends"]...) {
		for _, driver := range p.inBundle(needed.Name) {
			if driver != d && len(driver.displaced()) > 0 && len(trees[driver]) > 0 {
				pkg.After = trees[driver][0].module.Name
				// Modules load only on the very driver that they were built against, so both upgrade together.
				d.wanted["Depends"] = append(d.wanted["Depends"], control.Alternatives{{Name: driver.name, Operator: "=", Version: driver.version}})
			}
		}
	}
	d.scripts.Add(pkg.Scripts())
	p.noteKernelLimit(d)
	if d.frozen {
		_, err := d.sourceFixes(nil) // to refuse those that are required
		return err
	}
	if pkg.Fixes, err = d.sourceFixes(pkg.Modules); err != nil {
		return err
	}
	for _, tree := range trees[d] {
		// A link has no text to add to; its target is another file's business.
		if tree.conf.content.Kind == deb.Regular {
			tree.conf.plan.Content = append(tree.conf.plan.Content, pkg.ConfSuffix(tree.module)...)
		}
	}
	d.addGenerated(pkg.Files())
	return nil
}

// planCompiledModules serves the bundles that were rebuilt for one kernel. It reports whether there are such modules.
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
			// The scan keeps no line of a source tree, so a patch there names a whole one.
			for _, patch := range recipe.Patch {
				if fspath.Within(file.folded, "/usr/src") && recipes.MatchesFile(file.folded, patch.File) {
					file.plan.Edits = append(file.plan.Edits, Edit{patch.From, patch.To, !patch.Optional})
				}
			}
		}
	}
}

// enable has a unit of the package run from the next boot on, until the administrator disables it.
func (d *draft) enable(unit string) {
	if !slices.Contains(d.units(), unit) {
		return
	}
	for i, file := range d.added {
		if path.Ext(file.Path) == ".preset" {
			d.added[i].Content = []byte(strings.Replace(string(file.Content), "disable "+unit+"\n", "enable "+unit+"\n", 1))
		}
	}
	d.scripts.Postinst = append(d.scripts.Postinst, fmt.Sprintf(`
if [ "$1" = configure ]; then
	if deb-systemd-helper --quiet was-enabled %[1]s; then
		deb-systemd-helper enable %[1]s >/dev/null || true
	else
		deb-systemd-helper update-state %[1]s >/dev/null || true
	fi
fi`, unit))
	d.scripts.Postrm = slices.Insert(d.scripts.Postrm, 0, fmt.Sprintf(`
if [ "$1" = purge ] && [ -x /usr/bin/deb-systemd-helper ]; then
	deb-systemd-helper purge %s >/dev/null || true
fi`, unit))
}

func (p *planner) planPeermem(drivers []string) error {
	d := p.generate(peermem.Name, recipes.Kernel, peermem.Summary+"\n"+peermem.Details)
	d.addGenerated(peermem.Files())
	p.planUnits(d)
	d.enable(peermem.Unit)
	d.scripts.Add(peermem.Scripts())
	return d.want("Depends", peermem.Depends(strings.Join(drivers, " | ")))
}

func (d *draft) addGenerated(files []deb.File) {
	for _, file := range files {
		d.addFile(recipes.File{Path: file.Path, Content: string(file.Data), Executable: file.Mode&0o100 != 0})
	}
}
