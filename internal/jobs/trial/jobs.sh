#!/bin/sh
# Runs jobs side by side, and writes their results to stdout as a tar archive: N holds the
# output of job N, and N.status its exit status. A job whose file is absent has neither.
# Usage: jobs.sh SECONDS AT-ONCE, with NUMBER, FILE and COMMAND of each job on stdin, null-terminated.
set -eu
results=$(mktemp -d -p /run)
# shellcheck disable=SC2016 # for the inner shell
xargs -0 -n 3 -P "$2" sh -c '
	[ -e "$3" ] || [ -L "$3" ] || exit 0
	home=$(mktemp -d) && cd "$home" || exit 0
	ulimit -c 0; ulimit -f 65536
	eval "timeout -k 1 $1 env -i HOME=$home $4" >"$0/$2" 2>&1 </dev/null
	echo $? >"$0/$2.status"' "$results" "$1" 2>/dev/null
tar -C "$results" --warning=none -c . || [ $? = 1 ] # a daemon may still be writing
rm -rf "$results"
