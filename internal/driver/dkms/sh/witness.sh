# Usage: mofed-witness FILE [THE MODULE'S OWN POST_BUILD...]
# Creates FILE if the compile in this directory has read OFED's headers.
if grep -rqsF --include='.*.cmd' /usr/src/ofa_kernel .; then touch "$1"; fi
[ $# != 1 ] || exit 0
script=./$2
shift 2
exec "$script" "$@"
