package sourcepkg

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"mofedeb/repack"
)

// format 2 added Compile, and format 3 Published.
const format = 3

const (
	instructionsFile = "debian/mofedeb.json"
	changelogFile    = "debian/changelog"
	copyrightFile    = "debian/copyright"
	controlFile      = "debian/control"
)

// Instructions is debian/mofedeb.json.
type Instructions struct {
	Format int `json:"format"`
	// Published is nil in older formats, whose debs owe nothing to the other files in debian.
	Published *Published `json:"published,omitempty"`
	Product
	// Compile takes the place of Product in a source that is compiled.
	Compile *Compilation `json:"compile,omitempty"`
}

// Published describes the source package as mofedeb made it, so that a build can tell what was edited.
type Published struct {
	Version string `json:"version"`
	Prefix  string `json:"prefix"`
	// Documents holds the SHA-256 of the changelog and the copyright file, by name.
	Documents map[string]string `json:"documents"`
}

// Compilation is the part of debian/mofedeb.json that a compiled source has.
type Compilation struct {
	Env      []string  `json:"env,omitempty"`
	Packages []Product `json:"packages"`
}

// Product is one deb, as it was published.
type Product struct {
	Output string `json:"output,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// VendorDeb is a path in the source package, or the name of the file that the vendor's packaging makes.
	VendorDeb string           `json:"vendor_deb,omitempty"`
	Plan      json.RawMessage  `json:"plan,omitempty"`
	Libraries repack.Libraries `json:"libraries,omitzero"`
	// Dropped are the compiled files that the plan does without.
	Dropped   []string   `json:"dropped,omitempty"`
	Generated *Generated `json:"generated,omitempty"`
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (s *source) instructions() Instructions {
	in := Instructions{Format: format, Published: &Published{
		Version: s.version, Prefix: s.Prefix, Documents: map[string]string{changelogFile: digest(s.changelog), copyrightFile: digest(s.copyright)},
	}}
	if s.Compiled == nil {
		in.Product = s.first().product
		return in
	}
	in.Compile = &Compilation{Env: s.Compiled.Env}
	for _, b := range s.binaries {
		in.Compile.Packages = append(in.Compile.Packages, b.product)
	}
	return in
}

func (in Instructions) products() []Product {
	if in.Compile != nil && len(in.Compile.Packages) > 0 {
		return in.Compile.Packages
	}
	return []Product{in.Product}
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
	if err := decodeStrictly(text, &in); err != nil {
		return in, err
	}
	if in.Format < 1 {
		return in, errors.New(`it lacks "format"`)
	}
	if in.Format >= 3 && in.Published == nil {
		return in, errors.New(`it lacks "published"`)
	}
	for _, p := range in.products() {
		switch {
		case p.Output != filepath.Base(p.Output) || filepath.Ext(p.Output) != ".deb":
			return in, fmt.Errorf("the output %q is not the plain name of a deb", p.Output)
		case p.Generated == nil && (len(p.Plan) == 0 || !filepath.IsLocal(p.VendorDeb)):
			return in, errors.New(`it needs "generated", or else "plan" and a "vendor_deb" inside the source package`)
		}
	}
	return in, nil
}

func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
