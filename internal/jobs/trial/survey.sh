#!/bin/sh
# Describes a root: its tree and the digests of /etc in null-terminated fields, or its lookups as lines of NAME<tab>ANSWER.
# Usage: survey.sh tree|digests|lookups
set -eu
case $1 in
tree)
	# What is left out changes on any system that runs.
	find / -regextype posix-extended \
		-regex '/(proc|sys|dev|run|tmp|root|var/(tmp|log|cache|backups|lib/apt|lib/dpkg))' -prune -o \
		-regex '/etc/(ld\.so\.cache|\.pwd\.lock|(passwd|group|g?shadow|sub[ug]id)-?)|/boot/initrd\.img.*' -o \
		-printf '%p\0%y\0%m %U:%G\0%s\0%T@\0%l\0'
	;;
digests)
	find /etc -type f -exec md5sum --zero {} +
	;;
lookups)
	# A login shell, since a package could change its PATH.
	# shellcheck disable=SC2016 # for that shell
	find /usr/bin /usr/sbin -mindepth 1 -maxdepth 1 -printf '%f\n' |
		sh -lc 'while read -r name; do printf "command %s\t" "$name"; command -v -- "$name" || echo; done'
	ldconfig -X
	ldconfig --print-cache | sed -n 's/^\t\([^ ]*\) .* => /library \1\t/p'
	printf 'the libraries of /usr/bin/true\t%s\n' "$(env -i ldd /usr/bin/true | sed 's/ (0x.*//' | xargs)"
	;;
esac
