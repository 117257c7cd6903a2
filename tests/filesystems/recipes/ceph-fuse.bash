# shellcheck shell=bash disable=SC2034 # The lab reads these variables.
#
# CephFS through ceph-fuse, with default options.

# shellcheck source=tests/filesystems/ceph.bash
source "$LAB/ceph.bash"
GUEST_MIB=0

client_mount() { on "$1" ceph-fuse "$MNT" &>"/run/$1.log" || fail "$(<"/run/$1.log")"; }
