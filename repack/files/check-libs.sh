#!/bin/sh
# env-libs.sh and the module mofed-libs run this first. It fails if the vendor's libraries cannot stand in
# for Debian's on this node. Otherwise it prints the further variables to set, as NAME=VALUE.
set -u
PATH=/usr/bin:/bin LC_ALL=C
export PATH LC_ALL
unset LD_LIBRARY_PATH LD_PRELOAD
prefix=@PREFIX@
libraries=@LIBRARIES@

# complaints prints the loader's errors for some files. Debian's indexes list no symbols, so only the loader can tell.
complaints() {
	path=$1
	shift
	LD_LIBRARY_PATH=$path ldd -r "$@" 2>&1 | grep -E 'not found|undefined symbol'
}

# These stand for Debian's RDMA and MPI packages.
set --
for file in /usr/bin/ib_write_bw /usr/bin/ibv_devinfo /usr/bin/rping /usr/bin/ucx_info /usr/bin/ucx_perftest /usr/sbin/ibnetdiscover \
	/usr/lib/*/libfabric.so.1 /usr/lib/*/libmpich.so.12 /usr/lib/*/libmpi.so.40 /usr/lib/*/openmpi/lib/openmpi*/mca_pml_ucx.so; do
	[ ! -f "$file" ] || set -- "$@" "$file"
done
# Debian's UCX starts even if these do not load, and then uses TCP. The vendor's UCX has its own.
for file in /usr/lib/*/ucx/libuct_ib.so.0 /usr/lib/*/ucx/libuct_rdmacm.so.0; do
	[ ! -f "$file" ] || [ -e "$prefix/lib/libuct.so.0" ] || set -- "$@" "$file"
done
broken=
if [ $# -gt 0 ] && complaints "$libraries" "$@" >/dev/null; then
	for file; do
		first=$(complaints "$libraries" "$file" | grep -vxF -e "$(complaints '' "$file")" | head -n 1)
		[ -z "$first" ] || broken="$broken
  $file: ${first#"$file: "}"
	done
fi
if [ -n "$broken" ]; then
	cat >&2 <<END
mofed-libs: nothing was changed, because these files of Debian's do not load on the vendor's libraries:$broken
The vendor's own programs need only "$prefix/env.sh" or the module "mofed". For Debian's, install a release that fits this Debian.
To run one program on the vendor's libraries anyway: LD_LIBRARY_PATH=$libraries PROGRAM
END
	exit 1
fi

# provider names the plug-in of libibverbs that serves a device.
provider() {
	driver=$(readlink "$1/device/driver" || cat "$1/node_desc")
	case ${driver##*/} in
	mlx4*) echo mlx4 ;;
	mlx5*) echo mlx5 ;;
	bnxt_en) echo bnxt_re ;;
	hfi1) echo hfi1verbs ;;
	hns3) echo hns ;;
	i40e | ice | idpf) echo irdma ;;
	ib_mthca) echo mthca ;;
	ib_qib) echo ipathverbs ;;
	qede) echo qedr ;;
	'Software iWARP'*) echo siw ;;
	*) echo "${driver##*/}" ;;
	esac
}

for device in /sys/class/infiniband/*; do
	if [ ! -e "$device" ] || [ ! -e "$prefix/lib/libibverbs.so.1" ]; then continue; fi
	name=$(provider "$device")
	set -- "$prefix/lib/libibverbs/lib$name"-rdmav*.so
	[ -e "$1" ] || echo "mofed-libs: warning: programs will not see ${device##*/}, because the vendor's libibverbs has no $name provider here. To use that adapter, do not opt in." >&2
done

# choose sets a parameter of Open MPI, unless the user has, or the administrator has changed it from Debian's value.
choose() {
	name=$1 value=$2 debians=${3-}
	printenv "OMPI_MCA_$name" >/dev/null ||
		settings "$name" "${HOME-}/.openmpi/mca-params.conf" | grep -q . ||
		settings "$name" "$system" | grep -qvxF "$name=$debians" ||
		echo "OMPI_MCA_$name=$value"
}

settings() { [ ! -r "$2" ] || sed 's/#.*//; s/[[:space:]"]//g' "$2" | grep "^$1="; }

system=/etc/openmpi/openmpi-mca-params.conf
if [ -e "$system" ]; then
	# Debian switches UCX off.
	if choose pml ucx ^ucx | grep .; then
		choose osc ^pt2pt ^ucx,pt2pt
		# Without these, Open MPI refuses UCX on a node that has no NVIDIA adapter.
		choose pml_ucx_tls any
		choose pml_ucx_devices any
	fi
fi
# mpirun hands OMPI_* to other hosts, but not LD_LIBRARY_PATH, and all ranks need the same UCX. Its parameters
# for that would make it refuse the user's own -x or mca_base_env_list. The second line is for Open MPI 5.
choose orte_launch_agent "$prefix/libexec/with-libs orted"
printenv PRTE_MCA_prte_launch_agent >/dev/null || echo "PRTE_MCA_prte_launch_agent=$prefix/libexec/with-libs prted"
