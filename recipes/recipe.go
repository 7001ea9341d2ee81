// Package recipes holds what is known about particular vendor packages: the
// exceptions to the general rules of a repack, each with its reason.
package recipes

// Kind says what part a package plays.
type Kind string

// The kinds of package. Without a recipe, the kind follows from the package's files.
const (
	User     Kind = "user"      // user space
	Kernel   Kind = "kernel"    // the kernel driver, or a part of it
	Meta     Kind = "meta"      // selects other packages
	UserMeta Kind = "user-meta" // a metapackage that must not select the kernel driver
)

// Recipe is one entry of a recipe file. Paths are the vendor's, with /usr
// merged. In paths and contents, {prefix} and {triplet} stand for the
// installation prefix and the multiarch directory name.
//
// A file pattern is a glob. With a slash it matches a path or a directory above
// it; without one it matches a file name.
type Recipe struct {
	// Match holds globs on vendor package names.
	Match  []string `yaml:"match"`
	Reason string   `yaml:"reason"`
	// Override discards the recipes that came earlier, except those that match "*".
	Override bool `yaml:"override"`
	// CUDA limits the recipe to builds with --cuda.
	CUDA bool `yaml:"cuda"`

	Kind Kind `yaml:"kind"`
	// StripPrefix is taken off the vendor's name before "mofed-" is put on.
	StripPrefix string `yaml:"strip-prefix"`
	// LeaveOut keeps the package from being published.
	LeaveOut bool `yaml:"leave-out"`
	// Debian names the Debian package that does the job instead.
	Debian string `yaml:"debian"`
	// Fallback names the Debian package that metapackages select if this one has to be left out.
	Fallback string `yaml:"fallback"`
	// Frozen forbids any change to the payload.
	Frozen bool `yaml:"frozen"`
	// ScriptsReviewed says that nothing of the vendor's maintainer scripts is
	// needed beyond what the recipes provide.
	ScriptsReviewed bool `yaml:"scripts-reviewed"`
	// Groups are system groups to create on installation.
	Groups []string `yaml:"groups"`

	// Drop holds patterns of files that are not shipped.
	Drop []string `yaml:"drop"`
	// Keep holds patterns of files that stay in place, unless Debian ships the same path.
	Keep  []string `yaml:"keep"`
	Move  []Move   `yaml:"move"`
	Patch []Patch  `yaml:"patch"`
	Add   []File   `yaml:"add"`
	// IgnorePaths holds patterns of compiled-in paths that need not lead to the files' new place.
	IgnorePaths []string `yaml:"ignore-paths"`
	// Append adds text to files of the vendor's.
	Append []Addition `yaml:"append"`
	// PrintsRelease holds patterns of scripts in which the vendor's installer replaces the release's internal name.
	PrintsRelease []string `yaml:"prints-release"`
	// Split names scripts in the kernel driver's package that also work with Debian's driver.
	Split []Split `yaml:"split"`
	// Enable names the package's units that run from the next boot on.
	Enable []string `yaml:"enable"`
	// Displaces marks the kernel driver itself, and says what stops working under it.
	Displaces []Displaced `yaml:"displaces"`
	// Fix mends the source of a DKMS package.
	Fix []Fix `yaml:"fix"`
	// KernelLimits names the kernels for which the package cannot be compiled. The last recipe that has the key wins.
	KernelLimits []KernelLimit `yaml:"kernel-limits"`

	// External holds globs of SONAMEs that the administrator installs from elsewhere.
	External []string `yaml:"external"`
	// FromHost holds globs of the external SONAMEs that a container gets from its host. No package depends on them.
	FromHost []string `yaml:"from-host"`
	// Optional holds patterns of plug-ins. The libraries they need go in Suggests instead of Depends.
	Optional []string `yaml:"optional"`
	// Depends holds relations to add, under the vendor's or Debian's names.
	Depends []string `yaml:"depends"`
	// Suggests holds relations to add, for what a package can use but does not link.
	Suggests []string `yaml:"suggests"`
	// DropDepends holds globs of names to remove from the vendor's dependencies.
	DropDepends []string `yaml:"drop-depends"`

	// Build applies to a source bundle.
	Build Build `yaml:"build"`
	// Selects holds globs that choose the dependencies of a metapackage for a source
	// bundle. A glob that starts with "!" excludes packages.
	Selects []string `yaml:"selects"`
	// Description is that of such a metapackage: a summary, and further lines.
	Description string `yaml:"description"`

	Licence *Licence `yaml:"licence"`
}

// Move gives a file or directory another place.
type Move struct {
	From string `yaml:"from"`
	To   string `yaml:"to"`
}

// Patch replaces a path in the files that match a pattern. In a binary the
// new path is padded with slashes, and so cannot be longer.
type Patch struct {
	File string `yaml:"file"`
	From string `yaml:"from"`
	To   string `yaml:"to"`
	// Optional accepts a file that lacks From.
	Optional bool `yaml:"optional"`
}

// Split gives the script that matches a pattern a package of its own, named after it.
type Split struct {
	File string `yaml:"file"`
	// Depends names the packages of Debian's that it needs.
	Depends []string `yaml:"depends"`
}

// File is a file, or with Link a symbolic link, to add to a package.
type File struct {
	Path       string `yaml:"path"`
	Content    string `yaml:"content"`
	Link       string `yaml:"link"`
	Executable bool   `yaml:"executable"`
}

// Licence is a fact about a package, with where it comes from. It is not legal advice.
type Licence struct {
	Name            string `yaml:"name" json:"name"`
	Source          string `yaml:"source" json:"source"`
	Redistributable bool   `yaml:"redistributable" json:"redistributable"`
}
