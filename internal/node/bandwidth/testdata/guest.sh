#!/bin/sh
# One of three guests, with ssh on eth0 and soft-RoCE on eth1. The first runs the tests, as a user.
# The second has Debian 13's perftest. The link of the third is up, but sends nothing.
set -eu
echo "node$GUEST" >/proc/sys/kernel/hostname
modprobe -a virtio_net crc32_generic rdma_rxe sch_netem
ip link set lo up
ip address add "198.51.100.$GUEST/24" dev eth0
ip address add "192.0.2.$GUEST/24" dev eth1
ip link set eth0 up
ip link set eth1 mtu 4200 up
rdma link add rxe0 type rxe netdev eth1
chmod 666 /dev/infiniband/uverbs0 /dev/null /dev/urandom /dev/random
mkdir /dev/shm
chmod 1777 /tmp /dev/shm
# shellcheck disable=SC3045 # dash has it
ulimit -l unlimited
chmod 600 /etc/ssh/ssh_host_ed25519_key

case $GUEST in
2)
	mkdir -p /trixie/sys /trixie/dev /trixie/proc
	tar -C /trixie -xf /trixie.tar
	cp /etc/hosts /trixie/etc
	for dir in sys dev proc; do mount --bind "/$dir" "/trixie/$dir"; done
	chmod u+s /usr/sbin/chroot
	for program in ib_write_bw ib_write_lat; do
		printf '#!/bin/sh\nexec /usr/sbin/chroot /trixie %s "$@"\n' "$program" >"/usr/local/bin/$program"
		chmod 755 "/usr/local/bin/$program"
	done
	;;
3) tc qdisc add dev eth1 root netem loss 100% ;;
esac

mkfifo -m 666 /run/done
mkdir -p /run/sshd
/usr/sbin/sshd -f /dev/null -o HostKey=/etc/ssh/ssh_host_ed25519_key -o AuthorizedKeysFile=/key.pub -o StrictModes=no -o LoginGraceTime=0
if [ "$GUEST" != 1 ]; then
	cat /run/done
	while grep -qs '[s]shd: ada' /proc/[0-9]*/cmdline; do sleep 1; done # or the first guest's ssh would wait for ever
	exit
fi

install -m 600 -o ada /key /tmp/key
ada="setpriv --reuid ada --regid ada --clear-groups"
for host in node1 node2 node3; do
	until $ada ssh "$host" true 2>/dev/null; do sleep 1; done
done

# The job names no PML and no library. UCX itself ignores soft-RoCE unless it is named.
sent() { sleep 1 && cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }
before=$(sent)
(
	# shellcheck source=/dev/null
	. /opt/mofed/env-libs.sh
	HOME=/tmp $ada /usr/bin/mpirun -H node1,node2 -x LD_DEBUG=files -x LD_DEBUG_OUTPUT=/tmp/loader \
		-x UCX_TLS=rc_verbs,ud_verbs,self -x UCX_NET_DEVICES=rxe0:1 -x UCX_IB_GID_INDEX=1 -x UCX_UD_VERBS_ETH_DGID_CHECK=n \
		NPopenmpi -p 0 -l 1024 -u 1024 -n 40 -o /dev/null
) || echo "the job failed"
echo "packets of the job: $(($(sent) - before))"
$ada ssh node2 'cat /tmp/loader.*' | sed -nE 's/.*calling init: (.*lib(ucp|ibverbs).so.*)/node2 loaded \1/p'

# A busy machine can starve one run, so a test has three tries.
try() {
	name=$1 wanted=$2
	shift 2
	for _ in 1 2 3; do
		$ada "$@" --json >/tmp/report 2>/dev/null || true
		if [ "$(grep -c '"status": "fail"' /tmp/report)" = "$wanted" ]; then break; fi
	done
	echo "report $name"
	cat /tmp/report
}
try fabric 1 mofedeb bandwidth 'node[1-3]'
try alone 0 ssh node2 mofedeb bandwidth

perftest='grep -qs "^ib_write" /proc/[0-9]*/comm'
$ada mofedeb bandwidth node1 node2 &
until eval "$perftest"; do sleep 0.2; done
kill -INT $!
wait $! || echo "status $?"
for host in node1 node2; do
	$ada ssh "$host" "$perftest" || echo "$host is clean"
done

for host in node2 node3; do
	$ada ssh "$host" ': >/run/done' || true
done
