warn_of_bare_kernels() { # MARKER
	# The packages of several kernels are told of the same change. The last of them speaks.
	for speaker in "${1%/*}"/*; do :; done
	[ "$speaker" = "$1" ] || return 0
	# From Linux 7.2 on, the image lies beside its modules.
	for kernel in $(find /boot/vmlinuz-* /lib/modules/*/vmlinuz 2>/dev/null | sed 's|/vmlinuz$||; s|^/boot/vmlinuz-||; s|.*/||' | sort -u); do
		if [ -e "/usr/src/ofa_kernel/$(uname -m)/$kernel/Module.symvers" ]; then continue; fi
		cat >&2 <<-WARNING
			WARNING: Linux $kernel has no OFED modules. Booted, it has Debian's RDMA driver, and no GPUDirect.
			WARNING: Install mofed-kernel-modules-$kernel, which \`mofedeb modules\` adds to the repository.
			WARNING: A metapackage such as mofed-kernel-modules-$(dpkg --print-architecture) keeps a kernel back until it has them.
		WARNING
	done
}
