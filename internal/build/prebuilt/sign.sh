#!/bin/sh
# Signs the modules in /mofedeb/out. Usage: sign.sh KERNEL
set -eu
build=/lib/modules/$1/build
hash=$(sed -n 's/^CONFIG_MODULE_SIG_HASH="\(.*\)"$/\1/p' "$build/.config")
[ -n "$hash" ] || { echo "kernel $1 does not check module signatures" >&2 && exit 1; }
find /mofedeb/out -name '*.ko' | while read -r module; do
	"$build/scripts/sign-file" "$hash" /mofedeb/key /mofedeb/certificate "$module"
done
