package recipes

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

const maxDiffSize = 4 << 20

// Fix edits the source of a DKMS package before each compile.
type Fix struct {
	// When and Unless are C code. The fix applies if When compiles against the target kernel's headers and Unless does not.
	When   string `yaml:"when"`
	Unless string `yaml:"unless"`
	// File, relative to the source tree, has each From replaced with To.
	File string `yaml:"file"`
	From string `yaml:"from"`
	To   string `yaml:"to"`
	// Diff names a unified diff, relative to the recipe's directory. It is an alternative to File, From and To.
	Diff string `yaml:"diff"`
	// DiffText is the content of that file.
	DiffText string `yaml:"-"`
	// Optional accepts a source that the fix does not fit.
	Optional bool `yaml:"optional"`
}

// KernelLimit says that old versions of a DKMS package are not made for kernels from a given version on.
type KernelLimit struct {
	// FromSource takes the limit from the vendor's configure script. The other entries apply if that states none.
	FromSource bool `yaml:"from-source"`
	// Before is the first version of the package to which the limit does not apply.
	Before    string `yaml:"before"`
	LinuxFrom string `yaml:"linux-from"`
}

var dottedNumber = regexp.MustCompile(`^[0-9]+(\.[0-9]+)*$`)

func (r Recipe) validateFixes() error {
	for _, fix := range r.Fix {
		switch name := fix.File + fix.Diff; {
		case fix.Diff != "" && fix.File+fix.From+fix.To != "", fix.Diff == "" && (fix.File == "" || fix.From == ""):
			return errors.New("each entry of fix needs either diff, or else file, from and to")
		case !fs.ValidPath(name) || strings.ContainsAny(name, "\n\r"):
			return fmt.Errorf("fix: %q must be a relative path without \"..\": a file inside the source tree, or a diff inside the recipe's directory", name)
		}
	}
	for _, limit := range r.KernelLimits {
		if limit == (KernelLimit{FromSource: true}) {
			continue
		} else if limit.FromSource || !dottedNumber.MatchString(limit.Before) || !dottedNumber.MatchString(limit.LinuxFrom) {
			return errors.New("each entry of kernel-limits needs before and linux-from, such as 24.10 and 6.12, or else only from-source: true")
		}
	}
	return nil
}

// readDiffs fills in the text of the diffs that the recipes name.
func readDiffs(dir fs.FS, recipes []Recipe) error {
	for _, recipe := range recipes {
		for i, fix := range recipe.Fix {
			if fix.Diff == "" {
				continue
			}
			if info, err := fs.Stat(dir, fix.Diff); err != nil || !info.Mode().IsRegular() {
				return fmt.Errorf("the diff %s is not a file in the recipe's directory", fix.Diff)
			} else if info.Size() > maxDiffSize {
				return fmt.Errorf("the diff %s is larger than %d MiB", fix.Diff, maxDiffSize>>20)
			}
			text, err := fs.ReadFile(dir, fix.Diff)
			if err != nil {
				return err
			}
			recipe.Fix[i].DiffText = string(text)
		}
	}
	return nil
}
