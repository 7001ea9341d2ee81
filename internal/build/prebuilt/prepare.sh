#!/bin/sh
# Downloads all that some DKMS packages need, so that they can compile with no network.
# Usage: prepare.sh PACKAGE...
set -eu
# With copy:, the packages are checked and cached now, like those from the mirror.
echo 'deb [trusted=yes] copy:/mofedeb/apt ./' >/etc/apt/sources.list.d/mofedeb.list
apt-get -qq update
apt-get -qy --download-only install "$@"

# DKMS would sign with a key that ends with this root.
mkdir -p /etc/dkms/framework.conf.d
echo 'sign_file=/nonexistent' >/etc/dkms/framework.conf.d/mofedeb.conf
