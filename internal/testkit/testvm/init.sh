#!/bin/sh
# Process 1 of a test machine. The kernel logs to the first serial port, and the script to the second.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
sh -e /script >/tmp/output 2>&1 </dev/null
echo "exit status $?" >>/tmp/output
cat /tmp/output >/dev/ttyS1
echo b >/proc/sysrq-trigger
