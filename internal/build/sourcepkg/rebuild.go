package sourcepkg

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"mofedeb/internal/disk/atomicfile"
)

const (
	format           = 1
	instructionsFile = "debian/mofedeb.json"
)

// Instructions is debian/mofedeb.json.
type Instructions struct {
	Format int    `json:"format"`
	Output string `json:"output"`
	SHA256 string `json:"sha256"` // of the deb that was published

	VendorDeb string          `json:"vendor_deb,omitempty"`
	Plan      json.RawMessage `json:"plan,omitempty"`
	Generated *Generated      `json:"generated,omitempty"`
}

// ApplyFunc writes the deb that a plan makes of a vendor's deb.
type ApplyFunc func(plan json.RawMessage, vendorDeb string, out io.Writer) error

// Rebuilt is a deb that was made from its source package.
type Rebuilt struct {
	Path      string `json:"path"`
	SHA256    string `json:"sha256"`
	Identical bool   `json:"identical"` // to the one that was published
}

// Rebuild builds the unpacked source package in dir, and puts the deb in outDir.
func Rebuild(dir, outDir string, apply ApplyFunc) (Rebuilt, error) {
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
	output := filepath.Join(outDir, in.Output)
	err = atomicfile.Stream(output, 0o644, func(out io.Writer) error {
		if in.Generated != nil {
			return in.Generated.build(tree, out)
		}
		return apply(in.Plan, filepath.Join(dir, in.VendorDeb), out)
	})
	if err != nil {
		return Rebuilt{}, fmt.Errorf("cannot build %s: %w", in.Output, err)
	}
	sums, err := checksum(output)
	return Rebuilt{output, sums.sha256, sums.sha256 == in.SHA256}, err
}

func parseInstructions(text []byte) (in Instructions, err error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var head struct{ Format int }
	if err := json.Unmarshal(text, &head); err != nil {
		return in, err
	}
	if head.Format > format {
		return in, fmt.Errorf("its format is %d, and this mofedeb reads %d; install a newer mofedeb", head.Format, format)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&in); {
	case err != nil:
		return in, err
	case in.Format != format:
		return in, errors.New(`it lacks "format": 1`)
	case in.Output != filepath.Base(in.Output) || filepath.Ext(in.Output) != ".deb":
		return in, fmt.Errorf("the output %q is not the plain name of a deb", in.Output)
	case in.Generated == nil && (len(in.Plan) == 0 || !filepath.IsLocal(in.VendorDeb)):
		return in, errors.New(`it needs "generated", or else "plan" and a "vendor_deb" inside the source package`)
	}
	return in, nil
}
