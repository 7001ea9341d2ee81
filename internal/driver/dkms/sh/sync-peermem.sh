# A failure is for mofed-peermem to report, from its own trigger.
sync_peermem() { # KERNEL
	[ ! -x /usr/sbin/mofed-peermem ] || /usr/sbin/mofed-peermem sync "$1" || true
}
