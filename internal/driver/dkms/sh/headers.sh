drop_headers() { # DIRECTORY
	update-alternatives --quiet --remove ofa_kernel_headers "$1"
	case $(readlink "$1") in
	/usr/src/ofa_kernel-dkms/*) rm -rf "$(readlink "$1")" ;;
	esac
	rm -rf "$1"
}

# Drops the header directories that no package owns and no DKMS build is behind.
# NVIDIA's GPU driver fails as a whole on one that has no Module.symvers.
prune_headers() { # MODULE
	for headers in /usr/src/ofa_kernel/"$(uname -m)"/* /usr/src/ofa_kernel/[0-9]*; do
		[ -d "$headers" ] || [ -L "$headers" ] || continue
		for built in /var/lib/dkms/"$1"/*/"${headers##*/}"/*/module; do
			if [ -e "$built" ] && [ -s "$headers/Module.symvers" ]; then continue 2; fi
		done
		dpkg-query --search "$headers" >/dev/null 2>&1 || drop_headers "$headers"
	done
	rmdir "/usr/src/ofa_kernel/$(uname -m)" "/usr/src/ofa_kernel-dkms/$(uname -m)" /usr/src/ofa_kernel-dkms 2>/dev/null || true
}
