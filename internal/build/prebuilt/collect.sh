#!/bin/sh
# Copies what DKMS built for a kernel to /mofedeb/out, laid out as a package.
# Usage: collect.sh KERNEL NEW-PACKAGE DKMS-PACKAGE...
set -eu
kernel=$1 package=$2
shift 2
cd /mofedeb/out

# /lib or /usr/lib, as the kernel's own packages have it.
lib=/lib
if dpkg-query --search "/usr/lib/modules/$kernel/build" >/dev/null 2>&1; then lib=/usr/lib; fi
modules=.$lib/modules/$kernel/updates/mofed
mkdir -p "$modules"

for source; do
	for conf in $(dpkg-query --listfiles "$source" | grep -x '/usr/src/[^/]*/dkms.conf'); do
		found=''
		for tree in /var/lib/dkms/*/*/source; do
			[ "$(readlink "$tree")/dkms.conf" = "$conf" ] || continue
			for module in "${tree%/source}/$kernel"/*/module/*.ko*; do
				[ ! -e "$module" ] || { cp "$module" "$modules" && found=yes; }
			done
		done
		[ -n "$found" ] || { echo "$source built no module for $kernel" >&2 && exit 1; }
	done
	for list in $(dpkg-query --listfiles "$source" | grep '/modules-load\.d/.*\.conf$'); do
		mkdir -p usr/lib/modules-load.d
		cat "$list" >>"usr/lib/modules-load.d/$package.conf"
	done
	[ ! -e "/usr/share/doc/$source/copyright" ] ||
		install -Dm644 "/usr/share/doc/$source/copyright" "usr/share/doc/$package/copyright.$source"
done
# A signature goes on the uncompressed module.
find "$modules" -name '*.xz' -exec xz -d {} + -o -name '*.zst' -exec zstd -qd --rm {} + -o -name '*.gz' -exec gzip -d {} +

headers=usr/src/ofa_kernel/$(uname -m)/$kernel
[ -s "/$headers/Module.symvers" ] || { echo "the build left no /$headers/Module.symvers" >&2 && exit 1; }
mkdir -p "$headers"
cp -R "/$headers/." "$headers"
find "$headers" \( -name '*.o' -o -name '*.ko' -o -name '.*.cmd' -o -name '*.log' \) -delete
