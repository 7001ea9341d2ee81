#!/bin/sh
# Keeps NVIDIA's peermem module built against the OFED driver of the same kernel.
# Without OFED's symbols its build succeeds, and yields a stub that cannot load.
set -u
export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin

symbol=ib_register_peer_memory_client
state=/var/lib/mofed-peermem
work=$state/build
logs=/var/log/mofed-peermem
arch=$(uname -m)

say() { echo "mofed-peermem: $*"; }
complain() { say "$*" >&2; }

usage() {
	cat <<-END
		Usage: mofed-peermem status [KERNEL...]   say whether each kernel's peermem fits its OFED driver
		       mofed-peermem sync [KERNEL...]     rebuild those that do not
		       mofed-peermem load | unload        load or unload it in the running kernel
	END
}

peermem_files() { # KERNEL
	find "/lib/modules/$1/" \( -name 'nvidia*peermem.ko' -o -name 'nvidia*peermem.ko.[gx]z' -o -name 'nvidia*peermem.ko.zst' \) 2>/dev/null | sort
}

module_name() { basename "$1" | sed 's/\.ko.*//'; }

# Never /usr/src/ofa_kernel/default, which may be another kernel's.
ofed_symbols() { # KERNEL
	grep -lsw $symbol "/usr/src/ofa_kernel/$arch/$1/Module.symvers" "/usr/src/ofa_kernel/$1/Module.symvers" | head -n 1
}

# Prints what is wrong with a module, or nothing.
fault() { # MODULE SYMBOLS
	modprobe --dump-modversions "$1" 2>/dev/null | awk -v symbol=$symbol '
		FILENAME != "-" { exported[$2] = $1; next }
		{ imports++ }
		$2 == symbol { registers = 1 }
		$2 in exported && exported[$2] "" != $1 "" { stale = $2 " is " $1 ", not " exported[$2] }
		END {
			if (!imports) print "unreadable"
			else if (!registers) print "a stub, built without OFED"
			else if (stale) print "built against another OFED (" stale ")"
		}' "$2" -
}

# Prints DKMS's own copy of an installed module, or nothing.
dkms_copy() { # KERNEL MODULE
	for copy in /var/lib/dkms/*/"kernel-$1-$arch/module/${2##*/}"; do
		if [ -e "$copy" ] && [ "$(modinfo -F version "$copy")" = "$(modinfo -F version "$2" 2>/dev/null || modinfo -F version "$copy")" ]; then
			readlink -f "$copy"
			return
		fi
	done
}

owner() { dpkg-query --search "*${1#/lib}" 2>/dev/null | sed -n '1s/: .*//p'; }

# Prints why a module cannot be rebuilt, or nothing.
obstacle() { # KERNEL MODULE
	if [ -n "$(owner "$2")" ] || [ -z "$(dkms_copy "$1" "$2")" ]; then
		echo "it is prebuilt (from $(owner "$2" | grep . || echo 'outside DKMS')), so there is no source to rebuild it from. Install the driver's DKMS package instead, such as nvidia-kernel-dkms"
	elif [ ! -d "/lib/modules/$1/build/include" ]; then
		echo "the kernel's headers are missing. Install linux-headers-$1"
	fi
}

# Cuts a copy of the driver's source down to peermem, which compiles in seconds.
# The symbols of the GPU driver come from the module that is installed.
only_peermem() { # SOURCE GPU-MODULE
	kbuild=$(find "$1" -name nvidia-peermem.Kbuild | head -n 1)
	modprobe --show-exports "$2" | awk '{ print $1 "\t" $2 "\tnvidia\tEXPORT_SYMBOL\t" }' >"$work/nvidia.symvers"
	[ -n "$kbuild" ] && [ -s "$work/nvidia.symvers" ] || return
	printf '\nKBUILD_EXTRA_SYMBOLS += %s\n' "$work/nvidia.symvers" >>"$kbuild"
	cat >>"$1/dkms.conf" <<-'END'

		for i in "${!BUILT_MODULE_NAME[@]}"; do [[ ${BUILT_MODULE_NAME[i]} != *peermem ]] || break; done
		BUILT_MODULE_NAME=("${BUILT_MODULE_NAME[i]}") BUILT_MODULE_LOCATION=("${BUILT_MODULE_LOCATION[i]}")
		DEST_MODULE_NAME=("${DEST_MODULE_NAME[i]}") DEST_MODULE_LOCATION=("${DEST_MODULE_LOCATION[i]}")
	END
}

# Builds in a DKMS tree of our own, since a rebuild in the real one begins by
# uninstalling the driver. DKMS still applies /etc/dkms and signs with its key.
# Leaves the checked module in $work/result.ko.
build_aside() ( # peermem|all KERNEL DKMS-COPY SYMBOLS
	built=${3%/*/*/module/*}
	version=${built##*/} driver=$(basename "${built%/*}") name=$(module_name "$3")
	source=$work/src/$driver-$version
	rm -rf "$work"
	mkdir -p "$work/tree" "$source" && cp -a "$built/source/." "$source" || exit
	if [ "$1" = peermem ]; then
		only_peermem "$source" "${3%/*}/${name%-peermem}.ko${3##*.ko}" || exit
		export NV_KERNEL_MODULES=nvidia-peermem
	fi
	if ! dkms build --force -m "$driver" -v "$version" -k "$2" --dkmstree "$work/tree" --sourcetree "$work/src"; then
		cat "$work/tree/$driver/$version/build/make.log"
		exit 1
	fi
	for result in "$work/tree/$driver/$version/$2/$arch/module/$name".ko*; do
		case $result in
		*.xz) xz -dc ;;
		*.zst) zstd -dc ;;
		*.gz) gzip -dc ;;
		*) cat ;;
		esac <"$result" >"$work/result.ko" || exit
	done
	wrong=$(fault "$work/result.ko" "$4")
	if [ -n "$(modinfo -F signer "$3")" ] && [ -z "$(modinfo -F signer "$work/result.ko")" ]; then
		wrong="unsigned, unlike the old one"
	fi
	[ -z "$wrong" ] || { echo "The new module is $wrong. Check the files in /etc/dkms." && exit 1; }
)

# At any moment, the file is either the old module or the new one.
replace() { # FILE
	draft=${1%/*}/.mofed-peermem.new
	case $1 in
	*.xz) xz --check=crc32 --lzma2=dict=1MiB ;; # as the kernel's own decompressor needs it
	*.zst) zstd -q ;;
	*.gz) gzip -n ;;
	*) cat ;;
	esac <"$work/result.ko" >"$draft" && chmod 644 "$draft" && sync "$draft" && mv "$draft" "$1" && return
	rm -f "$draft"
	return 1
}

repair() { # KERNEL MODULE SYMBOLS
	copy=$(dkms_copy "$1" "$2") log=$logs/$(module_name "$2")-$1.log
	mkdir -p $logs
	if {
		{ build_aside peermem "$1" "$copy" "$3" || build_aside all "$1" "$copy" "$3"; } &&
			replace "$copy" && replace "$(readlink -f "$2")"
	} >"$log" 2>&1; then
		rm -rf "$work" "$log"
		return
	fi
	rm -rf "$work"
	complain "$1: the rebuild FAILED, and the GPU driver is as it was. See $log, then run: mofed-peermem sync"
	return 1
}

# Reports on one module, and repairs it if the command is sync.
check() { # COMMAND KERNEL MODULE
	label="$2: $(module_name "$3")" symbols=$(ofed_symbols "$2")
	if [ -z "$symbols" ]; then
		complain "$label cannot load: the OFED driver is not built for this kernel. See: dkms status"
		[ "$1" = sync ]
		return
	fi
	wrong=$(fault "$3" "$symbols")
	if [ -z "$wrong" ]; then
		[ "$1" = sync ] || say "$label is good: it imports $symbol as OFED exports it ($(awk -v s=$symbol '$2 == s { print $1 }' "$symbols"))."
	elif [ -n "$(obstacle "$2" "$3")" ]; then
		complain "$label is $wrong, and cannot be repaired: $(obstacle "$2" "$3")."
		[ "$1" = sync ]
		return
	elif [ "$1" = sync ]; then
		say "$label is $wrong. Rebuilding it."
		repair "$2" "$3" "$symbols" || return
		say "$label is repaired. It loads at the next boot."
	else
		complain "$label is $wrong. Run: mofed-peermem sync"
		return 1
	fi
	# A module that is newer than the index also marks a repair that was cut short.
	if [ "$1" = sync ] && [ -n "$(find -L "$3" -newer "/lib/modules/$2/modules.dep" 2>/dev/null)" ]; then
		depmod -a "$2"
	fi
}

# Unless others are named, the kernels that matter are the running one and the newest, which boots next.
check_ofed() { # [KERNEL...]
	[ $# != 0 ] || set -- "$(uname -r)" "$(printf '%s\n' /boot/vmlinuz-* | sort -V | sed -n '$s/^[^-]*-//p')"
	[ "$1" != "${2:-}" ] || shift
	bare=''
	for kernel; do
		if [ ! -e "/boot/vmlinuz-$kernel" ] || [ -n "$(ofed_symbols "$kernel")" ]; then continue; fi
		complain "$kernel has no OFED driver for peermem. Install mofed-kernel-modules-$kernel, or with DKMS linux-headers-$kernel."
		bare=yes
	done
	[ -z "$bare" ]
}

check_kernels() { # COMMAND [KERNEL...]
	command=$1 result=0 found=''
	shift
	[ $# != 0 ] || set -- /lib/modules/*
	for kernel; do
		kernel=${kernel#/lib/modules/}
		if [ "$kernel" != '*' ] && [ ! -d "/lib/modules/$kernel" ]; then
			complain "there is no kernel $kernel in /lib/modules."
			result=1
		fi
		for module in $(peermem_files "$kernel"); do
			found=yes
			check "$command" "$kernel" "$module" || result=1
		done
	done
	[ -n "$found" ] || [ "$command" = sync ] || say "no NVIDIA driver with a peermem module is installed."
	return $result
}

load() {
	running=$(uname -r)
	modules=$(peermem_files "$running")
	[ -n "$modules" ] || return 0
	# Of several drivers, Debian's modprobe rules choose one. Its peermem is the one to load.
	modprobe -bq nvidia
	loaded=$(cat /sys/module/nvidia/version 2>/dev/null)
	for module in $modules; do
		[ -z "$loaded" ] || [ "$loaded" = "$(modinfo -F version "$module")" ] || continue
		modprobe -b "$(module_name "$module")" && return
	done
	if [ ! -d /sys/module/nvidia ] && ! grep -qsx 0x10de /sys/bus/pci/devices/*/vendor; then
		say "this machine has no NVIDIA GPU."
		return 0
	fi
	check_kernels status "$running" &&
		complain "it does not load, though. If either driver was installed since the last boot, reboot. Otherwise see: dmesg"
	return 1
}

case ${1:-} in
status)
	shift
	check_kernels status "$@"
	result=$?
	check_ofed "$@" && exit $result
	;;
sync)
	[ "$(id -u)" = 0 ] || { complain "sync needs root." && exit 1; }
	mkdir -p $state && exec 9>$state/lock && flock 9 || exit 1
	rm -rf "$work"
	check_kernels "$@"
	;;
load) load ;;
unload) [ ! -d /sys/module/nvidia_peermem ] || rmmod nvidia_peermem ;;
-h | --help) usage ;;
*) usage >&2 && exit 2 ;;
esac
