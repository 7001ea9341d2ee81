vendors_script() { # [SCRIPT ARGUMENT...]
	[ $# != 0 ] || return 0
	script=./$1
	shift
	"$script" "$@" || true
}

case $1 in
built) # STAGE KERNEL [THE VENDOR'S OWN SCRIPT...]
	stage=$2 kernel=$3 kept=../$3/$(uname -m)/headers
	shift 3
	export mofed_target="$kernel" PATH="$PWD/mofed-bin:$PATH"
	vendors_script "$@"
	for headers in "$stage/$(uname -m)/$kernel" "$stage/$kernel" "$stage/default"; do
		[ -s "$headers/Module.symvers" ] || continue
		grep -rlIZF "$stage" "$headers/" | xargs -0r sed -i "s#$stage#/usr/src/ofa_kernel#g"
		mv -T "$(readlink -f "$headers")" "$kept"
		break
	done
	;;
installed) # KERNEL [THE VENDOR'S OWN SCRIPT...]
	kernel=$2
	shift 2
	vendors_script "$@"
	[ -n "${mofed_settle_later:-}" ] || /usr/sbin/mofed-dkms installed "$kernel"
	;;
esac
