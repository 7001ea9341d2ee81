#!/bin/sh
# Process 1 of new mount, PID, UTS and IPC namespaces, started in a root's directory.
# Usage: enter.sh OVERLAY-OPTIONS online|offline|sealed [ro|rw HOST-PATH PATH]... -- CHROOT-OPTION COMMAND...
set -eu
overlay=$1 reach=$2
shift 2

if [ -n "$overlay" ]; then
	# A volatile mount leaves a mark that refuses the next one.
	rm -rf work/work
	mount -n -t overlay -o "$overlay" overlay tree
else
	mount -n --bind tree tree
fi

if [ "$reach" = sealed ]; then
	# Root needs no capability to write to the host's /proc/irq or /proc/sysrq-trigger.
	mount -n -t proc -o ro proc tree/proc
	mount -n -t tmpfs -o ro,mode=755 sys tree/sys
	capabilities=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setfcap,+sys_chroot
else
	mount -n -t proc proc tree/proc
	mount -n --bind -o ro tree/proc/sys tree/proc/sys
	# A user namespace may mount sysfs only if it has its own network.
	mount -n -t sysfs -o ro sysfs tree/sys 2>/dev/null || mount -n --rbind /sys tree/sys
	capabilities=-sys_module,-sys_time,-sys_boot,-sys_rawio
fi

mount -n -t tmpfs -o mode=755 dev tree/dev
for device in null zero full random urandom tty; do
	: >"tree/dev/$device"
	mount -n --bind "/dev/$device" "tree/dev/$device"
done
mkdir -m 1777 tree/dev/shm tree/dev/pts
mount -n -t devpts -o newinstance,ptmxmode=666 devpts tree/dev/pts
ln -s pts/ptmx /proc/self/fd tree/dev/
ln -s fd/0 tree/dev/stdin
ln -s fd/1 tree/dev/stdout
ln -s fd/2 tree/dev/stderr

while [ "$1" != -- ]; do
	# Symbolic links on the way must be followed inside the root, not on the host.
	if [ -d "$2" ]; then
		chroot tree mkdir -p "$3"
	elif [ ! -e "tree$3" ]; then
		chroot tree install -D /dev/null "$3"
	fi
	mount -n --bind -o "$1" "$2" "tree$(chroot tree realpath "$3")"
	shift 3
done
user=$2
shift 2

if [ "$reach" != online ]; then
	# Bring the loopback interface up (SIOCSIFFLAGS); ip(8) may be absent.
	perl -e 'socket(S, 2, 2, 0) && ioctl(S, 0x8914, $r = pack("Z16 s x22", "lo", 1)) or die "lo: $!\n"'
fi

umask 022
# Not exec: process 1 has to reap orphans, and ignores signals.
setpriv --bounding-set "$capabilities" chroot "$user" tree "$@" || exit
