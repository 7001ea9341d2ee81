#!/bin/sh
# Writes an initramfs to stdout. It runs inside a root, where /run/vm/files holds the files to add.
# Usage: pack.sh RELEASE KERNEL-TREE "MODULES" "PATHS AND PROGRAMS"
set -eu
release=$1 tree=$2
image=$(mktemp -d)
cd "$image"
mkdir -p usr/bin usr/sbin usr/lib/modules/"$release" usr/lib64 dev proc sys tmp run etc root
ln -s usr/bin usr/sbin usr/lib usr/lib64 .

add() {
	for path; do
		case $path in
		/*) ;;
		*) path=$(which "$path" || { echo "the root has no $path" >&2 && exit 1; }) ;;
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
add sh kmod mount cat cp rm ln mkdir sleep sync
# shellcheck disable=SC2086 # a list
add $4
for tool in modprobe modinfo insmod rmmod lsmod depmod; do ln -s ../bin/kmod usr/sbin/$tool; done

cp "$tree/lib/modules/$release"/modules.builtin* "$tree/lib/modules/$release/modules.order" "lib/modules/$release/"
for module in virtio_pci virtio_console $3; do
	files=$(modprobe -C /dev/null -d "$tree" -S "$release" --show-depends "$module")
	for file in $(echo "$files" | awk '$1 == "insmod" { print $2 }'); do
		install -D "$file" "lib/modules/${file#*/lib/modules/}"
		# Some versions of kmod load their decompressor with dlopen, which ldd does not show.
		case $file in *.xz) add /usr/lib/*/liblzma.so.5 ;; esac
	done
done
tar -C /run/vm/files -c . | tar -x --keep-directory-symlink
depmod -b . "$release"
chmod 755 .
find . | cpio --quiet -o -H newc
rm -rf "$image"
