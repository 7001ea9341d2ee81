case $1 in
fix) # HEADERS
	# shellcheck disable=SC2034 # for compiles
	headers=$2
	fix_source
	;;
check) # MODULE...: a vendor's build script may carry on after errors.
	shift
	for module; do
		[ -s "$module" ] || { echo "*** $module was not built" >&2 && exit 1; }
	done
	;;
explain) # PID: DKMS only names make.log, so its own terminal or pipe gets the error too.
	error=$(first_error make.log)
	printf '%s\n' "$error"
	[ -f "/proc/$2/fd/2" ] || printf '\n%s\n' "$error" >>"/proc/$2/fd/2"
	exit 1
	;;
esac
