package sourcepkg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"mofedeb/internal/disk"
)

// A source package states the lowest format that describes it. The keyring's source is written
// again by every build under one version, and a repository refuses it if its bytes change.
const (
	format           = 1
	compiledFormat   = 2 // adds Compile
	instructionsFile = "debian/mofedeb.json"
)

// Instructions is debian/mofedeb.json.
type Instructions struct {
	Format int    `json:"format"`
	Output string `json:"output,omitempty"`
	SHA256 string `json:"sha256,omitempty"` // of the deb that was published

	VendorDeb string          `json:"vendor_deb,omitempty"`
	Plan      json.RawMessage `json:"plan,omitempty"`
	Generated *Generated      `json:"generated,omitempty"`
	// Compile is for a source that is compiled. It replaces all the fields above but Format.
	Compile *Compilation `json:"compile,omitempty"`
}

// ApplyFunc writes the deb that a plan makes of a vendor's deb.
type ApplyFunc func(plan json.RawMessage, vendorDeb string, out io.Writer) error

// Rebuilt is a deb that was made from its source package.
type Rebuilt struct {
	Path      string `json:"path"`
	SHA256    string `json:"sha256"`
	Identical bool   `json:"identical"` // to the one that was published
	// Others are the further debs of a source that has several.
	Others []Rebuilt `json:"others,omitempty"`
}

// Rebuild builds the unpacked source package in dir, and puts the debs in outDir.
func Rebuild(ctx context.Context, dir, outDir string, apply ApplyFunc) (Rebuilt, error) {
	tree, err := os.OpenRoot(dir)
	if err != nil {
		return Rebuilt{}, err
	}
	defer tree.Close()
	text, err := tree.ReadFile(instructionsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Rebuilt{}, fmt.Errorf("%s has no %s; give a directory that `apt-get source` unpacked from a repository built with --sources", dir, instructionsFile)
	} else if err != nil {
		return Rebuilt{}, err
	}
	in, err := parseInstructions(text)
	if err != nil {
		return Rebuilt{}, fmt.Errorf("%s: %w", filepath.Join(dir, instructionsFile), err)
	}
	vendorDebs := dir
	if in.Compile != nil {
		if vendorDebs, err = os.MkdirTemp(outDir, ".mofedeb-"); err != nil {
			return Rebuilt{}, err
		}
		defer os.RemoveAll(vendorDebs)
		if err := in.Compile.run(ctx, dir, vendorDebs); err != nil {
			return Rebuilt{}, err
		}
	}
	var all []Rebuilt
	for _, product := range in.products() {
		output := filepath.Join(outDir, product.Output)
		err = disk.StreamAtomic(output, 0o644, func(out io.Writer) error {
			if in.Generated != nil {
				return in.Generated.build(tree, out)
			}
			return apply(product.Plan, filepath.Join(vendorDebs, product.VendorDeb), out)
		})
		if err != nil {
			return Rebuilt{}, fmt.Errorf("cannot build %s: %w", product.Output, err)
		}
		sums, err := checksum(output)
		if err != nil {
			return Rebuilt{}, err
		}
		all = append(all, Rebuilt{Path: output, SHA256: sums.sha256, Identical: sums.sha256 == product.SHA256})
	}
	all[0].Others = all[1:]
	return all[0], nil
}

func (in Instructions) products() []Product {
	if in.Compile != nil && len(in.Compile.Packages) > 0 {
		return in.Compile.Packages
	}
	return []Product{{in.Output, in.SHA256, in.VendorDeb, in.Plan}}
}

func parseInstructions(text []byte) (in Instructions, err error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var head struct{ Format int }
	if err := json.Unmarshal(text, &head); err != nil {
		return in, err
	}
	if head.Format > compiledFormat {
		return in, fmt.Errorf("its format is %d, and this mofedeb reads %d; install a newer mofedeb", head.Format, compiledFormat)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return in, err
	}
	if in.Format < format {
		return in, errors.New(`it lacks "format": 1`)
	}
	for _, p := range in.products() {
		switch {
		case p.Output != filepath.Base(p.Output) || filepath.Ext(p.Output) != ".deb":
			return in, fmt.Errorf("the output %q is not the plain name of a deb", p.Output)
		case in.Generated == nil && (len(p.Plan) == 0 || !filepath.IsLocal(p.VendorDeb)):
			return in, errors.New(`it needs "generated", or else "plan" and a "vendor_deb" inside the source package`)
		}
	}
	return in, nil
}
