# Stands in for gcc during a compile. The vendor's configure compiles a thousand probes that start with
# the same headers, so those are precompiled. Any probe in doubt is compiled the plain way.
compiler=${0##*/}
links=${0%/*}
PATH=${PATH#*"$links":}

# Prints the first COUNT #include lines of a probe, if nothing that could change their meaning comes before them.
first_includes() { # COUNT
	awk -v count="$1" '/^[ \t]*#include <[^>]*>$/ { print $1, $2; if (!--count) exit; next }
		NF && $0 != "MODULE_LICENSE(\"GPL\");" { exit }
		END { exit count }' "$probe"
}

# A header costs as much time as eight probes, and 50 MB. On a full disk, every probe would fail.
is_worth_a_header() {
	[ "$(grep -lsF "${includes##*"$newline"}" "${probe%/*}"/../*/testmod.c | wc -l)" -ge 20 ] &&
		[ $(($(stat -f -c '%a * %S' "$links") >> 30)) -ge 2 ]
}

# The header counts only if gcc makes it, and then a known probe with it, without a word.
# Like every probe, the known one includes the same files again.
precompile() { # FLAG...
	printf '%s\n' "$forced$includes" >"$header" &&
		said=$("$compiler" "$@" -x c-header -o "$header.gch" "$header" 2>&1) && [ -z "$said" ] &&
		said=$(printf '%s\n' "$includes" 'u64 known = ULONG_MAX;' | "$compiler" -include "$header" -Winvalid-pch "$@" -x c -o "$header.o" - 2>&1) &&
		[ -z "$said" ] && : >"$header.proved"
}

find_header() { # COUNT FLAG...
	includes=$(first_includes "$1") && shift || return
	key=$(printf '%s\n' "$PWD" "$compiler" "$@" "$forced$includes" | md5sum)
	header=$links/${key%% *}/prelude.h
	# configure runs one probe before it writes the others, so the second of a kind makes the header.
	[ -e "$header.proved" ] ||
		{ ! mkdir "${header%/*}" 2>/dev/null && mkdir "$header.claimed" 2>/dev/null && is_worth_a_header && precompile "$@"; }
}

# Exits with the compiler's answer, or returns if the probe must be compiled the plain way.
answer_quickly() { # ARGUMENT...
	forced='' previous='' output='' dependencies=''
	# Keep the flags that all probes share. A precompiled header must come first, so it takes in those of -include.
	for argument; do
		shift
		case $previous:$argument in
		-include:./*) forced="$forced#include \"$PWD/$argument\"$newline" ;;
		-include:*) forced="$forced#include \"$argument\"$newline" ;;
		-o:*) output=$argument ;;
		*:-Wp,-M*) dependencies=$argument ;;
		*:-include | *:-o | *:"$probe") ;;
		*:-DKBUILD_MODFILE=*) set -- "$@" -DKBUILD_MODFILE='"probe"' ;;
		*) set -- "$@" "$argument" ;;
		esac
		previous=$argument
	done
	set -- "$@" -g0
	# All probes start with the same two headers, and many with the same third.
	[ -n "$output" ] && { find_header 3 "$@" || find_header 2 "$@"; } || return 0
	status=0
	said=$("$compiler" -include "$header" -Winvalid-pch "$@" ${dependencies:+"$dependencies"} -o "$output" "$probe" 2>&1) || status=$?
	case $status:$said in
	*PCH* | *precompiled* | *.gch* | *"internal compiler error"*) ;;
	[01]:*) printf '%s' "${said:+$said$newline}" >&2 && exit "$status" ;;
	esac
}

newline='
'
for probe; do :; done
case "${probe##*/} $* " in
"testmod.c "*"-c "*) answer_quickly "$@" ;;
"conftest.c "*) ;;
# For this one warning about style, gcc reads every header a second time. A probe keeps it, since it may change the answer.
*".c "*) set -- "$@" -Wno-misleading-indentation ;;
esac
[ ! -e "$links/no-debug" ] || set -- "$@" -g0
exec "$compiler" "$@"
