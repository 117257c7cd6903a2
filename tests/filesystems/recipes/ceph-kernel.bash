# shellcheck shell=bash disable=SC2034 # The lab reads these variables.
#
# CephFS through Linux's own client. Without `noshare`, the mounts of one kernel would be one client.

# shellcheck source=tests/filesystems/ceph.bash
source "$LAB/ceph.bash"
GUEST_MIB=2560

client_mount() {
    modprobe -a crc32c_generic ceph
    on "$1" mount -i -t ceph -o noshare,name=admin,mount_timeout=600 "$SERVER:6789:/" "$MNT"
}
