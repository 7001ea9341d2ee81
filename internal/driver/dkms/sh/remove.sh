remove_from_all_kernels() { # PACKAGE MODULE VERSION ACTION
	[ -e "/var/lib/dkms/$2/$3/source" ] || return 0
	kernels=$(ls "/var/lib/dkms/$2/$3")
	[ "$4" = remove ] || mofed-dkms keep "$1" "$2"
	dkms remove -m "$2" -v "$3" --all
	# After an upgrade, the new version's build sees to the initramfs.
	[ "$4" = remove ] || return 0
	for kernel in $kernels; do modules_changed "$kernel"; done
}
