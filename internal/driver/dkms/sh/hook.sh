case $1 in
failed) # DIRECTORY KERNEL: the GPU driver's build also looks for symbols in DIRECTORY.
	rm -f "$2/Module.symvers"
	drop_headers "/usr/src/ofa_kernel/$(uname -m)/$3"
	drop_headers "/usr/src/ofa_kernel/$3"
	exit 1
	;;
installed) # KERNEL [THE VENDOR'S OWN SCRIPT...]
	kernel=$2
	shift 2
	if [ $# != 0 ]; then
		script=./$1
		shift
		"$script" "$@" || true
	fi
	sync_peermem "$kernel"
	;;
esac
