#!/bin/sh
# Like the vendor's, this carries on after a failed compile, and leaves half a header directory.
echo "#define STANDIN_ABI abi_$(echo "@VERSION@ $1" | tr -c 'a-z0-9\n' _)" >include/rdma/abi.h
make -C "$2" M="$PWD" modules
./ofed_scripts/install_helper

set -e
headers=/usr/src/ofa_kernel/$(uname -m)/$1
rm -rf "$headers"
mkdir -p "$headers"
cp -r include Module.symvers "$headers"
update-alternatives --install /usr/src/ofa_kernel/default ofa_kernel_headers "$headers" 17
[ ! -e /etc/standin/stall-ofed ] || { touch /etc/standin/stalled && sleep 3600; }
