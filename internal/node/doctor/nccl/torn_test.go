package nccl

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// rank returns the lines of the only rank on a host.
func rank(host string, pid, number int, network, protocol string) (lines []string) {
	for _, text := range []string{
		"Bootstrap : Using eno1:10.1.0.1<0>", "NCCL version 2.27.3+cuda12.9",
		"NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eno1:10.1.0.1<0>", "Using network " + network,
		"NCCL_PROTO set by environment to " + protocol, "NCCL_BUFFSIZE set by environment to 4194304.",
		fmt.Sprintf("comm 0x1 rank %d nRanks 2 nNodes 2 localRanks 1", number), "NET/IB: Dev 0 Port 1 qpn 7 mtu 5 LID 3",
		"Channel 00/0 : 0[0] -> 1[0] [send] via NET/" + network + "/0/GDRDMA", "Channel 00/0 : 1[0] -> 0[0] [receive] via NET/" + network + "/0/GDRDMA",
		fmt.Sprintf("comm 0x1 rank %d nranks 2 cudaDev 0 busId 7000 - Init COMPLETE", number),
	} {
		lines = append(lines, fmt.Sprintf("%s:%d:%d [0] NCCL INFO %s\n", host, pid, pid+60, text))
	}
	return lines
}

// summary sums up what doctor takes from a log.
func summary(t *testing.T, text string) string {
	t.Helper()
	log, err := ReadLog(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var hosts []string
	for _, h := range log.Hosts {
		if h.Name != "" {
			hosts = append(hosts, fmt.Sprint(h.Name, " ", h.Network, " ", h.GPUDirect > 0))
		}
	}
	slices.Sort(hosts)
	return fmt.Sprint(hosts, log.Ranks, log.Problems(0))
}

func TestATornLineInventsNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(26, 3))
	for range 1500 {
		network := []string{"IB", "IBext_v8", "AWS Libfabric"}[random.IntN(3)]
		names := [][2]string{{"alder", "birch"}, {"gpu-1.lan", "gpu-12.lan"}, {"x3006c0s1b1n0", "x3006c0s13b1n0"}}[random.IntN(3)]
		ours, theirs := rank(names[0], 410, 0, network, "Simple"), rank(names[1], 2538, 1, network, "Simple")
		want := summary(t, strings.Join(slices.Concat(ours, theirs), ""))
		other := []string{
			"reading /data/sets/part-3\n", "loading\n", "epoch 1/10\n", "\n", "3/10 done\n", "loading", "step five", "\r 50%|##  | 1/2 [00:01<00:01]",
			theirs[random.IntN(len(theirs))],
		}[random.IntN(9)]
		at := random.IntN(len(ours))
		cut := random.IntN(len(ours[at]))
		ours[at] = ours[at][:cut] + other + ours[at][cut:]
		if got := summary(t, strings.Join(slices.Concat(ours, theirs), "")); got != want {
			t.Fatalf("%q\ngot  %s\nwant %s", ours[at], got, want)
		}
	}
}

func TestWhatIsNotTornIsKept(t *testing.T) {
	join := func(ranks ...[]string) string { return strings.Join(slices.Concat(ranks...), "") }
	// Containers give every host the same process id.
	for _, name := range []string{"worker-11", "master-1", "gpuworker-1"} {
		if got := summary(t, join(rank("worker-1", 7, 0, "IB", "LL"), rank(name, 7, 1, "IB", "LL"))); !strings.Contains(got, name+" IB") || !strings.Contains(got, "worker-1 IB") {
			t.Errorf("%s: %s", name, got)
		}
	}
	first := rank("worker-1", 7, 0, "IB", "LL")
	expect(t, problems(t, join(first)+"worker-11:7:67 [0] x.cc:1 NCCL WARN Cuda failure 'x'", 0), "fatal worker-11:")
	expect(t, problems(t, join(first, rank("b", 8, 1, "IB", "LL128")), 0), "suspect|NCCL_PROTO")
	expect(t, problems(t, join(first, rank("b", 8, 1, "Socket", "LL")[:4]), 0), "suspect|Socket on b")
	expect(t, problems(t, join(first, rank("b", 8, 1, "FasTrak", "LL")), 0), "suspect|FasTrak on b")
	expect(t, problems(t, join(first)+"worker-1:7:67 [0] NCCL INFO Conn[rank0]: CUDA error: out of memory\n", 0), "fatal worker-1:|GPU memory")
}

func TestRememberedCausesAreThoseThatFit(t *testing.T) {
	random := rand.New(rand.NewPCG(26, 8))
	m := matcher{table: slices.Concat(causes, crashes)}
	for range 300 {
		text := fmt.Sprintf([]string{
			"NET/IB : Got completion from peer 10.1.0.%d<4100> with error %d, opcode 0",
			"NET/IB: Got completion from peer n%d<4> with status=%d opcode=0",
			"NET/IB: Got completion from peer 0x%xa with status=IBV_WC_ERR(%d) opcode=0",
			"rank %d: Network returned %d devices",
		}[random.IntN(4)], random.IntN(255), random.IntN(25))
		if !slices.Equal(m.match(text), fit(text, m.table)) {
			t.Errorf("%q got another warning's causes", text)
		}
	}
	if len(m.answers) > 4*25 {
		t.Errorf("%d answers for 100 kinds of warning", len(m.answers))
	}
}
