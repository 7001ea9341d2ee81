#!/bin/sh
# Compiles an installed DKMS package into /mofedeb/result, or brings the root to the same state from there.
# Usage: build.sh compile KERNEL DKMS-PACKAGE NEW-PACKAGE
#        build.sh restore KERNEL DKMS-PACKAGE
# The result holds tree/, laid out as NEW-PACKAGE; state.tar, for restore; and hash, the kernel's digest for signatures.
# Standard output follows the build. Standard error explains a failure.
set -eu
action=$1 kernel=$2 source=$3 package=${4:-}
result=/mofedeb/result
headers=usr/src/ofa_kernel/$(uname -m)/$kernel

fail() { echo "error: $*" >&2 && exit 1; }
files() { dpkg-query --listfiles "$source" | grep "$@"; }

# Prints NAME/VERSION, if DKMS knows the source tree.
module_in() { # DIRECTORY
	for link in /var/lib/dkms/*/*/source; do
		[ "$(readlink "$link")" != "$1" ] || dirname "${link#/var/lib/dkms/}"
	done
}

build() { # MODULE
	log=/var/lib/dkms/$1/build/make.log
	dkms build "$1" -k "$kernel" >/tmp/dkms.log 2>&1 &
	job=$!
	tail --quiet --pid=$job --lines=+1 --sleep-interval=0.2 -F /tmp/dkms.log "$log" 2>/dev/null || true
	wait $job && return
	[ ! -e "$log" ] || cat "$log" >&2
	cat /tmp/dkms.log >&2
	exit 1
}

collect() {
	# /lib or /usr/lib, as the kernel's own packages have it.
	lib=lib
	if dpkg-query --search "/usr/lib/modules/$kernel/build" >/dev/null 2>&1; then lib=usr/lib; fi
	for module in $modules; do
		install -Dm644 -t "$lib/modules/$kernel/updates/mofed" "/var/lib/dkms/$module/$kernel"/*/module/*.ko*
	done
	# A signature goes on the uncompressed module.
	find . -name '*.xz' -exec xz -d {} + -o -name '*.zst' -exec zstd -qd --rm {} + -o -name '*.gz' -exec gzip -d {} +
	for list in $(files '/modules-load\.d/.*\.conf$'); do
		install -Dm644 "$list" "usr/lib/modules-load.d/$package-${list##*/}"
	done
	[ ! -e "/usr/share/doc/$source/copyright" ] ||
		install -Dm644 "/usr/share/doc/$source/copyright" "usr/share/doc/$package/copyright.$source"
}

collect_driver() {
	mkdir -p "$headers"
	if [ -e "/$headers" ]; then
		[ -s "/$headers/Module.symvers" ] || fail "the build left no Module.symvers in /$headers"
		cp -R "/$headers/." "$headers"
		find "$headers" \( -name '*.o' -o -name '*.ko' -o -name '.*.cmd' -o -name '*.log' \) -delete
	else
		# A driver that offers no headers. The GPU driver's build fails on a directory without this file.
		touch "$headers/Module.symvers"
	fi
	sed -n 's/^CONFIG_MODULE_SIG_HASH="\(.*\)"$/\1/p' "/lib/modules/$kernel/build/.config" >$result/hash
	(cd / && tar -cf $result/state.tar var/lib/dkms/*/*/"$kernel" usr/src/ofa_kernel*)
}

modules=''
for conf in $(files -x '/usr/src/[^/]*/dkms.conf'); do
	[ -n "$(module_in "${conf%/*}")" ] || dkms add "${conf%/*}" >&2
	modules="$modules $(module_in "${conf%/*}")"
done
[ -n "$modules" ] || fail "$source has no /usr/src/*/dkms.conf"

if [ "$action" = restore ]; then
	tar -C / -xf $result/state.tar
	[ ! -e "/$headers" ] || update-alternatives --quiet --install /usr/src/ofa_kernel/default ofa_kernel_headers "/$headers" 17
fi
if ! files -q '/mofed-make$'; then
	# Someone else's package. BeeGFS and DRBD have to be told where the driver is, and Lustre asks uname for its kernel.
	export OFED_KERNEL_DIR="/$headers" OFED_INCLUDE_PATH="/$headers/include" mofed_target="$kernel" PATH="/usr/lib/mofed-kernel-common/bin:$PATH"
fi
for module in $modules; do
	[ "$action" = restore ] || build "$module"
	dkms install --force --no-depmod "$module" -k "$kernel" >&2
done
if [ "$action" = compile ]; then
	# Such a build may well succeed against the kernel's own RDMA core. Releases from mofedeb 1.0 lack this program.
	if [ -n "${mofed_target:-}" ] && command -v mofed-dkms >/dev/null; then mofed-dkms sync "$kernel" >&2; fi
	mkdir $result/tree
	cd $result/tree
	collect
	if files -q '/mofed-hook$'; then collect_driver; fi
fi
