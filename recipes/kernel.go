package recipes

import (
	"errors"
	"fmt"
	"path"
)

// Displaced is a feature of Debian's kernel that stops working under the vendor's driver.
type Displaced struct {
	Feature string `yaml:"feature"`
	// Modules are the in-tree modules that no longer load.
	Modules []string `yaml:"modules"`
	// Replacement names the vendor's package that brings the feature back, if there is one.
	Replacement string `yaml:"replacement"`
}

// Addition is text to put at the end of the files that match a pattern.
type Addition struct {
	File    string `yaml:"file"`
	Content string `yaml:"content"`
}

func (r Recipe) validateKernel() error {
	for _, displaced := range r.Displaces {
		if displaced.Feature == "" || len(displaced.Modules) == 0 {
			return errors.New("each entry of displaces needs feature and modules")
		}
	}
	for _, addition := range r.Append {
		if _, err := path.Match(addition.File, ""); err != nil || addition.File == "" || addition.Content == "" {
			return errors.New("each entry of append needs file, which is a glob, and content")
		}
	}
	for _, unit := range r.Enable {
		if path.Ext(unit) == "" || path.Base(unit) != unit {
			return fmt.Errorf("enable: %q is not the name of a unit, such as a.service", unit)
		}
	}
	return errors.Join(r.validateFixes(), r.validateSource())
}
