# Builds and installs a module for each kernel that has headers. One kernel's
# failure does not cost the others their modules.
build_for_all_kernels() { # PACKAGE MODULE VERSION LIMIT [MODULE THAT COMES FIRST]
	package=$1 module=$2 version=$3 limit=$4 first=${5:-} failed='' found=''
	[ -e "/var/lib/dkms/$module/$version/source" ] || dkms add -m "$module" -v "$version" || return
	if [ -e /etc/dkms/no-autoinstall ]; then
		echo "$package: /etc/dkms/no-autoinstall exists, so nothing is built. To build: dkms install $module/$version -k KERNEL"
		return
	fi
	for include in /lib/modules/*/build/include; do
		[ -d "$include" ] || continue
		found=yes kernel=${include#/lib/modules/}
		kernel=${kernel%%/*}
		build_if_lacking || failed="$failed $kernel"
	done
	[ -n "$found" ] ||
		echo "$package: no kernel has its headers installed, so nothing is built yet. Install linux-headers-$(uname -r)." >&2
	[ -z "$failed" ] || mofed-dkms settle
	for kernel in $failed; do
		echo "$package: $module $version FAILED for $kernel. See /var/log/$package/$module-$kernel.log" >&2
		first_error "/var/log/$package/$module-$kernel.log" >&2
	done
	[ -z "$failed" ] || {
		echo "$package: mend that, or remove the headers of a kernel you do not use, then run: dpkg --configure -a" >&2
		return 1
	}
}

is_beyond_limit() { [ "$limit" != none ] && dpkg --compare-versions "${kernel%%[-+]*}" ge "$limit"; }

# A kernel beyond the limit is tried, since a recipe may have mended the source for it. A failure there is no error.
build_if_lacking() {
	if is_installed "$module/$version" "$kernel"; then
		return 0
	elif [ -n "$first" ] && ! is_installed "$first" "$kernel"; then
		echo "$package: skipping $kernel, which has no $first."
	elif is_beyond_limit; then
		echo "$package: this release is made for kernels before Linux $limit. On $kernel it may lack features, or not compile."
		build_for_kernel || { warn_of_limit && first_error "$build_log" >&2; }
	else
		build_for_kernel
	fi
}

warn_of_limit() {
	cat >&2 <<-WARNING
		$package: WARNING: $module $version did not compile for $kernel, so that kernel goes without it. See $build_log
		$package: WARNING: Boot a kernel before Linux $limit, or take a later release. To try again: dkms install $module/$version -k $kernel
	WARNING
}

is_installed() { # MODULE[/VERSION] KERNEL
	case $(readlink "/var/lib/dkms/${1%%/*}/kernel-$2-$(uname -m)" | sed "s|^|${1%%/*}/|") in
	"$1"/*) return 0 ;;
	*) return 1 ;;
	esac
}

build_for_kernel() {
	build_log=/var/log/$package/$module-$kernel.log status=0
	mkdir -p "${build_log%/*}"
	rm -f "/var/lib/dkms/$module/$version/build/make.log"
	# DKMS refuses to build over what an interrupted build left.
	rm -rf "/var/lib/dkms/$module/$version/$kernel"
	echo "$package: building $module $version for $kernel. Follow it in /var/lib/dkms/$module/$version/build/make.log"
	dkms build -m "$module" -v "$version" -k "$kernel" >"$build_log" 2>&1 || status=$?
	if [ $status = 77 ]; then
		echo "$package: skipping $kernel, which a BUILD_EXCLUSIVE setting rules out."
	elif [ $status != 0 ]; then
		# The next kernel's build overwrites make.log.
		cat "/var/lib/dkms/$module/$version/build/make.log" >>"$build_log" 2>/dev/null
		return 1
	else
		# Without --force, DKMS keeps an in-tree module whose version it cannot compare.
		mofed_settle_later=yes dkms install --force -m "$module" -v "$version" -k "$kernel" >>"$build_log" 2>&1 || return 1
		echo "$package: installed $module $version for $kernel."
		[ -d "/lib/modules/$kernel/mofed-kept/$module" ] || modules_changed "$kernel"
	fi
	rm -f "$build_log"
	rmdir --ignore-fail-on-non-empty "${build_log%/*}"
}
