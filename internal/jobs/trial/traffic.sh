#!/bin/sh
# Runs in a booted root that has the soft-RoCE device rxe0. Each argument is a function of this file with its arguments.
# For each it prints a line with the exit status and the packets that the port sent meanwhile, then its output.
# shellcheck disable=SC2317,SC2329 # the functions are called by eval

limited() { timeout -k 5 400 "$@"; }

# pair runs a server, and its client once the server listens. Both programs take TCP port 18515 to meet.
pair() {
	timeout -k 5 400 "$@" &
	until grep -qs ':4853 [0:]* 0A' /proc/net/tcp /proc/net/tcp6; do
		kill -0 $! 2>/dev/null || break
		sleep 1
	done
	limited "$@" 127.0.0.1 && wait $! && return
	kill $! 2>/dev/null
	wait
	return 1
}

# GID 1 is the IPv4 address. An old provider of soft-RoCE lacks the newer way to post.
perftest() {
	set -- "$1" -d rxe0 -x 1 -F -s 1024 -n 100
	pair "$@" || pair "$@" --use_old_post_send
}

pingpong() { pair "$1" -d rxe0 -g 1 -s 1024 -n 100; }

# UCX is left no transport but RDMA. It ignores soft-RoCE unless it is named.
mpi() {
	UCX_TLS=rc_verbs,ud_verbs,self UCX_NET_DEVICES=rxe0:1 UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n \
		limited /usr/bin/mpirun --allow-run-as-root --oversubscribe -n 2 "$@" /usr/bin/NPopenmpi -p 0 -l 1024 -u 1024 -n 20 -o /dev/null
}

plain_mpi() { mpi --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any; }

# shellcheck source=/dev/null
opted_in_mpi() { . "$1" && mpi; }

sent() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }

for run; do
	before=$(sent) status=0
	(set +e && eval "$run") >/run/traffic 2>&1 || status=$?
	sleep 1 # the kernel caches its counters
	echo "run: $status $(($(sent) - before))"
	sed 's/^/ /' /run/traffic
	echo
done
