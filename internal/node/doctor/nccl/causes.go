package nccl

import "regexp"

// A stage ranks how close a message is to the origin of a failure. A log's messages of
// the earliest stage are taken as the cause of the others.
type stage int

const (
	origin   stage = iota // something went wrong on this host
	event                 // the fabric changed under the job: an origin, if the job failed
	unknown               // not in the table
	remote                // this host or its peer, or the path between
	search                // NCCL looked for a network: harmless, if it then found one
	echo                  // another rank failed first
	exit                  // the framework or launcher says no more than that the job died
	harmless              // also seen in jobs that run well
)

// Circumstances are what the log and the node show beside a message.
type Circumstances uint

// A cause that needs a circumstance is not named without it.
const (
	RoCE Circumstances = 1 << iota
	InfiniBand
	GPURoute    // peermem or dma-buf is there
	ConsumerGPU // it has no GPUDirect RDMA
	LargeShm    // /dev/shm has room
	gpuDirect   // the job used it
	fixedGID
	linkLocalGID
	chosenInterface
	privateInterface // NCCL set up over a bridge or loopback
	repeated
)

// A cause is what a message means, in the given circumstances.
type cause struct {
	stage           stage
	when            Circumstances
	pattern         *regexp.Regexp
	meaning, remedy string
}

func row(s stage, when Circumstances, pattern, meaning, remedy string) *cause {
	return &cause{s, when, regexp.MustCompile(pattern), meaning, remedy}
}

// completion matches the statuses of enum ibv_wc_status, as NCCL's releases have printed them.
func completion(statuses string) string {
	return `Got completion .*(with error |status=|status=\w+\()(` + statuses + `)\b`
}

func verb(names, errno string) string { return `ibv_(` + names + `)\w*(\(\))? failed.*(` + errno + `)` }

const (
	asyncEvent  = `async (fatal |error )?event.*: `
	connectFail = `(?i)connect (to \S+ )?(failed|returned)|socket(Start|Poll)Connect|SocketPollConnect`

	raiseMemlock = "Give the ranks unlimited memlock. They inherit it from slurmd, sshd or the container (`--ulimit memlock=-1`), not from this shell: run `ulimit -l` under the launcher."
	checkCable   = "Run doctor on that host for the port's counters. Reseat or replace the cable, and read the switch port's log."
	checkACS     = "Run doctor as root on both hosts, and read its pcie findings on ACS and the IOMMU. If NCCL_NET_GDR_LEVEL=LOC cures it, the fault is in GPUDirect."
	checkRoCE    = "Ping between the adapters' own addresses, on each rail, and try `ib_write_bw`. Check routes, MTU and PFC; with rails that do not meet, set NCCL_CROSS_NIC=0."
	checkFabric  = "Run doctor on both hosts, and `ib_write_bw` between them. Keep ports of other fabrics out with NCCL_IB_HCA. On a large or busy fabric, raise NCCL_IB_TIMEOUT."
	chooseGID    = "Unset NCCL_IB_GID_INDEX: NCCL 2.21 and later find the index. For older ones, set it to the RoCE v2 entry with the port's address, which doctor names on that host."
	chooseIfname = "Set NCCL_SOCKET_IFNAME to an interface over which all hosts reach each other."
	readKernel   = "Read `dmesg` on that host."
	readPeer     = "Read the output of the rank that stopped first, and `dmesg` on its host."
	sameCalls    = "Give all ranks the same NCCL, the same NCCL_* settings, and the same collective calls with the same sizes."

	unreachable = "the peer's adapter did not answer, and the retries timed out (completion status 12)"
)

var unknownWarning = cause{stage: unknown, meaning: "NCCL gave a warning that doctor does not know", remedy: "Look it up in NCCL's troubleshooting guide and source."}

// causes holds NCCL's warnings, from 2.4 to 2.30. The first row that fits is taken.
var causes = []*cause{
	row(harmless, 0, asyncEvent+`(port active|client reregistration|SM change|communication established|send queue drained|path migrated|last WQE reached|SRQ limit)`, "", ""),
	row(harmless, 0, `wrong magic|is being ignored|Limiting value|cap it to|set (it|both) to|greater than the maximum allowed|ignoring (address|mask)|Ignoring SHM|disabling CollNet|Cannot initialize CollNet|FLID configured as zero|different number of devices|Could not find real path|Unable to create thread context|Could not find ncclGetVersion`, "", ""),
	// Proxy threads say these whenever a communicator is aborted, as PyTorch does on its way out.
	row(harmless, 0, `Accept failed:? Resource temporarily|Could not receive type from localRank|operation (Close|Stop) from|commReclaim|commDestroySync|Comm \S+ is in abort state`, "", ""),

	row(event, repeated, asyncEvent+`port error`, "a port went down again and again: its link flaps", checkCable),
	row(event, 0, asyncEvent+`port error`, "a port's link went down", checkCable),
	row(event, RoCE, `GID table change`, "a RoCE port's GID table changed, as when its address goes or is renewed", "Give the interface a fixed address, and keep DHCP, NetworkManager and pods' virtual interfaces from changing it during jobs."),
	row(harmless, 0, `GID table change`, "", ""),
	row(event, 0, asyncEvent+`(LID|P_Key) change`, "the subnet manager changed a port's LID or partitions under the job", "Read the manager's log; see that only one is master, and that it keeps its LIDs over a restart."),
	row(origin, 0, asyncEvent+`local catastrophic error`, "the adapter had a fatal error, or was reset", "Read mlx5's lines in `dmesg` on that host, and check the card's firmware, cooling and slot."),
	row(remote, 0, asyncEvent+`(local access violation|invalid request)`, "the adapter refused a peer's request, as when the hosts' MTUs differ or a buffer was freed in use", "Compare the ports' MTU on both hosts, and see whether a rank ended early."),
	row(remote, 0, asyncEvent+`(local work queue catastrophic|CQ error|SRQ catastrophic|WQ fatal|path migration)`, "a queue of the adapter broke", checkACS),

	row(origin, gpuDirect, completion(`4|6|8`), "the adapter could not reach a registered buffer (a local protection error); with GPUDirect, ACS or the IOMMU is the usual cause", checkACS),
	row(origin, 0, completion(`4|6|8`), "the adapter could not reach a registered buffer (a local protection error)", "Look for IOMMU faults in `dmesg` on that host, check ACS, and see that no buffer is freed while in use."),
	row(remote, 0, completion(`1|9`), "a message did not have the length that its receiver expected, as when the hosts' MTUs differ", "Give the ports of all hosts one MTU. "+sameCalls),
	row(remote, 0, completion(`10`), "the peer refused access to its memory (a remote access error): it had freed the buffer, or cannot reach its GPU", "See whether the peer's rank ended early. "+checkACS),
	row(remote, 0, completion(`11`), "the peer's adapter could not carry out a request (a remote operation error), as when ACS or the IOMMU keeps it from its GPU", checkACS),
	row(remote, RoCE|linkLocalGID, completion(`12`), unreachable+". The job used a link-local GID, which no router passes", "Give each RoCE interface an IP address. "+chooseGID),
	row(remote, RoCE|fixedGID, completion(`12`), unreachable, checkRoCE+" See that NCCL_IB_GID_INDEX names a RoCE v2 address on every host."),
	row(remote, RoCE, completion(`12`), unreachable, checkRoCE+" NCCL before 2.21 also needs NCCL_IB_GID_INDEX set to the RoCE v2 entry."),
	row(remote, 0, completion(`12`), unreachable, checkFabric),
	row(remote, 0, completion(`13`), "the peer had no receive buffer ready, and the retries ran out (RNR): its rank is stuck or gone", readPeer),
	row(remote, 0, completion(`7|15|16|20`), "the peer's adapter sent a bad response, aborted, or sent none", "Compare the hosts' firmware. "+checkFabric),
	row(origin, 0, completion(`2|3|14|17|18|19|21|22|23`), "the adapter rejected a request or failed by itself", "Read mlx5's lines in `dmesg` on that host, and check that its firmware fits its driver."),
	row(echo, 0, completion(`5`), "requests were flushed from a connection that had already broken", readPeer),

	row(search, 0, `Failed to open libibverbs|dlvsym failed|`+verb(`open_device|get_device_list|fork_init|query_device`, ``)+`|NET/IB : (Unable to (open|query)|No device found)`,
		"NCCL could not open an RDMA device", "Run doctor where the job runs. A container needs `--device /dev/infiniband` and ibverbs-providers."),
	row(origin, 0, `Too many open files`, "a rank ran out of file descriptors", "Raise `ulimit -n` for the ranks: LimitNOFILE for slurmd, `--ulimit nofile=131072` for a container."),
	row(origin, 0, verb(`reg_|create_|alloc_`, `Cannot allocate memory`)+`|ibv_(reg_mr|create_cq|create_qp) failed$`, "the adapter could not pin memory, most often because the ranks' memlock limit is low", raiseMemlock),
	row(origin, ConsumerGPU, verb(`reg_`, ``), "a buffer could not be registered, and a consumer GPU has no GPUDirect RDMA", "Set NCCL_NET_GDR_LEVEL=LOC."),
	row(origin, 0, verb(`reg_dmabuf`, ``), "the adapter or the GPU's driver refused a dma-buf", "Look for NVRM lines in `dmesg` on that host. NCCL_DMABUF_ENABLE=0 makes NCCL use peermem, or else host memory."),
	row(origin, GPURoute, verb(`reg_`, ``), "a buffer could not be registered, although a route to GPU memory is there", "Read `dmesg` on that host, and see in `nvidia-smi -q` whether BAR1 is full. If NCCL_NET_GDR_LEVEL=LOC cures it, the fault is in GPUDirect."),
	row(origin, 0, verb(`reg_`, ``), "a buffer could not be registered, as when GPU memory is offered without a working nvidia-peermem", "Read doctor's peermem finding on that host. NCCL_NET_GDR_LEVEL=LOC goes without GPUDirect."),
	row(origin, 0, verb(`create_`, `No space left|Resource temporarily`), "the adapter has no more queues to give", "Lower NCCL_IB_QPS_PER_CONNECTION, or raise the limit of the virtual function or the rdma cgroup."),
	row(origin, 0, verb(`create_`, `Invalid argument|not supported`), "a device cannot make the queues that NCCL needs", "Name only the fabric's adapters in NCCL_IB_HCA. EFA needs the aws-ofi-nccl plugin."),
	row(remote, InfiniBand, verb(`modify_qp`, `timed out|unreachable|No route`), "no path to the peer's adapter was found", checkFabric),
	row(remote, 0, verb(`modify_qp`, `timed out|unreachable|No route`), "the peer's RoCE address could not be reached: there is no route, or ARP got no answer", checkRoCE),
	row(origin, InfiniBand, verb(`modify_qp`, ``), "a connection could not be set up", "See that all hosts give NCCL ports of one fabric (NCCL_IB_HCA) and partition (NCCL_IB_PKEY)."),
	row(origin, fixedGID, verb(`modify_qp|query_gid`, `Invalid argument|No such device|No data|Cannot assign`), "a connection could not be set up, most likely because NCCL_IB_GID_INDEX names a GID that is empty or does not fit the peer's", chooseGID),
	row(origin, 0, verb(`modify_qp|query_gid`, `Invalid argument|No such device|No data|Cannot assign`)+`|ncclIbRoceGetVersionNum`,
		"a connection could not be set up, most likely because a RoCE port has no usable GID where the job runs, or the peer's port is of another kind",
		"Run doctor where the job runs: it names the ports that have an address. List those in NCCL_IB_HCA, and before NCCL 2.21 set NCCL_IB_GID_INDEX."),
	row(origin, 0, verb(``, `Permission denied|not permitted`), "a verbs call was not permitted", "Check the rights on /dev/infiniband and the container's device rules. "+raiseMemlock),
	row(origin, 0, verb(``, `Input/output error|No such device|Protocol error`), "the adapter stopped answering its driver", readKernel),
	row(origin, 0, verb(``, ``)+`|ibv_poll_cq`, "a verbs call failed", readKernel),
	row(origin, 0, `incompatible (devices|with the local)|different link_layer`, "InfiniBand and RoCE ports were paired", "List ports of one kind in NCCL_IB_HCA, on every host."),
	row(origin, 0, `mixed local (Coll)?Net device counts`, "the hosts give NCCL different numbers of ports", "Find the host with a port down or missing: `mofedeb doctor --compare`."),

	row(origin, 0, `NET/OFI.*Unable to register memory`, "libfabric could not register a buffer", "Check memlock, and that libfabric, the plugin and the GPU's driver fit this NCCL. NCCL_CUMEM_ENABLE=0 helps with older ones."),
	row(remote, 0, `NET/OFI.*completed with error`, "a transfer through libfabric failed", "Check that the hosts reach each other over the fabric, and that no rank ended early."),
	row(search, 0, `NET/OFI.*([Ii]nitiali[sz]|provider|[Uu]nable to find|Couldn't find|Failed to find)|NET/Plugin`, "a network plugin did not start", "Install a plugin that fits this NCCL and the host's libfabric, or unset NCCL_NET_PLUGIN."),
	row(origin, 0, `network \S+ not found|Failed to initialize any NET plugin|Network returned 0 device`, "the network that NCCL was told to use did not start", "Unset NCCL_NET, or run doctor where the job runs to see what that network lacks."),

	row(origin, chosenInterface, `(?i)no (socket |IP |usable listening )?interface found`, "NCCL_SOCKET_IFNAME names no interface that is up and has an address", chooseIfname),
	row(origin, 0, `(?i)no (socket |IP |usable listening )?interface found`, "NCCL found no network interface that is up and has an address, or none under NCCL_SOCKET_IFNAME", chooseIfname),
	row(origin, 0, `verify NCCL_OOB_NET_IFNAME|Invalid NCCL_COMM_ID|getting address info`, "a setting names a device or address that NCCL cannot find", "Correct NCCL_OOB_NET_IFNAME or NCCL_COMM_ID."),
	row(origin, 0, `Address already in use|Cannot assign requested address`, "a rank could not get a TCP port or address", "End what is left of earlier jobs, and widen net.ipv4.ip_local_port_range. "+chooseIfname),
	row(remote, privateInterface, connectFail, "the ranks could not connect over TCP, and NCCL had chosen a bridge or loopback interface that other hosts cannot reach", chooseIfname),
	row(echo, 0, `(`+connectFail+`).*(refused|reset|abort)`, "a TCP connection was refused: the other rank had ended, or a firewall rejects NCCL's ports", readPeer+" If it was alive: "+chooseIfname),
	row(remote, 0, connectFail, "the ranks could not reach each other over TCP", chooseIfname+" A firewall must pass every port in net.ipv4.ip_local_port_range."),

	row(origin, 0, `shared memory.*No such file`, "a shared-memory file was gone: systemd removed it, or the ranks do not share /dev/shm", "Set RemoveIPC=no in /etc/systemd/logind.conf. Containers on one host need `--ipc host`, or distinct host names."),
	row(origin, 0, `(shared memory|/dev/shm).*(Permission denied|Read-only)`, "the ranks may not write to /dev/shm", "Mount a tmpfs there with mode 1777."),
	row(origin, LargeShm, `shared memory|/dev/shm|posix_fallocate|shm_open`, "NCCL could not get shared memory; this node's /dev/shm is large, so the job's was another, or full", "Run `df /dev/shm` inside the job. A container needs `--shm-size 1g` or `--ipc host`."),
	row(origin, 0, `shared memory|/dev/shm|posix_fallocate|shm_open`, "NCCL could not get shared memory, most often because /dev/shm is too small", "Start the container with `--shm-size 1g` or `--ipc host`; in Kubernetes, mount a Memory emptyDir there."),

	row(origin, 0, `Duplicate GPU|using the same GPU`, "two ranks use the same GPU", "Have each rank select its own device, and start no more ranks than there are GPUs."),
	row(origin, 0, `Mismatched NCCL version`, "the ranks run different versions of NCCL", "Install one version on all hosts."),
	row(origin, 0, `mismatch in (rank count|info)|already checked in`, "the ranks disagree on the job's size or on their numbers", "Check the launcher's world size and ranks, and end what is left of earlier jobs."),
	row(remote, 0, `(?i)message truncated|collective mismatch|Mismatched collective|wrong type|incorrect receive info`, "the ranks disagree on what to send", sameCalls),
	row(origin, 0, `NVLS|NVLink SHARP|system not yet initialized`, "NVLink's fabric is not set up", "Run nvidia-fabricmanager in the version of the GPU's driver. NCCL_NVLS_ENABLE=0 goes without its multicast."),
	row(origin, 0, `Cuda failure.*out of memory|Failed to CUDA`, "CUDA ran out of memory", "Leave NCCL some GPU memory, and see in `nvidia-smi` what else holds it."),
	row(origin, 0, `driver version is insufficient|CUDA Driver version found|Driver/library version mismatch|Failed to find CUDA library|libnvidia-ml|named symbol not found|no kernel image`, "the GPU or its driver does not fit this build of NCCL", "Use an NCCL built for this GPU and a CUDA that the driver supports. After a driver upgrade, reboot."),
	row(origin, 0, `failed to peer with device|CUDA IPC|cudaIpc|peer access`, "two GPUs of one host could not share memory", "Check `nvidia-smi topo -p2p r` and ACS. NCCL_P2P_DISABLE=1 goes without."),
	row(origin, 0, `Cuda failure`, "a CUDA call failed: the fault is in the GPU, its driver or the program, not the network", "Look for Xid lines in `dmesg` on that host."),

	row(echo, 0, `closed by remote peer|Connection reset by peer|Broken pipe|Call to (recv|send)|socket progress error|Socket recv failed`, "a peer closed its connection: a rank ended or failed first", readPeer),
	row(exit, 0, `^-> \d|encountered a fatal error|Got CQE with error|Failed to execute operation|Error encountered progressing|Proxy Call to rank|Accept failed|ncclProxy\w+ call|Attempt to use communicator`, "NCCL gave up after an error that the log does not show", readPeer),
}
