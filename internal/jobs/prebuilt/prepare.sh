#!/bin/sh
# The steps that make a root ready for build.sh. Usage: prepare.sh STEP ARGUMENT...
set -eu
step=$1
shift
case $step in
backports) # SUITE: without this, apt takes a backport that is named, but not the backports that it needs.
	printf '%s\n' 'Package: *' "Pin: release n=$1-backports" 'Pin-Priority: 500' >/etc/apt/preferences.d/backports
	;;
without-image) # KERNEL VERSION: newer headers depend on the kernel, which is slow to install and of no use here.
	mkdir -p /tmp/no-image/DEBIAN
	printf '%s\n' 'Package: no-image' 'Version: 1' 'Architecture: all' 'Maintainer: mofedeb' 'Description: no kernel' \
		"Provides: linux-image-$1 (= $2)" >/tmp/no-image/DEBIAN/control
	dpkg-deb --build /tmp/no-image
	dpkg --install /tmp/no-image.deb
	;;
own-headers) # KERNEL
	apt-get -qq update
	apt-get -qy install /mofedeb/headers/*.deb dkms
	[ -d "/lib/modules/$1/build/include" ] || { echo "they are for $(ls /lib/modules), not $1" && exit 1; }
	;;
download) # PACKAGE...: with copy:, the release's packages are checked and cached now, like those from the mirror.
	echo 'deb [trusted=yes] copy:/mofedeb/apt ./' >/etc/apt/sources.list.d/mofedeb.list
	apt-get -qq update
	apt-get -qy --allow-downgrades --download-only install "$@"
	;;
install) # PACKAGE...
	touch /etc/dkms/no-autoinstall
	# DKMS would sign with a key that ends with this root.
	mkdir -p /etc/dkms/framework.conf.d
	echo 'sign_file=/nonexistent' >/etc/dkms/framework.conf.d/mofedeb.conf
	apt-get -qy --allow-downgrades install "$@"
	;;
esac
