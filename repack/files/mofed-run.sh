#!/bin/sh
# Runs a command of the vendor's, also where nothing can opt in first: under sudo and cron.
set -eu

# Each line holds a command, its file and its package.
commands='@COMMANDS@'

usage() {
	cat <<'END'
Usage: mofed-run [--libs] COMMAND [ARG]...
       mofed-run --list

Runs NVIDIA's COMMAND, never Debian's of the same name. Any other command runs
as it would after ". @PREFIX@/env.sh".

  --libs  also put the vendor's libraries first, as env-libs.sh does
  --list  print the vendor's commands that are installed
END
}

environment=@PREFIX@/env.sh
if [ "${1-}" = --libs ]; then
	environment=@PREFIX@/env-libs.sh
	shift
fi
case ${1-} in
-h | --help)
	usage
	exit
	;;
--list)
	echo "$commands" | while read -r name file _; do
		[ ! -x "$file" ] || echo "$name"
	done
	exit
	;;
--) shift ;;
-*)
	echo "mofed-run: unknown option $1; see mofed-run --help" >&2
	exit 2
	;;
esac
if [ -z "${1-}" ]; then
	usage >&2
	exit 2
fi

program=$1 lacking=
shift
while read -r name file package; do
	if [ "$name" = "$program" ] && [ -x "$file" ]; then
		program=$file lacking=
	elif [ "$name" = "$program" ]; then
		lacking=${lacking:-$package}
	fi
done <<END
$commands
END
if [ -n "$lacking" ]; then
	echo "mofed-run: the vendor's $program is not installed; run: apt install $lacking" >&2
	exit 127
fi
# shellcheck source=/dev/null
. "$environment"
exec "$program" "$@"
