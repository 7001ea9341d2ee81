# The vendor's configure would apply its backports later, and their context is the unmended source.
apply_backports() {
	[ ! -e backports_applied ] && [ -x ofed_scripts/ofed_patch.sh ] || return 0
	ofed_scripts/ofed_patch.sh
}

compiles() { # C SOURCE
	probe=$(mktemp -d "$PWD/mofed-probe.XXXXXX")
	printf '#include <linux/module.h>\n%s\n' "$1" >"$probe/probe.c"
	echo 'obj-m := probe.o' >"$probe/Kbuild"
	make -C "${headers:?}" M="$probe" probe.o >"$probe/log" 2>&1
}

replace_text() { # required|optional FILE FROM TO
	if from=$3 to=$4 perl -0777 -pi -e '$found = s/\Q$ENV{from}\E/$ENV{to}/g; END { $? = !$found }' "./$2"; then
		echo "mofed-make: mended $2"
	else
		does_not_fit "$1" "$2 lacks the text that a recipe replaces: $3"
	fi
}

apply_diff() { # required|optional FILE STRIP
	if patch --force --dry-run -p"$3" -i "mofed-fixes/$2" >mofed-diff.log 2>&1; then
		patch --force -p"$3" -i "mofed-fixes/$2"
		echo "mofed-make: applied $2"
	elif patch --force --dry-run --reverse -p"$3" -i "mofed-fixes/$2" >/dev/null 2>&1; then
		echo "mofed-make: the source has $2 already"
	else
		cat mofed-diff.log
		does_not_fit "$1" "the diff $2 of a recipe does not apply"
	fi
}

does_not_fit() { # required|optional MESSAGE
	[ "$1" = optional ] || { echo "mofed-make: error: $2" && exit 1; }
	echo "mofed-make: skipped, since $2"
}
