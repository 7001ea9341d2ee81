# Stands in for gcc during a compile. The vendor's configure compiles a thousand probes that start with
# the same headers, so those are precompiled. All other work, and any probe in doubt, is compiled the plain way.
compiler=${0##*/}
links=${0%/*}
PATH=${PATH#*"$links":}

# Prints a probe's start, if that holds only what may be read twice.
prelude() { # FILE
	awk '!/^(#define .*[^\\]|\/\*[^*]*\*\/|#include <linux\/(module|kernel)\.h>)?$/ { exit }
		{ print }
		/^#include <linux\/kernel/ { found = 1; exit }
		END { exit !found }' "$1"
}

# The header counts only if gcc makes it, and then a known probe with it, without a word.
precompile() { # FLAG...
	printf '%s' "$text" >"$header" &&
		said=$("$compiler" "$@" -x c-header -o "$header.gch" "$header" 2>&1) && [ -z "$said" ] &&
		said=$(echo 'u64 known = ULONG_MAX;' | "$compiler" -include "$header" -Winvalid-pch "$@" -x c -o "$header.o" - 2>&1) && [ -z "$said" ] &&
		: >"$header.proved"
}

# Exits with the compiler's answer, or returns if the probe must be compiled the plain way.
answer_quickly() { # ARGUMENT...
	text='' previous='' output='' dependencies=''
	# Keep the flags that all probes share. A precompiled header must come first, so it takes in those of -include.
	for argument; do
		shift
		case $previous:$argument in
		-include:./*) text="$text#include \"$PWD/$argument\"$newline" ;;
		-include:*) text="$text#include \"$argument\"$newline" ;;
		-o:*) output=$argument ;;
		*:-Wp,-M*) dependencies=$argument ;;
		*:-include | *:-o | *:"$probe") ;;
		*:-DKBUILD_MODFILE=*) set -- "$@" -DKBUILD_MODFILE='"probe"' ;;
		*) set -- "$@" "$argument" ;;
		esac
		previous=$argument
	done
	set -- "$@" -g0
	[ -n "$output" ] && text=$text$(prelude "$probe")$newline || return 0
	key=$(printf '%s\n' "$PWD" "$compiler" "$@" "$text" | md5sum)
	header=$links/${key%% *}/prelude.h
	if [ ! -e "$header.proved" ]; then
		# The first probe of a kind may be the only one, so the second makes the header.
		! mkdir "${header%/*}" 2>/dev/null && mkdir "$header.claimed" 2>/dev/null && precompile "$@" || return 0
	fi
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
"conftest.c "*"-c "* | "testmod.c "*"-c "*) answer_quickly "$@" ;;
esac
[ ! -e "$links/no-debug" ] || set -- "$@" -g0
exec "$compiler" "$@"
