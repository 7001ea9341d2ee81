//go:build full

package bandwidth

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/sampletest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm"
)

//go:embed testdata/guest.sh
var guestScript string

const provider, config = "/usr/lib/x86_64-linux-gnu/libibverbs/librxe-rdmav34.so", "/etc/libibverbs.d/rxe.driver"

// installMPI installs Debian's Open MPI and the sample's UCX, and returns what a guest needs of them.
// The sample is made of Debian's libibverbs, so Debian's provider of soft-RoCE fits it.
func installMPI(t *testing.T, root *testroot.Root) []string {
	root.Install("netpipe-openmpi", "openmpi-bin")
	root.Bind(sampletest.Repository(t), "/srv/mofed")
	root.Run(`echo 'deb [signed-by=/srv/mofed/mofedeb-archive-keyring.gpg] file:/srv/mofed bookworm non-free' >/etc/apt/sources.list.d/mofed.list
		apt-get update -o Dir::Etc::sourcelist=sources.list.d/mofed.list -o Dir::Etc::sourceparts=- -o APT::Get::List-Cleanup=0
		apt-get install -y --no-remove mofed-ucx mofed-ibverbs-providers
		cp ` + provider + ` /opt/mofed/lib/libibverbs
		cp ` + config + ` /etc/mofed/verbs`)
	return strings.Fields(root.Run(`set -- /opt/mofed/lib /usr/lib/*/openmpi/lib/openmpi3 /usr/lib/*/pmix2/lib/pmix
		echo mpirun orted NPopenmpi bash ldd printenv /etc/mofed /etc/openmpi /usr/share/openmpi /opt/mofed/env-libs.sh /opt/mofed/libexec "$@"
		find "$@" -type f -name '*.so*' -exec ldd {} + | awk '$3 ~ "^(/usr)?/lib/" { print $3 }' | sort -u`))
}

// Three guests on soft-RoCE, with real ssh and the perftest of Debian 12 and 13. The same boot shows an MPI job under the opt-in.
func TestTrafficAmongGuests(t *testing.T) {
	root, trixie := testvm.Root(t), testroot.New(t, "trixie")
	root.Install("ibverbs-providers", "openssh-server", "perftest")
	root.Run(`useradd -p '*' -d /tmp -s /bin/sh ada; ssh-keygen -q -t ed25519 -N '' -f /key`)
	trixie.Install("ibverbs-providers", "perftest")
	trixie.Run(`set -- /usr/bin/ib_write_bw /usr/bin/ib_write_lat; tar -chf /trixie.tar "$@" ` + provider + " " + config + ` $(ldd "$1" | grep -o '/[^ ]*')`)

	output := testvm.RunCluster(t, testvm.Machine{
		Root: root,
		Paths: append(installMPI(t, root), strings.Fields("ib_write_bw ib_write_lat ssh sshd setpriv chroot install mkfifo tar tc /etc/passwd /etc/group /etc/shadow "+
			"/etc/ssh/ssh_host_ed25519_key /key /key.pub "+provider+" "+config)...),
		Modules: append(testvm.SoftRoCEModules(), "sch_netem"),
		Files: map[string][]byte{
			"/usr/local/bin/mofedeb": testexe.Read(t),
			"/trixie.tar":            trixie.ReadFile("/trixie.tar"),
			"/etc/hosts":             []byte("127.0.0.1 localhost\n198.51.100.1 node1\n198.51.100.2 node2\n198.51.100.3 node3\n"),
			"/etc/ssh/ssh_config":    []byte("IdentityFile /tmp/key\nStrictHostKeyChecking no\nKexAlgorithms curve25519-sha256\nLogLevel error\n"),
		},
		Script: guestScript,
	}, 3)[0]
	t.Log(output)

	report := func(name string) (r Report) {
		_, text, _ := strings.Cut(output, "report "+name)
		if err := json.NewDecoder(strings.NewReader(text)).Decode(&r); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !slices.ContainsFunc(r.Pairs, func(p *Pair) bool { return p.passed() && p.gbps() > 0 && p.Latency > 0 && p.Limit == 0 }) {
			t.Errorf("%s: no pair passed", name)
		}
		return r
	}
	if c := report("fabric").Checks[0]; !c.Failed() || !strings.HasPrefix(c.Finding, "node3 rxe0:1: ") || strings.Count(c.Finding+c.Remedy, "node") != 1 {
		t.Errorf("the broken link is not named alone: %+v", c)
	}
	if report("alone").Failed() {
		t.Error("a sound node failed alone")
	}
	testenv.Contains(t, output, "mofedeb: interrupted\nstatus 1\nnode1 is clean\nnode2 is clean\n")

	testenv.Contains(t, output, "node2 loaded /opt/mofed/lib/libucp.so.0\n", "node2 loaded /opt/mofed/lib/libibverbs.so.1\n")
	_, sent, _ := strings.Cut(output, "packets of the job: ")
	var packets int
	if _, err := fmt.Sscan(sent, &packets); err != nil || packets < 100 {
		t.Errorf("the MPI job sent %d packets: %v", packets, err)
	}
}
