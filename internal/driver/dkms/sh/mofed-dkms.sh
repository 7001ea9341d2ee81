usage() {
	cat <<-END
		Usage: mofed-dkms status [KERNEL...]   name each module that does not fit its kernel's RDMA core
		       mofed-dkms sync [KERNEL...]     rebuild those that DKMS has the source of
	END
}

kernels() { for dir in /lib/modules/*/; do [ ! -d "$dir" ] || basename "$dir"; done; }

refresh_initramfs() { # KERNEL
	modules_changed "$1"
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
		update-alternatives --quiet --install "$ofa/default" ofa_kernel_headers "$dir" "$([ "$dir" = "$best" ] && echo 18 || echo 17)"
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
	[ "$mode" = status ] || bar_displaced || result=1
	[ -z "$stuck" ] && return $result
}

has_others() {
	for source in /var/lib/dkms/*/*/source; do
		if [ -e "$source" ] && [ ! -e "$source/mofed-make" ]; then return; fi
	done
	return 1
}

# DKMS leaves these to us, since its own failure would stop the kernel's installation. See limit.conf.
build_beyond_limits() { # KERNEL
	# Sorted by the last field, the driver comes before what is built against it.
	cat /var/lib/dkms/*/*/source/mofed-limit 2>/dev/null | sort -k 5 | while read -r package module version limit first; do
		kernel=$1 build_log=/var/log/$package/$module-$1.log
		if ! is_beyond_limit || is_installed "$module" "$1"; then
			continue
		elif [ -e "$build_log" ]; then # the image and the headers both run this hook
			warn_of_limit
		else
			{ build_if_lacking && adopt_from_dkms "$1"; } </dev/null
		fi
	done
}

is_beyond_driver() { # KERNEL
	kernel=$1 limit=$(cut -d ' ' -f 4 "/usr/src/$(driver | tr / -)/mofed-limit")
	is_beyond_limit
}

# DKMS may go on to other modules, so "default" stays where it was aimed.
adopt_from_dkms() { # KERNEL
	aimed=$(readlink "$ofa/default")
	adopt "$1" ''
	[ "$aimed" != "$ofa/$arch/$1" ] || aim_default "$1"
}

# DKMS's own hook goes by the alphabet, and would build BeeGFS, DRBD and Lustre before the driver. What fails here, that hook reports.
prepare_kernel() { # KERNEL
	[ -d "/lib/modules/$1/build/include" ] && [ ! -e /etc/dkms/no-autoinstall ] || return 0
	aim_default "$1"
	build_beyond_limits "$1"
	has_others || return 0
	[ -z "$(driver)" ] || [ -L "$(dkms_link "$1" "$(driver_name)")" ] || is_beyond_driver "$1" || dkms install "$(driver)" -k "$1"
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
installed) # KERNEL: DKMS has installed the driver, and has yet to run depmod.
	reindex "$2"
	bar_displaced
	adopt_from_dkms "$2"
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
	write_rules "/usr/lib/$displaced_rules"
	rm -f /var/lib/dkms/*/*/*/*/mofed-built-against
	find /var/lib/dkms -mindepth 2 -maxdepth 2 -name Module.symvers -empty -delete -printf '%h\0' 2>/dev/null | xargs -0r rmdir --ignore-fail-on-non-empty
	;;
-h | --help) usage ;;
*) usage >&2 && exit 2 ;;
esac
