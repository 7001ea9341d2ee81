#!/bin/sh
# Writes an initramfs to stdout. It runs inside a test root.
# Usage: pack.sh RELEASE "IN-TREE MODULES" "PATHS AND PROGRAMS"
# /vm/kernel holds Debian's kernel, and /vm/files what the test adds.
set -eu
release=$1
image=$(mktemp -d)
cd "$image"
mkdir -p usr/bin usr/sbin usr/lib/modules/"$release" usr/lib64 dev proc sys tmp run etc root
ln -s usr/bin usr/sbin usr/lib usr/lib64 .

add() {
	for path; do
		case $path in
		/*) ;;
		*) path=$(which "$path" || { echo "the test root has no $path" >&2 && exit 1; }) ;;
		esac
		mkdir -p ".${path%/*}"
		cp -RLT "$path" ".$path"
		if [ -d "$path" ] || [ ! -x "$path" ]; then continue; fi
		for library in $(ldd "$path" 2>/dev/null | grep -o '/[^ ]*'); do
			[ -e ".$library" ] || install -D "$library" ".$library"
		done
	done
}

# Real kmod and dash: busybox's modprobe knows no install rules.
add sh kmod mount cat cp mv rm ln ls mkdir chmod echo true sleep uname id env basename readlink head tail sort \
	grep sed awk find dmesg ip rdma
# shellcheck disable=SC2086 # a list
add $3
for tool in modprobe modinfo insmod rmmod lsmod depmod; do ln -s ../bin/kmod usr/sbin/$tool; done

cp /vm/kernel/lib/modules/"$release"/modules.builtin* /vm/kernel/lib/modules/"$release"/modules.order "lib/modules/$release/"
for module in $2; do
	files=$(modprobe -C /dev/null -d /vm/kernel -S "$release" --show-depends "$module")
	for file in $(echo "$files" | awk '$1 == "insmod" { print $2 }'); do
		install -D "$file" ".${file#/vm/kernel}"
	done
done
tar -C /vm/files -c . | tar -x --keep-directory-symlink
depmod -b . "$release"
chmod 755 .
find . | cpio --quiet -o -H newc
rm -rf "$image"
