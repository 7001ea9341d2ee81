# The update-initramfs trigger covers only the newest kernel. An older one would
# go on booting the modules that its initramfs holds.
refresh_older_initramfs() { # KERNEL
	[ -e "/boot/initrd.img-$1" ] || return 0
	command -v update-initramfs >/dev/null || return 0
	[ "$1" != "$(linux-version list | linux-version sort --reverse | head -n 1)" ] || return 0
	update-initramfs -u -k "$1" ||
		echo "Warning: the initramfs of $1 holds old modules. Run: update-initramfs -u -k $1" >&2
}
