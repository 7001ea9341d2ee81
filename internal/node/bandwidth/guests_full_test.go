//go:build full

package bandwidth

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testexe"
	"mofedeb/internal/testkit/testroot"
	"mofedeb/internal/testkit/testvm"
)

//go:embed testdata/guest.sh
var guestScript string

// Real ssh and the perftest of Debian 12 and 13, between three guests on soft-RoCE.
func TestABrokenLinkIsNamedAmongGuests(t *testing.T) {
	const provider, config = "/usr/lib/x86_64-linux-gnu/libibverbs/librxe-rdmav34.so", "/etc/libibverbs.d/rxe.driver"
	root, trixie := testvm.Root(t), testroot.New(t, "trixie")
	root.Install("ibverbs-providers", "openssh-server", "perftest")
	root.Run(`useradd -p '*' -d /tmp -s /bin/sh ada; ssh-keygen -q -t ed25519 -N '' -f /key`)
	trixie.Install("ibverbs-providers", "perftest")
	trixie.Run(`set -- /usr/bin/ib_write_bw /usr/bin/ib_write_lat; tar -chf /trixie.tar "$@" ` + provider + " " + config + ` $(ldd "$1" | grep -o '/[^ ]*')`)

	output := testvm.RunCluster(t, testvm.Machine{
		Root: root,
		Paths: strings.Fields("ib_write_bw ib_write_lat ssh sshd setpriv chroot install tar tc /etc/passwd /etc/group /etc/shadow " +
			"/etc/ssh/ssh_host_ed25519_key /key /key.pub " + provider + " " + config),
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
}
