package trial

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/debian/maintscript"
	"mofedeb/internal/debian/vm"
	"mofedeb/internal/finding"
)

//go:embed traffic.sh
var trafficScript string

// leastPackets is how many messages each run sends at least. Setting up a connection takes far fewer packets.
const leastPackets = 100

// A transfer is a program that has to move RDMA traffic, and the call in traffic.sh that runs it.
type transfer struct{ name, call string }

// trafficSystem names what a root needs to be booted with soft-RoCE.
func (t *trial) trafficSystem() []string {
	if !t.Traffic {
		return nil
	}
	return append(vm.Packages(), "iproute2", "linux-image-"+t.Architecture)
}

// tryTraffic boots a root that has user space alone, because the vendor's driver displaces soft-RoCE.
func (t *trial) tryTraffic(ctx context.Context, n node, installed members) error {
	if !t.Traffic {
		return nil
	}
	transfers := append([]transfer{{"Debian's ib_write_bw", "perftest /usr/bin/ib_write_bw"}, {"Debian's Open MPI", "plain_mpi"}}, t.vendorsTransfers(ctx, n, installed)...)
	var calls []string
	for _, tr := range transfers {
		calls = append(calls, tr.call)
	}
	root, err := n.tree(ctx)
	if err != nil {
		return err
	}
	output, booted, err := t.runGuest(ctx, n, root, checkTraffic, vm.SoftRoCE+"modprobe rdma_ucm\nudevadm settle\n"+trafficScript, calls)
	if booted {
		t.judgeTraffic(transfers, output)
	}
	return err
}

// vendorsTransfers returns what can run on the vendor's libraries, and reports what cannot.
func (t *trial) vendorsTransfers(ctx context.Context, n node, installed members) (transfers []transfer) {
	prefix := installed.prefix()
	has := func(pattern string) bool {
		return prefix != "" && installed.file("^"+regexp.QuoteMeta(prefix)+pattern) != ""
	}
	if !has(`/lib/libibverbs/librxe-rdmav\d+\.so`) {
		t.report.add(checkTraffic, finding.Info, "", "The vendor's programs were not tried: the release has no provider for soft-RoCE.")
		return nil
	}
	for _, program := range []transfer{{"ib_write_bw", "perftest"}, {"ibv_rc_pingpong", "pingpong"}} {
		if file := "/bin/" + program.name; has(file) {
			transfers = append(transfers, transfer{"the vendor's " + program.name, program.call + " " + maintscript.Quote(prefix+file)})
		} else {
			t.report.add(checkTraffic, finding.Info, "", "The vendor's %s was not tried: the release lacks it.", program.name)
		}
	}
	// The opt-in's own check has reported a refusal.
	if _, err := n.run(ctx, `. "$1"`, prefix+"/env-libs.sh"); err == nil {
		transfers = append(transfers, transfer{"Debian's Open MPI under env-libs.sh", "opted_in_mpi " + maintscript.Quote(prefix+"/env-libs.sh")})
	}
	return transfers
}

// judgeTraffic reads what traffic.sh printed. It trusts the port's counter, since a program can succeed over TCP.
func (t *trial) judgeTraffic(transfers []transfer, output string) {
	const remedy = "If the release's files are at fault, mend them with a recipe (docs/recipes.md), or build without their package, with --exclude."
	runs := slices.Concat(strings.Split("\n"+output, "\nrun: ")[1:], make([]string, len(transfers)))
	for i, tr := range transfers {
		var status, packets int
		headline, details, _ := strings.Cut(runs[i], "\n")
		switch _, err := fmt.Sscan(headline, &status, &packets); {
		case err != nil:
			t.report.add(checkTraffic, finding.Fail, remedy, "On soft-RoCE, %s gave no result:%s", tr.name, lastWords(output))
		case status != 0:
			t.report.add(checkTraffic, finding.Fail, remedy, "On soft-RoCE, %s exits with status %d:%s", tr.name, status, lastWords(details))
		case packets < leastPackets:
			t.report.add(checkTraffic, finding.Fail, remedy, "On soft-RoCE, %s ends well, but the port sent only %d packets, so it did not use RDMA.", tr.name, packets)
		default:
			t.moved = append(t.moved, fmt.Sprintf("%d for %s", packets, tr.name))
		}
		t.report.count(checkTraffic, 1)
	}
}
