package testroot

// Killer is a script that ends mofedeb, and all processes from there down to its caller, at the point that /kill-at names.
// A point is the script's argument or, if it is a maintainer script, SCRIPT or PACKAGE.SCRIPT.
const Killer = `#!/bin/sh
[ -e /kill-at ] || exit 0
case $(cat /kill-at) in
"${DPKG_MAINTSCRIPT_NAME:-$1}" | "$DPKG_MAINTSCRIPT_PACKAGE.$DPKG_MAINTSCRIPT_NAME") rm /kill-at ;;
*) exit 0 ;;
esac
pid=$PPID doomed=$PPID
until [ "$(cat /proc/$pid/comm)" = mofedeb ]; do
	pid=$(sed -n 's/^PPid:\t//p' /proc/$pid/status)
	[ "$pid" -gt 1 ] || exit 1
	doomed="$pid $doomed"
done
kill -KILL $doomed
`
