usage() {
	cat <<-END
		Usage: mofed-dkms status [KERNEL...]   name each module that does not fit its kernel's RDMA core
		       mofed-dkms sync [KERNEL...]     rebuild those that DKMS has the source of
	END
}

kernels() { for dir in /lib/modules/*/; do [ ! -d "$dir" ] || basename "$dir"; done; }

refresh_initramfs() { # KERNEL
	refresh_older_initramfs "$1"
	# Under dpkg, this only activates a trigger.
	if [ -e "/boot/initrd.img-$1" ] && command -v update-initramfs >/dev/null && [ "$1" = "$(linux-version list | linux-version sort | tail -n 1)" ]; then
		update-initramfs -u || complain "the initramfs of $1 holds old modules. Run: update-initramfs -u"
	fi
	return 0
}

# Between builds, "default" leads to the running kernel's headers, or else to the newest kernel's.
rest_default() {
	release_default
	all=$(for dir in "$ofa/$arch"/*; do [ ! -s "$dir/Module.symvers" ] || echo "$dir"; done | sort -V)
	best=$(echo "$all" | grep -xF "$ofa/$arch/$(uname -r)" || echo "$all" | tail -n 1)
	for dir in $all; do
		update-alternatives --quiet --install $ofa/default ofa_kernel_headers "$dir" "$([ "$dir" = "$best" ] && echo 18 || echo 17)"
	done
}

# Once a kernel has another driver, all that is built against it follows.
adopt() { # KERNEL CONFIGURED
	settle "$1" "$2" || return 0
	rest_default
	sync_peermem "$1"
	follow auto "$1" || true
}

check_kernels() { # MODE [KERNEL...]
	mode=$1 result=0
	shift
	# shellcheck disable=SC2046 # a list of names
	[ $# != 0 ] || set -- $(kernels)
	for each; do
		if [ ! -d "/lib/modules/$each" ]; then
			complain "there is no kernel $each in /lib/modules."
			result=1
			continue
		fi
		if [ "$mode" != status ]; then
			if settle "$each" ''; then sync_peermem "$each"; fi
		else
			for name in $(kept_modules "$each"); do
				[ "$(progress "$each" "$name" '')" = untouched ] || say "$each still has its earlier $name. To finish an upgrade, run: dpkg --configure -a"
			done
		fi
		follow "$mode" "$each" || result=1
	done
	[ "$mode" = status ] || rest_default
	[ -z "$stuck" ] && return $result
}

has_others() {
	for source in /var/lib/dkms/*/*/source; do
		if [ -e "$source" ] && [ ! -e "$source/mofed-make" ]; then return; fi
	done
	return 1
}

# DKMS's own hook goes by the alphabet, and would build BeeGFS, DRBD and Lustre before the driver. What fails here, that hook reports.
prepare_kernel() { # KERNEL
	[ -d "/lib/modules/$1/build/include" ] && [ ! -e /etc/dkms/no-autoinstall ] || return 0
	aim_default "$1"
	has_others || return 0
	[ -z "$(driver)" ] || [ -L "$(dkms_link "$1" "$(driver_name)")" ] || dkms install "$(driver)" -k "$1"
	[ -z "$(ofed_headers "$1")" ] || dkms_for "$1" autoinstall
}

forget_kernel() { # KERNEL
	# shellcheck disable=SC2046 # a list of names
	[ ! -d "$store/$1" ] || drop "$1" $(kept_modules "$1")
}

# The commands after sync are for maintainer scripts and hooks.
case ${1:-} in
status)
	check_kernels "$@" && say "each module that uses RDMA fits the core of its kernel."
	;;
sync)
	[ "$(id -u)" = 0 ] || { complain "sync needs root." && exit 1; }
	check_kernels "$@"
	;;
auto) # [KERNEL...]
	check_kernels "$@"
	keep_earlier_packages
	;;
keep) keep "$2" "$3" ;; # PACKAGE MODULE
settle)                 # [THE PACKAGE THAT HAS JUST BUILT ITS MODULES]
	for each in $(kernels); do adopt "$each" "${2:-}"; done
	[ $# = 1 ] || [ -z "$stuck" ]
	;;
drop) # MODULE
	for each in $(kernels); do [ ! -d "$store/$each/$2" ] || { drop "$each" "$2" && refresh_initramfs "$each"; }; done
	;;
installed) # KERNEL: DKMS has installed the driver, and may go on to other modules.
	aimed=$(readlink $ofa/default)
	adopt "$2" ''
	[ "$aimed" != "$ofa/$arch/$2" ] || aim_default "$2"
	;;
kernel-comes) prepare_kernel "$2" ;;
kernel-goes)
	forget_kernel "$2"
	release_default
	[ -z "$(driver_name)" ] || prune_headers "$(driver_name)"
	;;
default) rest_default ;;
leave) # The driver has gone, and this program is about to.
	for each in $(kernels); do forget_kernel "$each"; done
	check_kernels auto
	find /var/lib/dkms -mindepth 2 -maxdepth 2 -name Module.symvers -empty -delete -printf '%h\0' 2>/dev/null | xargs -0r rmdir --ignore-fail-on-non-empty
	;;
-h | --help) usage ;;
*) usage >&2 && exit 2 ;;
esac
