case $1 in
fix) # HEADERS
	# shellcheck disable=SC2034 # for compiles
	headers=$2
	fix_source
	;;
links) # DIRECTORY HEADERS [STRIP]...: from there, mofed-gcc answers to each name of gcc. STRIP is DKMS's yes or no for each module.
	mkdir -p "$2"
	for compiler in /usr/bin/*gcc /usr/bin/*gcc-[0-9]*; do
		[ ! -x "$compiler" ] || ln -sf "$(realpath "$(dirname "$0")")/mofed-gcc" "$2/${compiler##*/}"
	done
	# Debug information slows the compile. It is of no use if DKMS strips it, and kbuild makes neither BTF nor CRCs from it.
	case " ${4:-no} $* " in
	*" no "*) ;;
	*) [ -e "$3/vmlinux" ] || grep -qs CONFIG_GENDWARFKSYMS "$3/include/generated/autoconf.h" || : >"$2/no-debug" ;;
	esac
	;;
stage) # DIRECTORY KERNEL [THE DRIVER'S MODULE]: this build reads and writes DIRECTORY in place of /usr/src/ofa_kernel.
	grep -rlIZ --exclude='mofed-*' --exclude=make.log /usr/src/ofa_kernel . |
		xargs -0r sed -Ei "s#/usr/src/ofa_kernel(-dkms|[^-]|\$)#$2\\1#g"
	mkdir -p "$2/$(uname -m)"
	[ $# = 4 ] || exit 0
	# During an upgrade, the new driver's headers are not yet in /usr/src.
	headers=/var/lib/dkms/$4/kernel-$3-$(uname -m)/headers
	[ -d "$headers" ] || headers=/usr/src/ofa_kernel/$(uname -m)/$3
	for name in "$(uname -m)/$3" "$3" default; do ln -s "$headers" "$2/$name"; done
	;;
check) # MODULE...: a vendor's build script may carry on after errors.
	shift
	for module; do
		[ -s "$module" ] || { echo "*** $module was not built" >&2 && exit 1; }
	done
	;;
explain) # PID: DKMS only names make.log, so its own terminal or pipe gets the error too.
	error=$(first_error make.log)
	printf '%s\n' "$error"
	[ -f "/proc/$2/fd/2" ] || printf '\n%s\n' "$error" >>"/proc/$2/fd/2"
	exit 1
	;;
esac
