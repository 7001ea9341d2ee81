remove_from_all_kernels() { # MODULE VERSION ACTION
	[ -e "/var/lib/dkms/$1/$2/source" ] || return 0
	kernels=$(ls "/var/lib/dkms/$1/$2")
	dkms remove -m "$1" -v "$2" --all
	# After an upgrade, the new version's build sees to the initramfs.
	[ "$3" = remove ] || return 0
	for kernel in $kernels; do refresh_older_initramfs "$kernel"; done
}
