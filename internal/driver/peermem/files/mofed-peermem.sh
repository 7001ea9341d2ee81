# Keeps NVIDIA's peermem module built against the OFED driver of the same kernel.
# Without OFED's symbols its build succeeds, and yields a stub that cannot load.
symbol=ib_register_peer_memory_client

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

ofed_symbols() { grep -lsw $symbol "$(ofed_headers "$1")/Module.symvers"; } # KERNEL

# Prints what is wrong with a module, or nothing.
fault() { # KERNEL MODULE
	if ! modinfo "$2" >/dev/null 2>&1; then
		echo unreadable
	elif ! imports_rdma "$2"; then
		echo "a stub, built without OFED"
	else
		misfit "$1" "$2"
	fi
}

# Is fault, and more where the kernel has no CRCs. The GPU driver prefers the headers of
# its own kernel, so a module that DKMS installed after those came needs no record.
installed_fault() { # KERNEL MODULE
	copy=$(dkms_copy "$1" "$2")
	fault "$1" "$2" | grep . && return
	if [ -z "$copy" ] || has_crcs "$2" || is_on_record "$1" "$copy"; then return; fi
	[ ! -e "$(record "$copy")" ] && [ -n "$(find -L "$2" -newermc "$(ofed_symbols "$1")")" ] || echo "built against another OFED"
}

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
only_peermem() { # SOURCE DKMS-COPY
	gpu=$(module_name "$2")
	gpu=${2%/*}/${gpu%-peermem}.ko${2##*.ko}
	export NV_KERNEL_MODULES=nvidia-peermem
	kbuild=$(find "$1" -name nvidia-peermem.Kbuild | head -n 1)
	modprobe --show-exports "$gpu" | awk '{ print $1 "\t" $2 "\tnvidia\tEXPORT_SYMBOL\t" }' >"$work/nvidia.symvers"
	[ -n "$kbuild" ] && [ -s "$work/nvidia.symvers" ] || return
	printf '\nKBUILD_EXTRA_SYMBOLS += %s\n' "$work/nvidia.symvers" >>"$kbuild"
	cat >>"$1/dkms.conf" <<-'END'

		for i in "${!BUILT_MODULE_NAME[@]}"; do [[ ${BUILT_MODULE_NAME[i]} != *peermem ]] || break; done
		BUILT_MODULE_NAME=("${BUILT_MODULE_NAME[i]}") BUILT_MODULE_LOCATION=("${BUILT_MODULE_LOCATION[i]}")
		DEST_MODULE_NAME=("${DEST_MODULE_NAME[i]}") DEST_MODULE_LOCATION=("${DEST_MODULE_LOCATION[i]}")
	END
}

whole_driver() { :; }

judge_peermem() { case ${2##*/} in *peermem.ko) fault "$@" ;; esac; } # KERNEL MODULE

compile() { build_aside "$@" only_peermem judge_peermem || build_aside "$@" whole_driver judge_peermem; } # KERNEL DKMS-COPY

# Names a module that was compiled ahead, after the GPU driver and the OFED that it is for.
successor() { echo "peermem-$({ cat "$2" && ofed_identity "$1"; } | sha256sum | cut -c -64)"; } # KERNEL DKMS-COPY

rebuild_peermem() { # KERNEL MODULE
	copy=$(dkms_copy "$1" "$2")
	mkdir -p "$work/new"
	mv /var/lib/dkms/*/"kernel-$1-$arch/$(successor "$1" "$copy")" "$work/new/$(module_name "$2").ko" 2>/dev/null ||
		compile "$1" "$copy" || return
	swap "$1" "$copy" "$copy" "$(readlink -f "$2")"
}

compile_successor() { # KERNEL MODULE FILE
	compile "$1" "$(dkms_copy "$1" "$2")" && sync "$work/new/$(module_name "$2").ko" && mv "$work/new/$(module_name "$2").ko" "$3"
}

# Before a kernel switches to a new OFED, compiles the successor of a peermem that works. It waits for sync beside the new driver.
ahead() ( # KERNEL MODULE THE-NEW-DRIVER'S-BUILD
	[ -n "$(ofed_symbols "$1")" ] && [ -z "$(installed_fault "$1" "$2")$(obstacle "$1" "$2")" ] || exit 0
	ofa=$3/ofa_kernel log=$logs/$(module_name "$2")-$1.log
	mkdir -p "$ofa/$arch" && ln -sfn "$3/headers" "$ofa/$arch/$1" || exit 1
	file=$3/$(successor "$1" "$(dkms_copy "$1" "$2")")
	[ -n "$(ofed_symbols "$1")" ] && [ -n "$(installed_fault "$1" "$2")" ] && [ ! -e "$file" ] || exit 0
	say "$1: compiling $(module_name "$2") for the new OFED."
	rebuild "$log" compile_successor "$1" "$2" "$file" && exit
	complain "$1: that FAILED. Mend what $log shows, or remove mofed-peermem. Then run: dpkg --configure -a"
	exit 1
)

repair() { # KERNEL MODULE
	log=$logs/$(module_name "$2")-$1.log
	rebuild "$log" rebuild_peermem "$1" "$2" && return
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
	wrong=$(installed_fault "$2" "$3")
	if [ -z "$wrong" ]; then
		[ "$1" = sync ] || say "$label is good: it imports $symbol as OFED exports it$(awk -v s=$symbol '$2 == s && $1 != "0x00000000" { print " (" $1 ")" }' "$symbols")."
	elif [ -n "$(obstacle "$2" "$3")" ]; then
		complain "$label is $wrong, and cannot be repaired: $(obstacle "$2" "$3")."
		[ "$1" = sync ]
		return
	elif [ "$1" = sync ]; then
		say "$label is $wrong. Rebuilding it."
		repair "$2" "$3" || return
		say "$label is repaired. It loads at the next boot."
	else
		complain "$label is $wrong. Run: mofed-peermem sync"
		return 1
	fi
	[ "$1" != sync ] || reindex_after "$2" "$3"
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
	check_kernels "$@"
	;;
ahead) # KERNEL DIRECTORY: for mofed-dkms.
	for module in $(peermem_files "$2"); do ahead "$2" "$module" "$3" || exit 1; done
	;;
load) load ;;
unload) [ ! -d /sys/module/nvidia_peermem ] || rmmod nvidia_peermem ;;
-h | --help) usage ;;
*) usage >&2 && exit 2 ;;
esac
