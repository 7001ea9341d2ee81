# An upgrade takes a package's modules out of DKMS, because dpkg deletes their source. Until then they are copied, and
# depmod is told to prefer the copies. Those stay in force until the kernel has the new modules of every package.
# They lie behind a link, where DKMS does not look: from 3.1 on it would archive them as the kernel's own.
store=@LIB@/kept
stuck=''

overrides() { echo "/usr/lib/depmod.d/mofed-kept-$2-$1.conf"; } # KERNEL MODULE
dkms_link() { echo "/var/lib/dkms/$2/kernel-$1-$arch"; }        # KERNEL MODULE
installed_at() { stat -c %y "$(dkms_link "$1" "$2")" 2>/dev/null; }
reindex() { [ ! -e "/lib/modules/$1/modules.dep" ] || depmod -a "$1"; }
is_indexed() { grep -qs "^mofed-kept/$2/" "/lib/modules/$1/modules.dep"; } # KERNEL MODULE

keep() { # PACKAGE MODULE [THE VERSION OF A PACKAGE THAT STAYS INSTALLED FOR NOW]
	for link in "/var/lib/dkms/$2"/kernel-*-"$arch"; do
		kernel=${link#"/var/lib/dkms/$2/kernel-"}
		kernel=${kernel%-"$arch"}
		if [ ! -d "$link/module" ] || [ ! -d "/lib/modules/$kernel" ]; then continue; fi
		[ -d "$store/$kernel/$2" ] || copy_modules "$kernel" "$2" "$1 ${3:--}" || return
		# prune_headers, also that of earlier packages, spares the headers of a kernel that has such a directory.
		[ ! -e "$link/../../source/mofed-hook" ] || mkdir -p "/var/lib/dkms/$2/mofed-kept/$kernel/$arch/module" || return
		if is_indexed "$kernel" "$2" && [ -e "$(overrides "$kernel" "$2")" ]; then continue; fi
		ln -sfn "$store/$kernel" "/lib/modules/$kernel/mofed-kept" && mkdir -p /usr/lib/depmod.d || return
		for file in "$store/$kernel/$2/"*.ko*; do
			# depmod reads the kernel's name as a regular expression.
			echo "override $(module_name "$file") ^$(echo "$kernel" | tr + .)\$ mofed-kept/$2"
		done >"$(overrides "$kernel" "$2")" && reindex "$kernel" || return
	done
}

copy_modules() { # KERNEL MODULE OWNER
	rm -rf $store/.new && mkdir -p $store/.new "$store/$1" || return
	for file in "$(dkms_link "$1" "$2")"/module/*.ko*; do
		file=/lib/modules/$1/updates/dkms/${file##*/}
		[ ! -e "$file" ] || cp "$file" $store/.new || return
	done
	echo "$3 $(installed_at "$1" "$2")" >$store/.new/from && sync -f $store/.new && mv $store/.new "$store/$1/$2"
}

# The prerm of an earlier release's package removes its modules before anything of the new package runs.
# So they are kept from the moment that this program is installed.
keep_earlier_packages() {
	for source in /var/lib/dkms/*/*/source; do
		package=$(owner "$(readlink "$source")/dkms.conf")
		case $package in mofed-*) ;; *) continue ;; esac
		case $(dpkg-query -Wf '${db:Status-Status} ${Pre-Depends}' "$package") in
		*@PACKAGE@*) ;;
		*) keep "$package" "$(basename "${source%/*/source}")" "$(dpkg-query -Wf '${Version}' "$package")" || return ;;
		esac
	done
}

# The first depmod switches the kernel from the copies to the new modules in one step.
drop() { # KERNEL MODULE...
	dropped=$1
	shift
	for name; do rm -f "$(overrides "$dropped" "$name")"; done
	reindex "$dropped"
	for name; do
		rm -rf "${store:?}/$dropped/$name"
		[ -d "/var/lib/dkms/$name/mofed-kept/$dropped" ] || continue
		rm -rf "/var/lib/dkms/$name/mofed-kept/$dropped"
		rmdir "/var/lib/dkms/$name/mofed-kept" "/var/lib/dkms/$name" 2>/dev/null
		prune_headers "$name"
	done
	if rmdir "$store/$dropped" 2>/dev/null; then rm -f "/lib/modules/$dropped/mofed-kept"; fi
	rm -rf $store/.new
	rmdir $store 2>/dev/null
	dpkg-query --search /usr/lib/depmod.d >/dev/null 2>&1 || rmdir /usr/lib/depmod.d 2>/dev/null
	for name; do ! is_indexed "$dropped" "$name" || reindex "$dropped"; done
}

kept_modules() { ls "$store/$1" 2>/dev/null; } # KERNEL

# Prints how far the upgrade of a kept module has come. The package CONFIGURED is through, though dpkg does not say so yet.
progress() { # KERNEL MODULE CONFIGURED
	read -r package version since <"$store/$1/$2/from"
	status=$(dpkg-query -Wf '${db:Status-Status} ${Version}' "$package" 2>/dev/null)
	[ "$package" != "$3" ] || status=installed
	case $(installed_at "$1" "$2"):$status in
	*: | *:not-installed* | *:config-files* | ":installed $version") echo removed ;;
	"$since":*) echo untouched ;;
	:installed* | :triggers-*) echo skipped ;;
	:*) echo awaited ;;
	*) echo replaced ;;
	esac
}

# Puts a kernel's new modules and headers to use, unless a package has yet to build its own. Succeeds if anything changed.
settle() { # KERNEL CONFIGURED
	removed='' replaced='' skipped='' awaited='' changed=1
	for name in $(kept_modules "$1"); do
		case $(progress "$1" "$name" "$2") in
		removed) removed="$removed $name" ;;
		replaced) replaced="$replaced $name" ;;
		skipped) skipped="$skipped $name" ;;
		awaited) awaited="$awaited $name" ;;
		esac
	done
	[ -n "$awaited" ] || ready_peermem "$1" || awaited=' peermem' stuck=yes
	if [ -n "$awaited" ]; then
		say "$1 keeps the modules that it had, until it has the new ones of:$awaited"
		replaced=''
	else
		for name in $skipped; do skip "$1" "$name"; done
		if publish_headers "$1"; then changed=0; elif [ $? != 1 ]; then replaced='' stuck=yes; fi
	fi
	[ -n "$removed$replaced" ] || return $changed
	# shellcheck disable=SC2086 # lists of names
	drop "$1" $removed $replaced
	refresh_initramfs "$1"
}

driver_is_replaced() { echo "$replaced " | grep -qF " $(driver_name) "; }

# The mofed-peermem of an earlier release lacks this command, and exits with 2.
ready_peermem() { # KERNEL
	[ -x /usr/sbin/mofed-peermem ] && driver_is_replaced || return 0
	/usr/sbin/mofed-peermem ahead "$1" "$(dkms_link "$1" "$(driver_name)")" || [ $? = 2 ]
}

# A module that was not built again stays, unless the driver that it was built against goes.
skip() { # KERNEL MODULE
	if driver_is_replaced; then
		for file in "$store/$1/$2/"*.ko*; do
			imports_rdma "$file" || continue
			complain "$1 loses $2, which was not built against the new driver."
			removed="$removed $2"
			return
		done
	fi
	say "$1 keeps the $2 that it had, since the new one was not built for it."
}

# Prints the driver's MODULE/VERSION, or nothing. DKMS does not know it while its package is only unpacked.
driver() { cat /usr/src/*/mofed-driver 2>/dev/null | head -n 1; }
driver_name() { driver | cut -d / -f 1; }

# Exits with 0 if the headers changed, 1 if there was nothing to do, and 2 on failure.
publish_headers() { # KERNEL
	new=$(dkms_link "$1" "$(driver_name)")/headers live=$ofa/$arch/$1
	if [ ! -d "$new" ] || diff -rq --no-dereference "$new" "$live" >/dev/null 2>&1; then return 1; fi
	rm -rf "$ofa/.new" "$ofa/.old"
	if ! { mkdir -p "$ofa/$arch" && cp -a "$new" "$ofa/.new" && sync -f "$ofa/.new"; }; then
		rm -rf "$ofa/.new"
		complain "$1: the new driver's headers could not be copied to $ofa. Make room, then run: mofed-dkms sync"
		return 2
	fi
	[ ! -L "$live" ] || drop_headers "$live"
	[ ! -e "$live" ] || mv "$live" "$ofa/.old"
	mv "$ofa/.new" "$live" && rm -rf "$ofa/.old" || return 2
}
