#!/bin/sh
# Starts each command of the packages that are named. Without an adapter most
# end with an error of their own; one that cannot be loaded, or crashes, fails.
set -eu

cd "${AUTOPKGTEST_TMP:-/tmp}"
dpkg-query --listfiles "$@" | grep -E '/s?bin/[^/]+$' | {
	started=0 failed=0
	while read -r command; do
		[ ! -d "$command" ] || continue
		status=0
		output=$(timeout --kill-after=5 30 "$command" --help 2>&1 </dev/null) || status=$?
		case $status in
		126 | 127 | 132 | 135 | 139)
			printf '%s ended with the status %s:\n%s\n' "$command" "$status" "$output"
			failed=$((failed + 1))
			;;
		*) started=$((started + 1)) ;;
		esac
	done
	echo "$started commands started, and $failed did not."
	[ "$started" -gt 0 ] && [ "$failed" -eq 0 ]
}
