# The modules of others that import from the RDMA core, such as BeeGFS's, Lustre's and DRBD's.

# Prints the first module of a DKMS build that does not fit, and why.
first_misfit() { # KERNEL DIRECTORY
	for copy in "$2"/*.ko*; do
		file=/lib/modules/$1/updates/dkms/${copy##*/}
		imports_rdma "$file" || continue
		wrong=$(misfit "$1" "$file")
		has_crcs "$file" || is_on_record "$1" "$copy" || wrong=${wrong:-not known to be built against the RDMA core of this kernel}
		[ -z "$wrong" ] || { echo "$(module_name "$file") is $wrong" && return; }
	done
	! is_incomplete "$1" "${2%/*/*/module}" || echo "$(basename "${2%/*/*/*/module}") is built without its module for OFED"
}

# Lustre's dkms.conf names its RDMA module only once OFED is there. The two answers are those of dkms 3.0 and 3.2.
is_incomplete() { # KERNEL /var/lib/dkms/NAME/VERSION
	[ -n "$(ofed_headers "$1")" ] && grep -qs ofa_kernel "$2/source/dkms.conf" &&
		dkms_for "$1" status -m "$(basename "${2%/*}")" -v "${2##*/}" 2>/dev/null | grep -qE ': added|modules are missing'
}

# Without CRCs, the evidence is Kbuild's list of the files that it read. DKMS deletes that after POST_BUILD.
add_witness() { # SOURCE
	cp @LIB@/mofed-witness "$1" && printf '\n%s\n' "POST_BUILD=\"mofed-witness $work/saw-ofed \$POST_BUILD\"" >>"$1/dkms.conf"
}

judge_follower() { # KERNEL MODULE
	imports_rdma "$2" || return 0
	if has_crcs "$2" || [ -z "$(ofed_headers "$1")" ] || [ -e "$work/saw-ofed" ]; then
		misfit "$1" "$2"
	else
		echo "built without OFED's headers"
	fi
}

# With another core, a build may have more modules or fewer.
rebuild_follower() { # KERNEL DIRECTORY
	target=$1 directory=$2 installed=/lib/modules/$1/updates/dkms
	set -- "$directory"/*.ko*
	sample=$1
	build_aside "$target" "$sample" add_witness judge_follower || return
	set --
	for new in "$work"/new/*.ko; do
		name=${new##*/}${sample##*.ko}
		set -- "$@" "$directory/$name"
		if [ ! -e "$directory/$name" ] || { [ -f "$installed/$name" ] && [ ! -L "$installed/$name" ]; }; then set -- "$@" "$installed/$name"; fi
	done
	swap "$target" "$sample" "$@" || return
	for copy in "$directory"/*.ko*; do
		[ -e "$work/new/$(module_name "$copy").ko" ] || rm -f "$installed/${copy##*/}" "$copy"
	done
}

# MODE is status, sync, or auto, which does not repeat a compile that has failed against the same core.
follow_dkms() { # MODE KERNEL NAME
	directory=$(readlink -f "$(dkms_link "$2" "$3")/module") failure=$logs/$3-$2.log
	wrong=$(first_misfit "$2" "$directory")
	if [ -z "$wrong" ]; then
		[ "$1" = status ] || { rm -f "$failure" && for file in "$directory"/*.ko*; do reindex_after "$2" "$file"; done; }
		return 0
	fi
	attempt="Tried: $(installed_at "$2" "$3") $(ofed_identity "$2")"
	if [ ! -d "/lib/modules/$2/build/include" ]; then
		cure="Install linux-headers-$2"
	elif [ "$1" = status ] || { [ "$1" = auto ] && [ -e /etc/dkms/no-autoinstall ]; }; then
		cure="Run: mofed-dkms sync"
	elif [ "$1" = auto ] && grep -qsxF "$attempt" "$failure"; then
		cure="Its rebuild FAILED. Mend what $failure shows, then run: mofed-dkms sync"
	else
		say "$2: $wrong. Rebuilding $3."
		if rebuild "$failure" rebuild_follower "$2" "$directory"; then
			reindex "$2"
			refresh_initramfs "$2"
			say "$2: $3 is rebuilt. It loads at the next boot."
			return 0
		fi
		first_error "$failure" >&2
		echo "$attempt" >>"$failure"
		cure="Its rebuild FAILED. Mend what $failure shows, then run: mofed-dkms sync"
	fi
	complain "WARNING: $2: $wrong, and will not work after a reboot. $cure"
	return 1
}

# The driver's own packages build their modules themselves, and mofed-peermem sees to the GPU driver.
is_follower() { # KERNEL NAME
	for file in "$(dkms_link "$1" "$2")"/module/*.ko*; do
		case ${file##*/} in ib_core.ko* | nvidia*peermem.ko*) return 1 ;; esac
	done
	case $(owner "$(readlink "$(dkms_link "$1" "$2")/../../source")/dkms.conf") in mofed-*) return 1 ;; esac
}

name_outsider() { # KERNEL MODULE
	wrong=$(! imports_rdma "$2" || misfit "$1" "$2")
	[ -n "$wrong" ] || return 0
	case $2 in
	*/beegfs_autobuild/*) cure="After the reboot, run: /etc/init.d/beegfs-client rebuild" ;;
	*) cure="Compile it again for this kernel, or install its DKMS package" ;;
	esac
	complain "WARNING: $1: $2 is $wrong, and will not work after a reboot. It is not from DKMS. $cure"
	return 1
}

follow() { # MODE KERNEL
	unfit=0
	for link in /var/lib/dkms/*/"kernel-$2-$arch"; do
		follower=$(basename "${link%/*}")
		if [ -d "$link/module" ] && is_follower "$2" "$follower"; then follow_dkms "$1" "$2" "$follower" || unfit=1; fi
	done
	# shellcheck disable=SC2044 # kmod allows no blanks in these paths either
	for outsider in $(find "/lib/modules/$2/updates" "/lib/modules/$2/extra" \( -name dkms -o -name mofed \) -prune -o -name '*.ko*' -print 2>/dev/null); do
		case ${outsider##*/} in nvidia*peermem.ko*) ;; *) name_outsider "$2" "$outsider" || unfit=1 ;; esac
	done
	return $unfit
}
