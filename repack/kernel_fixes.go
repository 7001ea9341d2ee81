package repack

import (
	"errors"
	"fmt"
	"path"

	"mofedeb/internal/driver/dkms"
	"mofedeb/recipes"
)

// sourceFixes assigns each fix in the package's recipes to the source trees that have the files it changes.
// Whether a kernel needs the fix is decided later, when DKMS compiles the tree.
func (d *draft) sourceFixes(modules []dkms.Module) (map[dkms.Module][]dkms.Fix, error) {
	files := map[string]bool{}
	for _, file := range d.placed {
		files[file.plan.Path] = true
	}
	fixes := map[dkms.Module][]dkms.Fix{}
	for _, recipe := range d.recipes {
		for _, wanted := range recipe.Fix {
			misfit := errors.New("the package has no DKMS source that may be changed")
			fitted := false
			for _, module := range modules {
				fix, err := fitFix(wanted, func(file string) bool { return files[module.Dir()+"/"+file] })
				if err == nil {
					fixes[module], fitted = append(fixes[module], fix), true
				} else if misfit = err; !errors.Is(err, dkms.ErrOtherSource) {
					return nil, fmt.Errorf("%s: %w", wanted.Diff, err)
				}
			}
			switch {
			case !fitted && !wanted.Optional:
				return nil, fmt.Errorf("the fix %s does not fit: %w; mend the recipe, or mark the fix as optional", wanted.File+wanted.Diff, misfit)
			case !fitted && wanted.Diff != "":
				d.note(SkippedPatch, wanted.Diff, "%v", misfit)
			}
		}
	}
	return fixes, nil
}

func fitFix(wanted recipes.Fix, has func(file string) bool) (fix dkms.Fix, err error) {
	fix = dkms.Fix{When: wanted.When, Unless: wanted.Unless, File: wanted.File, From: wanted.From, To: wanted.To, Optional: wanted.Optional}
	if wanted.Diff != "" {
		fix.File = path.Base(wanted.Diff)
		fix.Diff, err = dkms.ReadDiff(wanted.DiffText, has)
	} else if !has(wanted.File) {
		err = fmt.Errorf("%w %s", dkms.ErrOtherSource, wanted.File)
	}
	return fix, err
}
