# A kernel without symbol CRCs would load its own ib_iser, and the like, on the driver's RDMA core, whose structures
# have another layout. There, rules for modprobe refuse them.
lacks_crcs() { modinfo -k "$1" -F vermagic ib_core 2>/dev/null | grep -qvw modversions; } # KERNEL

# The name sorts last, since modprobe takes a module's first rule, and an administrator's must prevail.
displaced_rules=modprobe.d/zz-mofed-displaced.conf

# Prints a rule for each in-tree module that needs the RDMA core, or any other module of the driver: all of those need mlx_compat.
# A rule refuses only that very file, and only on a module that is not the kernel's own. So it lets a replacement
# load, and does nothing under another kernel or driver. It must do with sh and modprobe, as an initramfs may have no more.
print_rules() { # KERNEL...
	for indexed; do sed "s|^|$indexed |" "/lib/modules/$indexed/modules.dep"; done | awk -v modprobe=/sbin/modprobe \
		'function name(file) { sub(/.*\//, "", file); sub(/\.ko.*/, "", file); gsub(/-/, "_", file); return file }
		$2 ~ /^kernel\// && / [^ ]*\/(ib_core|mlx_compat)\.ko[^ :]*( |$)/ {
			module = name($2)
			sub(/\.ko.*/, ".ko", $2)
			files[module] = files[module] "|*\"/" $1 "/" $2 "\"*"
			for (i = 3; i <= NF; i++) {
				base = name($i)
				if ((base == "ib_core" || $i !~ /^kernel\// && base != "mlx_compat") && !seen[module, base]++) bases[module] = bases[module] " " base
			}
		}
		END {
			for (module in files) print "install " module " case $(" modprobe " -iD " module ") in " substr(files[module], 2) ")" \
				" for m in" bases[module] "; do read -r t </sys/module/$m/taint; case $t in *O*)" \
				" echo \"The in-tree " module " does not fit the $m of the OFED driver.\" >&2; exit 1;; esac; done;; esac;" \
				" " modprobe " -i " module " $CMDLINE_OPTS"
		}' | sort
}

write_rules() { # FILE [KERNEL...]
	rules=$1
	shift
	if [ $# != 0 ]; then
		mkdir -p "${rules%/*}"
		{ echo "# Written by the packages of the OFED driver, and removed with them." && print_rules "$@"; } >"$rules.new" && mv "$rules.new" "$rules"
	elif [ -e "$rules" ]; then
		rm "$rules"
		dpkg-query --search "${rules%/*}" >/dev/null 2>&1 || rmdir --ignore-fail-on-non-empty "${rules%/*}"
	fi
}

bar_displaced() {
	set --
	for indexed in /lib/modules/*/modules.dep; do
		indexed=$(basename "${indexed%/*}")
		if lacks_crcs "$indexed" && [ -z "$(modinfo -k "$indexed" -F intree ib_core)" ]; then set -- "$@" "$indexed"; fi
	done
	write_rules /usr/lib/$displaced_rules "$@"
	# A driver that is removed stays loaded until the next boot.
	if grep -qs O /sys/module/ib_core/taint && lacks_crcs "$(uname -r)"; then write_rules /run/$displaced_rules "$(uname -r)"; fi
}

# The rules come first, because an initramfs takes a copy of them.
modules_changed() { # KERNEL
	bar_displaced
	refresh_older_initramfs "$1"
}
