package resolver

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
)

// A place is a set of Debian's directories that are searched together, so a file in one can
// shadow a file of the same name in another. T is the multiarch triplet.
type place struct {
	open   string // the directories in which a package may write
	closed string // those in which it may not
	// names matches what may be written, relative to the directory; by default any file directly in it.
	names  *regexp.Regexp
	kernel bool // only the kernel driver may write
	// twins returns further paths whose names a file would take.
	twins func(s *Suite, name string) []string
}

const (
	commandDirs = "/usr/bin /usr/sbin /usr/games"
	unitDirs    = "/usr/lib/systemd/system /etc/systemd/system"
)

var (
	anyDepth   = regexp.MustCompile(``)
	namedMofed = regexp.MustCompile(`mofed`)
	// A drop-in directory whose name ends in a dash would apply to every unit that starts so.
	unitOrDropIn = regexp.MustCompile(`^[^/@]*[^/@-](@[^/]*)?\.(service|socket|timer|path|target)(\.d/[^/]+\.conf)?$`)
)

// places is the closed list of where a package may write among Debian's files. docs/conflicts.md repeats it.
var places = []place{
	{open: "/usr/bin /usr/sbin", closed: "/usr/games /usr/local/bin /usr/local/sbin /usr/local/games", twins: commandTwins},
	{open: "/usr/share/bash-completion/completions /etc/bash_completion.d /usr/share/zsh/vendor-completions /usr/share/fish/vendor_completions.d",
		names: anyDepth, twins: completedCommand},
	{open: "/usr/lib/T /usr/lib /usr/lib64", closed: "/usr/local/lib /usr/local/lib/T", names: regexp.MustCompile(`^lib[^/]*\.(so[^/]*|a|la)$`)},
	{open: "/usr/lib/T/pkgconfig /usr/lib/pkgconfig /usr/share/pkgconfig", closed: "/usr/local/lib/pkgconfig /usr/local/share/pkgconfig"},
	{open: "/usr/include/T /usr/include", closed: "/usr/local/include", names: anyDepth},
	{open: "/usr/share/man", closed: "/usr/local/share/man /usr/local/man", names: anyDepth, twins: manualTwins},
	{open: "/usr/share/doc", names: anyDepth},
	{open: "/usr/share/lintian/overrides"},
	{open: "/usr/lib/debug", names: anyDepth},
	{open: "/usr/lib/firmware/updates /usr/lib/firmware", names: anyDepth},

	{open: unitDirs, closed: "/run/systemd/system /usr/local/lib/systemd/system", names: unitOrDropIn, twins: serviceTwins},
	{open: "/etc/init.d", twins: serviceTwins},
	{open: "/etc/default", twins: serviceTwins},
	layered("systemd/system-preset"), layered("udev/rules.d"), layered("udev/hwdb.d"), layered("modprobe.d"), layered("modules-load.d"),
	layered("depmod.d"), layered("sysctl.d"), layered("tmpfiles.d"), layered("sysusers.d"),
	{open: "/usr/lib/udev"},
	{open: "/etc/logrotate.d"},
	{open: "/etc/security/limits.d"},
	// Both stacks have these compiled in, too short to patch.
	{open: "/etc/rdma", names: anyDepth},
	{open: "/etc/opensm", names: anyDepth},

	{open: "/usr/share/modules/modulefiles /usr/share/lmod/lmod/modulefiles /etc/lmod/modules", names: namedMofed},
	{open: "/usr/share/keyrings", names: namedMofed},

	{open: "/usr/lib/modules /usr/share/dkms", names: anyDepth, kernel: true},
	{open: "/etc/kernel /etc/dkms /etc/apt/apt.conf.d /usr/share/initramfs-tools", names: namedMofed, kernel: true},
}

// layered is a directory whose files in /etc take the place of those in /usr/lib.
func layered(dir string) place {
	return place{open: "/etc/" + dir + " /usr/lib/" + dir, closed: "/run/" + dir + " /usr/local/lib/" + dir}
}

// A package may also have a whole tree, or one file, directly in these directories, if Debian has nothing of that name.
const (
	// Nothing of Debian's looks here.
	unsearchedParents = "/opt /etc/opt /var/opt /usr/mpi /usr/src"
	// Here a program looks for a directory named after itself.
	programParents = "/usr/lib/T /usr/lib /usr/lib64 /usr/libexec /usr/share /usr /srv /var/lib /var/log /var/cache /var/spool"
	// Programs read many files here that no package ships, so the name must be the package's own.
	sensitiveParents = "/etc /usr/local/etc /usr/local/lib /usr/local/share /usr/local /var /"
)

// driverDropIn is the one change to a unit of Debian's that the list allows. The driver
// displaces modules that the unit loads, and would otherwise make it fail at every boot.
const driverDropIn = "/usr/lib/systemd/system/rdma-load-modules@.service.d/mofed.conf"

// stackName matches the names that belong to NVIDIA's stack, whichever package has them.
var stackName = regexp.MustCompile(`mofed|mlnx|mlx|mellanox|doca|infiniband`)

// Standing says whether a package may write a path. Higher values are worse.
type Standing int

// The standings of a path.
const (
	Listed    Standing = iota // the closed list allows it
	Unnamed                   // it would be allowed, if it were named after the package
	Unlisted                  // the list does not allow it
	Overrides                 // it takes a name that is Debian's
)

// Writer is what the closed list asks of a package.
type Writer struct {
	Name   string
	Kernel bool
}

// Standing checks a file against the list of allowed paths. If the file is not
// allowed, reason says why, as a clause that can follow its path.
func (s *Suite) Standing(writer Writer, file File) (standing Standing, reason string) {
	name := fspath.Fold(file.Path)
	if file.Dir {
		if s.IsDirectory(name) {
			return Listed, ""
		}
		name = path.Join(name, "mofed") // an empty directory may be where a file could be
	}
	if s.hasFile(name) {
		return Overrides, "which Debian has too"
	}
	if writer.Kernel && name == driverDropIn {
		return Listed, ""
	}
	for _, place := range places {
		rest, open := s.below(name, place.open)
		if !open {
			rest, _ = s.below(name, place.closed)
		}
		nested := strings.Contains(rest, "/")
		fits := place.names == nil && !nested || place.names != nil && place.names.MatchString(rest)
		if rest == "" || !fits {
			continue
		}
		twin := s.twin(place, rest)
		// systemd reads a link to a unit as another name of it, whose drop-ins then apply.
		if twin == "" && place.names == unitOrDropIn && file.Link != "" {
			twin = s.twin(place, path.Base(file.Link))
		}
		switch {
		case twin != "" && nested && place.names == unitOrDropIn:
			return Unlisted, "which would change Debian's " + path.Base(twin)
		case path.Dir(name) == "/usr/bin" && path.Dir(twin) == "/usr/sbin":
			return Unlisted, "which is named like Debian's " + twin // that comes first on PATH
		case twin != "":
			return Overrides, "which would stand in for Debian's " + twin
		case open && (writer.Kernel || !place.kernel):
			return Listed, ""
		}
	}
	return s.treeStanding(writer, name)
}

// treeStanding checks a path by its topmost component that could belong to the vendor alone.
func (s *Suite) treeStanding(writer Writer, name string) (Standing, string) {
	var rest string
	var parents string
	for _, candidates := range []string{unsearchedParents, programParents, sensitiveParents} {
		if below, found := s.below(name, candidates); found && (rest == "" || len(below) < len(rest)) {
			rest, parents = below, candidates
		}
	}
	first, _, _ := strings.Cut(rest, "/")
	top := strings.TrimSuffix(name, rest) + first
	own := namedAfter(writer.Name, first)
	searched := strings.HasSuffix(first, ".d") || s.isReal(stem(first))
	switch {
	case s.hasFile(top) || s.IsDirectory(top) || parents != unsearchedParents && searched && !own:
		return Unlisted, "where it could change what Debian's programs do"
	case parents == sensitiveParents && !own:
		return Unnamed, "which is not named after the package, so a program of Debian's may read it"
	}
	return Listed, ""
}

func stem(name string) string {
	before, _, _ := strings.Cut(name, ".")
	return before
}

// namedAfter reports whether a file's name shares a word with a package's, as vma.conf does with mofed-libvma1.
func namedAfter(pkg, file string) bool {
	words := func(name string) (all []string) {
		for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' }) {
			if word = strings.TrimPrefix(word, "lib"); word != "" {
				all = append(all, word)
			}
		}
		return all
	}
	return stackName.MatchString(file) || slices.ContainsFunc(words(stem(file)), func(word string) bool { return slices.Contains(words(pkg), word) })
}

func (s *Suite) directories(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, "/T", "/"+fspath.Triplet(s.architecture)))
}

// below returns name relative to the first of the directories that holds it.
func (s *Suite) below(name, list string) (rest string, found bool) {
	for _, dir := range s.directories(list) {
		if name != dir && fspath.Within(name, dir) {
			return strings.TrimPrefix(name[len(dir):], "/"), true
		}
	}
	return "", false
}

// twin returns the Debian file, if any, that a name in a place would shadow or be shadowed by.
func (s *Suite) twin(place place, name string) string {
	twins := joinEach(s.directories(place.open+" "+place.closed), name)
	if place.twins != nil {
		twins = append(twins, place.twins(s, name)...)
	}
	if i := slices.IndexFunc(twins, s.hasFile); i >= 0 {
		return twins[i]
	}
	// Without Contents, the only sign of a command or service is a package with the same name.
	if s.contents == nil && place.twins != nil && s.isReal(stem(name)) {
		return stem(name)
	}
	return ""
}

func joinEach(dirs []string, name string) (paths []string) {
	for _, dir := range dirs {
		paths = append(paths, dir+"/"+name)
	}
	return paths
}

// commandTwins are the files that reveal a command created by update-alternatives: its manual page, or
// variants such as vim.basic. A script's extension does not count as a variant.
func commandTwins(s *Suite, name string) []string {
	twins := []string{"/usr/share/man/man1/" + name + ".1.gz", "/usr/share/man/man8/" + name + ".8.gz"}
	for _, dir := range strings.Fields(commandDirs) {
		for _, ending := range s.contents.Endings(dir, name+".") {
			if !slices.Contains([]string{"sh", "py", "pl", "rb"}, ending) {
				twins = append(twins, dir+"/"+name+"."+ending)
			}
		}
	}
	return twins
}

func completedCommand(_ *Suite, name string) []string {
	return joinEach(strings.Fields(commandDirs), stem(strings.TrimPrefix(name, "_")))
}

func manualTwins(_ *Suite, name string) []string {
	plain := "/usr/share/man/" + strings.TrimSuffix(name, ".gz")
	return []string{plain, plain + ".gz"}
}

var unitParts = regexp.MustCompile(`^([^/@]*?)(@[^/]*?)?(\.(?:service|socket|timer|path|target))?(?:\.d/.*)?$`)

// serviceTwins lists all files that define the same service as a unit, init script or defaults file. A socket, timer
// or path unit starts the service of the same name, and an instance overrides its template.
func serviceTwins(_ *Suite, name string) (twins []string) {
	parts := unitParts.FindStringSubmatch(name)
	if parts == nil {
		return nil
	}
	service, instance := parts[1], parts[2]
	kinds := []string{".service", ".socket", ".timer", ".path"}
	if parts[3] == ".target" {
		kinds = parts[3:]
	}
	for _, kind := range kinds {
		for _, unit := range []string{service + instance, service + instance[:min(1, len(instance))]} {
			twins = append(twins, joinEach(strings.Fields(unitDirs), unit+kind)...)
		}
	}
	return append(twins, "/etc/init.d/"+service+instance)
}

// MayHaveCommand reports whether a Debian package may put a command of this name on PATH.
// It errs towards yes: a package of the name is enough, or a variant such as iptables-nft or gcc12.
func (s *Suite) MayHaveCommand(name string) bool {
	if standing, _ := s.Standing(Writer{}, File{Path: "/usr/bin/" + name}); standing != Listed || s.contents == nil || s.Has(name) {
		return true
	}
	return slices.ContainsFunc(strings.Fields(commandDirs), func(dir string) bool {
		return slices.ContainsFunc(s.contents.Endings(dir, name), func(ending string) bool { return strings.IndexAny(ending, "-0123456789") == 0 })
	})
}
