# Prints the line that says why a compile stopped, with the source that gcc quotes
# below it. Make's own complaint comes later, and says only that something failed.
# Before its error, configure names its directory in a line that looks like one.
first_error() { # LOG
	for pattern in ': (fatal )?error: |^(ERROR|Error): |undefined reference|^Failed to apply patch|No space left' \
		'(: |command )not found$|\*\*\* '; do
		lines=$(grep -a -v 'configure: error: in .*:$' "$1" | grep -a -E -m 1 -A 2 "$pattern" | sed -E '2,$ { /^ +[0-9]* \|/!d; }' | tr -d '\000')
		[ -z "$lines" ] || break
	done
	echo "The compile stopped at:"
	printf '%s\n' "${lines:-$(tail -n 6 "$1")}" | sed 's|/var/lib/dkms/[^/]*/[^/]*/build/||; s/^/    /' | tr -d '\001-\010\013-\037' | cut -c -400
}
