#!/bin/sh
# Process 1 until systemd takes over. All that it adds to the system lies in /run.
set -e
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tmpfs -o mode=755 run /run
modprobe -a virtio_pci virtio_console virtio_blk ext4
until [ -b /dev/vda ]; do sleep 0.1; done
mount -t ext4 /dev/vda /root

# On a node, unlike in a root, packages may start services.
rm -f /root/usr/sbin/policy-rc.d
mkdir -p /run/vm /run/systemd/system/multi-user.target.wants
cp /report /script /run/vm/
ln -s ../vm-script.service /run/systemd/system/multi-user.target.wants/
cat >/run/systemd/system/vm-script.service <<'UNIT'
[Service]
Environment=HOME=/root
ExecStart=/bin/sh -c 'systemctl is-system-running --wait; exec sh /run/vm/report'
UNIT
exec switch_root /root /sbin/init
