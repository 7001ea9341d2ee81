# What mofed-dkms and mofed-peermem share: judging a module against the RDMA core of its kernel, and rebuilding it.
set -u
export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin

program=@PROGRAM@
work=/var/lib/$program
logs=/var/log/$program
ofa=/usr/src/ofa_kernel
arch=$(uname -m)

say() { echo "$program: $*"; }
complain() { say "$*" >&2; }

module_name() { basename "$1" | sed 's/\.ko.*//'; }
owner() { dpkg-query --search "*${1#/lib}" 2>/dev/null | sed -n '1s/: .*//p'; }
has_crcs() { modinfo -F vermagic "$1" 2>/dev/null | grep -qw modversions; }
imports_rdma() { modinfo -F depends "$1" 2>/dev/null | grep -qwE 'mlx_compat|ib_core|ib_cm|iw_cm|rdma_cm|ib_uverbs'; }

# Never "default", which may be another kernel's.
ofed_headers() { # KERNEL
	for headers in "$ofa/$arch/$1" "$ofa/$1"; do
		if [ -s "$headers/Module.symvers" ]; then echo "$headers" && return; fi
	done
}

# Prints a hash of all that modules are compiled against, or nothing if the kernel has no OFED.
ofed_identity() ( # KERNEL
	[ -n "$(ofed_headers "$1")" ] && cd "$(ofed_headers "$1")" || exit 0
	find Module.symvers include compat/config.h -type f -print0 2>/dev/null | sort -z | xargs -0 cat | sha256sum | cut -c -64
)

# Prints what is wrong with a module that imports from the RDMA core, or nothing.
misfit() { # KERNEL MODULE
	headers=$(ofed_headers "$1")
	symbols=${headers:-/lib/modules/$1/build}/Module.symvers
	if [ -z "$headers" ] && modinfo -F depends "$2" | grep -qw mlx_compat; then
		echo "built against OFED, which this kernel lacks"
	elif has_crcs "$2" && [ -e "$symbols" ]; then
		modprobe --dump-modversions "$2" | awk -v core="${headers:+OFED}" '
			FILENAME != "-" { if (core || $3 ~ /infiniband/) exported[$2] = $1; next }
			$2 in exported && exported[$2] "" != $1 "" { stale = $2 " is " $1 ", not " exported[$2] }
			END { if (stale) print "built against another " (core ? core : "RDMA core") " (" stale ")" }' "$symbols" -
	fi
}

# A kernel without CRCs loads any module on any core. There, only our record of a rebuild tells what a module fits.
record() { echo "${1%/module/*}/mofed-built-against"; } # DKMS-COPY
is_on_record() { [ "$(cat "$(record "$2")" 2>/dev/null)" = "$(ofed_identity "$1")" ]; } # KERNEL DKMS-COPY

# Prints DKMS's own copy of an installed module, or nothing.
dkms_copy() { # KERNEL MODULE
	for copy in /var/lib/dkms/*/"kernel-$1-$arch/module/${2##*/}"; do
		if [ -e "$copy" ] && [ "$(modinfo -F version "$copy")" = "$(modinfo -F version "$2" 2>/dev/null || modinfo -F version "$copy")" ]; then
			readlink -f "$copy"
			return
		fi
	done
}

# Many builds look only at "default". While they run it leads to the headers of their kernel, or nowhere if that has none.
aim_default() { # KERNEL
	[ -d "$ofa" ] && { [ -L "$ofa/default" ] || [ ! -e "$ofa/default" ]; } || return 0
	ln -sfn "$(ofed_headers "$1" | grep . || echo "$ofa/$arch/$1")" "$ofa/default"
}

release_default() {
	[ -L "$ofa/default" ] || return 0
	if [ -L /etc/alternatives/ofa_kernel_headers ]; then ln -sfn /etc/alternatives/ofa_kernel_headers "$ofa/default"; else rm "$ofa/default"; fi
}

# BeeGFS and DRBD have to be told where the driver is, and Lustre asks uname for its kernel.
dkms_for() ( # KERNEL ARGUMENT...
	export mofed_target="$1" PATH="@LIB@/bin:$PATH"
	headers=$(ofed_headers "$1")
	[ -z "$headers" ] || export OFED_INCLUDE_PATH="$headers/include" OFED_KERNEL_DIR="$headers"
	shift
	dkms "$@" -k "$mofed_target"
)

# Builds in a DKMS tree of our own, since a rebuild in the real one begins by uninstalling. DKMS still applies
# /etc/dkms and signs with its key. The function PREPARE is given the copy of the source and DKMS-COPY, and
# JUDGE prints what is wrong with a new module. Leaves the checked modules in $work/new.
build_aside() ( # KERNEL DKMS-COPY PREPARE JUDGE
	built=${2%/*/*/module/*}
	version=${built##*/} name=$(basename "${built%/*}")
	source=$work/src/$name-$version
	rm -rf "$work"
	mkdir -p "$work/tree" "$work/new" "$source" && cp -a "$built/source/." "$source" && "$3" "$source" "$2" || exit
	[ "$ofa" = /usr/src/ofa_kernel ] || grep -rlIZ /usr/src/ofa_kernel "$source" | xargs -0r sed -i "s#/usr/src/ofa_kernel#$ofa#g"
	if ! dkms_for "$1" build --force -m "$name" -v "$version" --dkmstree "$work/tree" --sourcetree "$work/src"; then
		cat "$work/tree/$name/$version/build/make.log"
		exit 1
	fi
	for result in "$work/tree/$name/$version/$1/$arch/module/"*.ko*; do
		new=$work/new/$(module_name "$result").ko
		case $result in
		*.xz) xz -dc ;;
		*.zst) zstd -dc ;;
		*.gz) gzip -dc ;;
		*) cat ;;
		esac <"$result" >"$new" || exit
		wrong=$("$4" "$1" "$new")
		if [ -n "$(modinfo -F signer "$2")" ] && [ -z "$(modinfo -F signer "$new")" ]; then wrong="unsigned, unlike the old one"; fi
		[ -z "$wrong" ] || { echo "ERROR: The new module is $wrong. Check the files in /etc/dkms." && exit 1; }
	done
)

# Replaces each FILE with its namesake in $work/new. All are written before the first is renamed into place.
swap() { # KERNEL DKMS-COPY FILE...
	swapped=$1 stamp=$(record "$2") crcs=$(has_crcs "$2" && echo yes)
	shift 2
	for file; do
		case $file in
		*.xz) xz --check=crc32 --lzma2=dict=1MiB ;; # as the kernel's own decompressor needs it
		*.zst) zstd -q ;;
		*.gz) gzip -n ;;
		*) cat ;;
		esac <"$work/new/$(module_name "$file").ko" >"$(draft "$file")" && chmod 644 "$(draft "$file")" && sync "$(draft "$file")" && continue
		for other; do rm -f "$(draft "$other")"; done
		return 1
	done
	for file; do mv "$(draft "$file")" "$file" || return; done
	if [ -z "$crcs" ] && [ -n "$(ofed_headers "$swapped")" ]; then ofed_identity "$swapped" >"$stamp"; else rm -f "$stamp"; fi
}

draft() { echo "${1%/*}/.$(module_name "$1").new"; }

# Runs a function that calls build_aside and swap. LOG remains only if it fails.
rebuild() ( # LOG FUNCTION KERNEL ARGUMENT...
	log=$1
	shift
	exec 9</var/lib/dkms && flock 9 && mkdir -p $logs || exit
	aim_default "$2"
	"$@" >"$log" 2>&1
	status=$?
	release_default
	rm -rf "$work"
	[ $status != 0 ] || { rm -f "$log" && rmdir --ignore-fail-on-non-empty $logs; }
	exit $status
)

# A module that is newer than the index also marks a rebuild that was cut short.
reindex_after() { # KERNEL MODULE
	[ -z "$(find -L "$2" -newer "/lib/modules/$1/modules.dep" 2>/dev/null)" ] || depmod -a "$1"
}
