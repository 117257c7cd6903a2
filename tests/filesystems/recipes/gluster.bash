# shellcheck shell=bash disable=SC2034 # The lab reads these variables.
#
# GlusterFS with default options: one brick, and FUSE clients. The brick is on ext4, because tmpfs would hide the
# alignment that O_DIRECT needs on a disk.

PACKAGES=(glusterfs-server) GUEST_MIB=0 STALE_CACHES=yes OPERATIONS='file operations at the brick'

need_on_host() {
    ((EUID != 0)) || losetup --find &>/dev/null || skip "there is no loop device for the brick"
}

volume() { gluster --mode=script volume "$@"; }

server_up() {
    truncate -s 1G /run/disk
    mkfs.ext4 -q -m 0 /run/disk
    mount -o loop /run/disk "$EXPORT"
    # This hides the volumes of any GlusterFS that the machine itself has.
    mkdir -p /var/lib/glusterd /var/log/glusterfs /run/gluster
    mount -t tmpfs state /var/lib/glusterd
    sed -i "/^end-volume/i\    option transport.socket.bind-address $SERVER" /etc/glusterfs/glusterd.vol
    glusterd
    volume create lab "$SERVER:$EXPORT/brick" force
    volume start lab
}

client_mount() {
    on "$1" glusterfs --volfile-server="$SERVER" --volfile-id=lab --log-file="/run/$1.log" "$MNT"
}

count_operations() {
    [[ -e /run/profiling ]] || volume profile lab start >/run/profiling
    volume profile lab info cumulative | awk '$3 ~ /^[nu]s$/ && $NF !~ /^(FORGET|RELEASE)/ { n += $(NF - 1) } END { print n + 0 }'
}
