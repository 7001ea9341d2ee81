package nccl

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// job writes the start of a sound job on hosts a, b and c, and then the lines:
// "a! text" is a warning, "a: text" a message, and any other is not NCCL's.
func job(layer string, lines ...string) string {
	var start []string
	for rank, host := range []string{"a", "b", "c"} {
		start = append(start,
			fmt.Sprintf("%s: Bootstrap: Using eno1:10.1.0.%d<0>", host, rank+1),
			fmt.Sprintf("%s: NET/IB : Using [0]mlx5_0:1/%s [RO]; OOB eno1:10.1.0.%d<0>", host, layer, rank+1),
			host+": Using network IB",
			fmt.Sprintf("%s: comm 0x1 rank %d nranks 3 cudaDev 0 busId 7000 - Init COMPLETE", host, rank),
			host+": Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0/GDRDMA")
	}
	return write(append(start, lines...)...)
}

func write(lines ...string) string {
	var log strings.Builder
	for _, line := range lines {
		switch host, text := line[:1], line[min(3, len(line)):]; line[1:min(3, len(line))] {
		case "! ":
			line = "\n" + host + ":7:9 [0] transport/x.cc:5 (f) NCCL WARN " + text
		case ": ":
			line = host + ":7:9 [0] NCCL INFO " + text
		}
		log.WriteString(line + "\n")
	}
	return log.String()
}

// problems prints each as "severity hosts: finding -> remedy".
func problems(t *testing.T, text string, node Circumstances) []string {
	t.Helper()
	log, err := ReadLog(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, p := range log.Problems(node) {
		all = append(all, fmt.Sprintf("%s %s: %s -> %s", []string{"fatal", "suspect", "unexplained", "survived"}[p.Severity], strings.Join(p.Hosts, ","), p.Finding, p.Remedy))
	}
	return all
}

// expect takes one want per problem: its beginning, then texts that it holds or, after !, lacks.
func expect(t *testing.T, got []string, wants ...string) {
	t.Helper()
	ok := len(got) == len(wants)
	for i := 0; ok && i < len(wants); i++ {
		parts := strings.Split(wants[i], "|")
		ok = strings.HasPrefix(got[i], parts[0])
		for _, part := range parts[1:] {
			text, negated := strings.CutPrefix(part, "!")
			ok = ok && strings.Contains(got[i], text) != negated
		}
	}
	if !ok {
		t.Errorf("got  %q\nwant %q", got, wants)
	}
}

const (
	retry   = "NET/IB: Got completion from peer 10.1.0.2<4100> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129 hca mlx5_0"
	flushed = "NET/IB : Got completion from peer 10.1.0.2<4100> with error 5, opcode 0, len 0, vendor err 249 (Recv)"
	hungUp  = "socketProgress: Connection closed by remote peer 10.1.0.2<4100>"
	trace   = "transport/net.cc:81 -> 2"
)

func TestEachWarningIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"NET/IB: Got completion from peer x<1> with status=4 opcode=0 len=0 vendor err 81 (Send)": "ACS",
		"NET/IB : Got completion with error 1, opcode 0, len 0, vendor err 104":                   "MTU",
		"NET/IB : Got completion with error 10, opcode 0, len 0, vendor err 136":                  "remote access",
		"NET/IB : Got completion with error 11, opcode 0, len 0, vendor err 137":                  "remote operation",
		"NET/IB : Got completion with error 13, opcode 0, len 0, vendor err 135":                  "RNR",
		retry:  "timed out|That peer is b|NCCL_IB_TIMEOUT|!GID",
		hungUp: "ended or failed first|That peer is b",
		"NET/IB : mlx5_0:1 async fatal event: local catastrophic error":                  "reset",
		"Call to ibv_create_qp failed":                                                   "memlock",
		"Call to ibv_create_qp failed with error No space left on device":                "no more queues|!memlock",
		"Call to ibv_reg_mr failed with error Bad address":                               "peermem|!memlock",
		"Call to ibv_reg_dmabuf_mr failed with error Invalid argument":                   "NCCL_DMABUF_ENABLE",
		"Call to ibv_modify_qp failed with error Invalid argument errno 22":              "one fabric|!GID",
		"Call to ibv_dealloc_pd failed with error Device or resource busy errno 16":      "a verbs call",
		"ncclSocketInit: Socket creation failed : Too many open files":                   "ulimit -n",
		"socketStartConnect: Connect to 10.1.0.2<5> failed : No route to host":           "NCCL_SOCKET_IFNAME|firewall",
		"Error: failed to extend /dev/shm/nccl-Ab to 9 bytes":                            "--shm-size",
		"unlink shared memory /dev/shm/nccl-Ab failed, error: No such file or directory": "RemoveIPC|!--shm-size",
		"Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 7000":            "same GPU",
		"Message truncated : received 8 bytes instead of 4":                              "disagree",
		"Cuda failure 2 'out of memory'":                                                 "GPU memory|!memlock",
		"Cuda failure 802 'system not yet initialized'":                                  "fabricmanager",
		"NET/IB : Remote IB device is incompatible with the local [0]mlx5_0:1/RoCE.":     "one kind",
		"Error: network OFI not found.":                                                  "NCCL_NET",
	} {
		expect(t, problems(t, job("IB", "a! "+text), 0), "fatal a:|"+want)
	}
	for status := 1; status <= 23; status++ {
		expect(t, problems(t, job("IB", fmt.Sprintf("c! NET/IB : Got completion with error %d, opcode 12", status)), 0), "fatal c:|!does not know")
	}
}

func TestSoundJobsHaveNoProblem(t *testing.T) {
	for _, lines := range [][]string{
		nil,
		{"a! NET/IB : mlx5_0:1 Got non-fatal async event: client reregistration(17)", "b! NET/IB : Got async event : port active"},
		{"a! Call to ibv_open_device failed", "a! NET/IB : Unable to open device mlx5_4", "b! NET/OFI aws-ofi-nccl initialization failed"},
		{"a: misc/socket.cc:47 -> 3", "a! [Service thread] Accept failed Resource temporarily unavailable", "a! [Proxy Service 0] Failed to execute operation Close from rank 0, retcode 3"},
		{"a! " + hungUp, "# Avg bus bandwidth    : 40.1"},
		{"a: Call to ibv_modify_qp failed with 110 Connection timed out, retrying 1/35 after 100 msec of sleep"},
		{"TORCH_NCCL_ASYNC_ERROR_HANDLING=1", "loading /opt/nccl/lib", "Last error:", "none"},
		{"a: NET/IB: Dev 0 Port 1 qpn 7 mtu 5 LID 3", "b: NET/IB: Dev 0 Port 1 qpn 9 mtu 5 LID 4", "a: NCCL_IB_GID_INDEX set by environment to 3.", "b: NCCL_IB_GID_INDEX set by environment to 5."},
	} {
		expect(t, problems(t, job("IB", lines...), 0))
	}
}

func TestNoCauseThatIsContradicted(t *testing.T) {
	const badAddress, invalid = "a! Call to ibv_reg_mr failed with error Bad address", "a! Call to ibv_modify_qp failed with 22 Invalid argument, on dev mlx5_0:1"
	for _, c := range []struct {
		log  string
		node Circumstances
		want string
	}{
		{job("IB", "a! "+retry), RoCE, "!GID"},
		{job("RoCE", "a! "+retry), InfiniBand, "before 2.21|PFC"},
		{job("RoCE", "a: NCCL_IB_GID_INDEX set by environment to 3.", "a! "+retry), 0, "on every host|!before 2.21"},
		{write("a! " + retry + " localGid fe80::1 remoteGidsfe80::2"), 0, "link-local"},
		{job("RoCE", "a: NCCL_IB_GID_INDEX set by environment to 3.", invalid), 0, "Unset NCCL_IB_GID_INDEX"},
		{job("RoCE", invalid), 0, "no usable GID|!Unset"},
		{job("RoCE", "a! Call to ibv_modify_qp failed with 110 Connection timed out"), 0, "ARP|!GID"},
		{job("IB", badAddress), GPURoute, "BAR1|!peermem"},
		{job("IB", badAddress), ConsumerGPU, "consumer|!peermem"},
		{job("IB", "a! Error while creating shared memory segment nccl-1 (size 9)"), LargeShm, "!too small"},
		{write("a: Bootstrap : Using docker0:172.17.0.1<0>", "a! Net : Connect to 172.17.0.1<5> failed : Connection refused"), 0, "bridge or loopback"},
	} {
		expect(t, problems(t, c.log, c.node), "fatal a:|"+c.want)
	}
}

func TestTheFirstCauseIsNamedInAnyOrder(t *testing.T) {
	effects := []string{"a! " + retry, "c! " + flushed, "c! " + hungUp, "[rank0]:[E] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)", "srun: error: c: task 2: Aborted"}
	random := rand.New(rand.NewPCG(16, 1))
	for cause, want := range map[string]string{
		"b! NET/IB : mlx5_0:1 Got async error event: port error":               "link went down",
		"b! Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory": "memlock",
		"[rank1]: torch.OutOfMemoryError: CUDA out of memory.":                 "not in the network",
	} {
		for range 10 {
			lines := append(slices.Clone(effects), cause)
			random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			expect(t, problems(t, job("IB", lines...), 0), "fatal b:|follow from it: 5|"+want)
		}
	}
	expect(t, problems(t, job("IB", effects...), 0), "fatal a:|status 12")
	expect(t, problems(t, job("IB", "a! Cuda failure 'x'", "a! Duplicate GPU", "b! Call to ibv_create_cq failed"), 0), "fatal a:|CUDA call", "fatal b:|memlock")
	stamped := "[2026-03-01 10:00:09] a:1:1 [0] x.cc:1 NCCL WARN " + hungUp + "\n[2026-03-01 10:00:02] c:1:1 [0] x.cc:1 NCCL WARN " + flushed
	expect(t, problems(t, stamped, 0), "fatal c:|flushed")
}

func TestWhatTheJobDidAfterAWarning(t *testing.T) {
	const completes = "a: comm 0x2 rank 0 nranks 3 cudaDev 0 - Init COMPLETE"
	expect(t, problems(t, job("IB", "a! Flux low"), 0), `suspect a:|"Flux low"`)
	expect(t, problems(t, job("IB", "a! Flux low", "a: "+trace, "b! "+hungUp), 0), `fatal a:|"Flux low"`)
	expect(t, problems(t, job("IB", "a! Flux low", completes), 0), `unexplained a:|"Flux low"`)
	expect(t, problems(t, job("IB", "a! Flux low", completes, "a! Flux gone", "a: "+trace), 0), `fatal a:|"Flux gone"`)
	expect(t, problems(t, job("IB", "a! Cuda failure 'x'", completes), 0), "survived a:")
	expect(t, problems(t, job("IB", "a! NET/IB : Got async event : port error"), 0), "suspect a:|went down")
	expect(t, problems(t, write("a! Call to ibv_get_device_list failed", "a: "+trace), 0), "fatal a:|could not open")
}

func TestACrashWithoutAWarning(t *testing.T) {
	expect(t, problems(t, job("IB", "[rank2]:[E] Watchdog caught collective operation timeout"), 0), "fatal c:|timed out")
	expect(t, problems(t, job("IB", "mpirun noticed that process rank 1 with PID 0 on node b exited on signal 9 (Killed)."), 0), "fatal b:|died")
	expect(t, problems(t, write("ncclSystemError: System call failed.", "Last error:", "Error while creating shared memory segment x"), 0), "fatal :|--shm-size")
}

func TestAJobThatHangsAtItsStart(t *testing.T) {
	const again = "b: socketPollConnect: connect to 10.1.0.1<5> returned No route to host, retrying (3/34) after sleep for 300 msec"
	expect(t, problems(t, write(again), 0), "fatal b:|over TCP")
	expect(t, problems(t, job("IB", again), 0))
	expect(t, problems(t, write("a: Bootstrap : Using eno1:10.1.0.1<0>", "b: Bootstrap : Using virbr0:192.168.122.1<0>"), 0), "suspect b:|NCCL_SOCKET_IFNAME")
	expect(t, problems(t, write("b: Bootstrap : Using lo:127.0.0.1<0>"), 0))
}

func TestHostsThatDisagree(t *testing.T) {
	mtus := []string{"a: NET/IB: Dev 0 Port 1 qpn 7 mtu 5 LID 3", "b: NET/IB: connect: NCCL Dev 0 IbDev 0 Port 1 qp_num 9 mtu 3 GID 3", "c: NET/IB: Dev 0 Port 1 qpn 7 mtu 5 LID 5"}
	expect(t, problems(t, job("IB", mtus...), 0), "suspect|MTU: 1024 on b; 4096 on a, c")
	expect(t, problems(t, job("IB", append(mtus, "a! NET/IB : Got completion with error 9, opcode 0", "c! "+hungUp)...), 0), "fatal|MTU|error 9")
	expect(t, problems(t, job("IB", append(mtus, "a! Cuda failure 'x'", "c! "+flushed)...), 0), "suspect|MTU", "fatal a:|CUDA")
	expect(t, problems(t, job("IB", append(mtus, "# Avg bus bandwidth : 9")...), 0), "survived|MTU")
	expect(t, problems(t, job("IB", "c: Using network Socket", "a! Message truncated : received 8 bytes instead of 4"), 0), "fatal|network: Socket on c; IB on a, b")
	expect(t, problems(t, job("IB", "a: NCCL version 2.27.3+cuda12.9", "b: NCCL version 2.21.5+cuda12.4"), 0), "suspect|2.21.5 on b")
	expect(t, problems(t, job("IB", "a: NCCL_PROTO set by environment to LL", "b: NCCL_PROTO set by environment to Simple"), 0), "suspect|NCCL_PROTO")
	expect(t, problems(t, job("IB", "a: NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB ; OOB eno1:10.1.0.1<0>"), 0), "survived|RDMA ports: 2 on a")
}

func TestSpan(t *testing.T) {
	done := func(rank, size int) string {
		return fmt.Sprintf("a: comm 0x1 rank %d nranks %d cudaDev 0 - Init COMPLETE", rank, size)
	}
	for text, want := range map[string]Span{
		write(done(0, 2), done(1, 2)):                              OneNode,
		write(done(1, 4)):                                          UnknownSpan,
		write(done(3, 64), done(0, 1)):                             SeveralNodes,
		write("a: comm 0x1 rank 1 nRanks 4 nNodes 1 localRanks 4"): OneNode,
		job("IB"): SeveralNodes,
	} {
		if log, _ := ReadLog(strings.NewReader(text)); log.Span() != want {
			t.Errorf("got %d, want %d for\n%s", log.Span(), want, text)
		}
	}
}
