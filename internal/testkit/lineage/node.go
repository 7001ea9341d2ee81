package lineage

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testroot"
)

// Node is a root that follows a repository.
type Node struct {
	*testroot.Root
	t          testing.TB
	repository string
}

// NewNode returns a node with none of the repository's packages. It has all that they need, and no other source.
func NewNode(t testing.TB, repository string) *Node {
	root := testroot.New(t, "bookworm", "dkms", "ethtool", "ibverbs-providers", "libc6-dev", "mount", "rdma-core", "pciutils", "python3", "initramfs-tools")
	root.Bind(repository, "/repository")
	root.Run(`
rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /var/lib/apt/lists/*_*
echo 'deb [signed-by=/repository/mofedeb-archive-keyring.gpg] file:/repository bookworm non-free' >/etc/apt/sources.list`)
	return &Node{root, t, repository}
}

// offered returns the builds that nodes can install, newest first, each with its packages' versions.
func (n *Node) offered() (builds []aptrepo.Build, versions map[aptrepo.Build]map[string]string) {
	repository, err := aptrepo.Open(n.t.Context(), n.repository, aptrepo.Options{})
	repotest.Check(n.t, err)
	defer repository.Close()
	versions = map[aptrepo.Build]map[string]string{}
	for _, release := range repository.Releases() {
		if slices.Contains(release.Distributions, "bookworm") {
			builds = append(builds, release.Build)
			versions[release.Build], err = repository.Versions(release.Build)
			repotest.Check(n.t, err)
		}
	}
	return builds, versions
}

// Wander takes the node to the newest release, and on to others by chance.
func (n *Node) Wander(random *rand.Rand, moves int) {
	n.t.Helper()
	builds, _ := n.offered()
	at := 0
	n.Move(builds[at].Version)
	for range min(moves, moves*(len(builds)-1)) {
		at = (at + 1 + random.IntN(len(builds)-1)) % len(builds)
		n.Move(builds[at].Version)
	}
}

// Move goes to a release as the manual says: by a full upgrade to the newest, and to any other with a pin.
// The node must keep each package that the release has, and then be as if it had never had another.
// At last it installs the rest of the release, so that the next move has all of it to deal with.
func (n *Node) Move(release string) {
	n.t.Helper()
	builds, versions := n.offered()
	build := builds[slices.IndexFunc(builds, func(b aptrepo.Build) bool { return b.Version == release })]
	before := n.installed()
	commands := "rm -f /etc/apt/preferences.d/mofedeb; apt-get update; apt-get -y full-upgrade\n"
	if build != builds[0] {
		commands = strings.ReplaceAll(build.PinInstructions(), "apt ", "apt-get -y ")
	}
	log := n.Run("exec </dev/null\n" + commands + "apt-get check\n")
	after := n.installed()
	var faults []string
	for name, was := range before {
		if want := versions[build][name]; want != "" && after[name].version != want && !was.transitional {
			faults = append(faults, fmt.Sprintf("%s %s did not become %s", name, was.version, want))
		}
	}
	for name, is := range after {
		// It guards the driver on the way back to a release of 1.0.0, and is then left for autoremove.
		orphan := name == "mofed-kernel-common" && versions[build][name] == "" && strings.Contains(n.Run("apt-get --simulate autoremove"), "Remv "+name)
		if is.version != versions[build][name] && !is.transitional && !orphan {
			faults = append(faults, fmt.Sprintf("it has %s %s", name, is.version))
		}
	}
	if differences, err := n.Try(compare); err != nil || differences != "" {
		faults = append(faults, differences)
	}
	if len(faults) > 0 {
		n.t.Fatalf("on the way to %s:\n%s\n\n%s", build, strings.Join(faults, "\n"), log)
	}
	meta := "mofed-all"
	if versions[build][meta] == "" {
		meta = "mofed-doca-ofed"
	}
	if after[meta].version == "" {
		n.Run("apt-get -y --no-remove install " + meta)
	}
}

type installed struct {
	version      string
	transitional bool
}

// installed returns our packages on the node, by name.
func (n *Node) installed() map[string]installed {
	all := map[string]installed{}
	for line := range strings.Lines(n.Run(`dpkg-query -W -f '${db:Status-Status} ${Section} ${Package} ${Version}\n'`)) {
		if f := strings.Fields(line); len(f) == 4 && strings.HasPrefix(f[2], "mofed-") && f[0] != "config-files" && f[0] != "not-installed" {
			all[f[2]] = installed{f[3], f[1] == "non-free/oldlibs"}
		}
	}
	return all
}

// compare prints how the node differs from its packages, freshly unpacked.
const compare = `
dpkg --audit
rm -rf /tmp/fresh
mkdir -p /tmp/fresh/opt/mofed
dpkg-query -W -f '${db:Status-Status} ${Package}=${Version}\n' | sed -n 's/^installed \(mofed-\)/\1/p' |
	xargs -r apt-cache show | sed -n 's/^Filename: //p' | xargs -I FILE dpkg-deb -x /repository/FILE /tmp/fresh
[ ! -e /opt/mofed ] || diff -r --no-dereference /tmp/fresh/opt/mofed /opt/mofed
cd /tmp/fresh
find . ! -type d ! -path './opt/*' ! -path './usr/share/doc/*' | while read -r file; do
	diff --no-dereference "$file" "/$file"
done`
