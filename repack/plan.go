package repack

import (
	"time"

	"mofedeb/internal/debian/control"
	"mofedeb/recipes"
)

// Options say what to build for.
type Options struct {
	// Release is the bundle's version, which generated packages take.
	Release string
	// Prefix is where files of Debian's shared directories go; by default DefaultPrefix.
	Prefix string
	// Compression is "zstd" or "xz"; by default zstd, where the suite's dpkg reads it.
	Compression string
	Maintainer  string
	// Excluded names vendor packages that were taken out before the scan.
	Excluded []string
	// Sources gives, by vendor name, the source of each package that was compiled from a source bundle.
	Sources map[string]string
	// Tarballs describes those sources, by name.
	Tarballs map[string]Tarball
	// LeaveOut gives, by vendor name, a reason to leave a package out with its dependants.
	LeaveOut map[string]string
	// Time, unless zero, is the latest time stamp inside the packages.
	Time time.Time
}

// Tarball is what a source tarball says of itself.
type Tarball struct {
	Version   string    // from its name; it may be empty
	Newest    time.Time // among its files
	Copyright []byte    // a debian/copyright
	CUDA      bool      // it was compiled against CUDA
}

// DefaultPrefix is where the vendor's programs and libraries go.
const DefaultPrefix = "/opt/mofed"

// Plan says what becomes of every package of an inventory. It is a plain value.
type Plan struct {
	Packages []Package
	LeftOut  []LeftOut
}

// LeftOut is a vendor package that is not published.
type LeftOut struct {
	Vendor  string          `json:"vendor"`
	Version string          `json:"version"`
	Reason  string          `json:"reason"`
	Licence recipes.Licence `json:"licence"`
	// Intended is true if a recipe or an exclusion chose this, and false if the package cannot be installed.
	Intended bool `json:"intended"`
}

// PackagePlan is a rendered Package: all that is needed to write it, besides the vendor's payload.
// Manifests and source packages store it.
type PackagePlan struct {
	Name         string          `json:"name"`
	Version      string          `json:"version"`
	Architecture string          `json:"architecture"`
	Kind         recipes.Kind    `json:"kind"`
	Vendor       *Vendor         `json:"vendor,omitempty"` // nil for a generated package
	Licence      recipes.Licence `json:"licence"`
	// Control lacks only Installed-Size.
	Control control.Paragraph `json:"control"`
	// Scripts holds our maintainer scripts and triggers, by name.
	Scripts map[string]string `json:"scripts,omitempty"`
	Files   []FilePlan        `json:"files,omitempty"`
	// CopyPayload is true if Files are the vendor's unchanged, so that the payload is copied still compressed.
	CopyPayload bool `json:"copy_payload,omitempty"`
	// External lists the SONAMEs that no dependency brings.
	External []string `json:"external,omitempty"`
	// Exceptions are the paths outside the closed list that a recipe, the prefix or a compiled-in path accounts for.
	Exceptions []string `json:"exceptions,omitempty"`
	// Changes are those that Control, Scripts and Files do not show by themselves.
	Changes     []Change  `json:"changes,omitempty"`
	Compression string    `json:"compression"`
	Time        time.Time `json:"time"`
}

// Vendor identifies the package that one of ours is made from.
type Vendor struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Scripts holds the SHA-256 of each of its maintainer scripts.
	Scripts map[string]string `json:"scripts,omitempty"`
}

// FilePlan is one path of a package: a vendor's file if From is set, a
// symbolic link if Link is, and else a generated file.
type FilePlan struct {
	Path     string `json:"path"`
	From     string `json:"from,omitempty"`
	Link     string `json:"link,omitempty"`
	Conffile bool   `json:"conffile,omitempty"`
	// Mode is that of a generated file; by default 0644.
	Mode int64 `json:"mode,omitempty"`
	// Content is that of a generated file. For a vendor's text file it is appended.
	Content []byte `json:"content,omitempty"`
	// RunPath, if set, is the ELF file's new RUNPATH.
	RunPath []string `json:"runpath,omitempty"`
	// AddNeeded holds the SONAMEs that an ELF file with a RunPath gains as NEEDED entries.
	AddNeeded []string `json:"add_needed,omitempty"`
	// Edits replace whole lines of a text file, or strings of an ELF file.
	Edits []Edit `json:"edits,omitempty"`
	// Prologue lets a script find the vendor's commands and modules.
	Prologue Insertion `json:"prologue,omitzero"`
}

// Insertion is text to put at the start of a line. The first line is 1.
type Insertion struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

// Changed reports whether the file differs from the vendor's, in place or content.
func (f FilePlan) Changed() bool { return f.Path != f.From || f.Link != "" || f.Edited() }

// Edited reports whether the file's content differs from the vendor's.
func (f FilePlan) Edited() bool {
	return len(f.RunPath)+len(f.Edits)+len(f.Content)+len(f.Prologue.Text) > 0
}

// Edit replaces Old with New.
type Edit struct {
	Old string `json:"old"`
	New string `json:"new"`
	// Required makes it an error if Old is not there.
	Required bool `json:"required,omitempty"`
}

// ChangeKind classifies a Change.
type ChangeKind string

// The kinds of change.
const (
	ChangedField    ChangeKind = "field"          // a control field differs from the vendor's
	DroppedFile     ChangeKind = "dropped-file"   // a file is not shipped
	ReplacedScript  ChangeKind = "script"         // a recipe or a general rule accounts for a vendor's script
	DroppedScript   ChangeKind = "dropped-script" // no recipe accounts for a vendor's script
	LostMember      ChangeKind = "lost-member"    // a metapackage no longer selects a package
	SkippedPatch    ChangeKind = "skipped-patch"  // the file that a recipe patches is absent
	UnpatchablePath ChangeKind = "unpatched-path" // a compiled-in path still names the old place
	ConfinedFile    ChangeKind = "confined-file"  // a file was moved or dropped, since it would change Debian where it was
	Uncompilable    ChangeKind = "uncompilable"   // it is not made for the suite's default kernel
	KernelRange     ChangeKind = "kernel-range"   // it is made for that kernel, and perhaps not for the suite's others
)

// Change is one difference from the vendor's package, or one that could not be made.
type Change struct {
	Kind    ChangeKind `json:"kind"`
	Subject string     `json:"subject"`
	Detail  string     `json:"detail"`
}
