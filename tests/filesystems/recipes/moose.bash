# shellcheck shell=bash disable=SC2034 # The lab reads these variables.
#
# MooseFS: one master, one chunk server in memory, and FUSE clients with default options.

PACKAGES=(moosefs-master moosefs-chunkserver moosefs-client) GUEST_MIB=0 OPERATIONS='FUSE requests'

server_up() {
    local common=(WORKING_USER=root WORKING_GROUP=root DATA_PATH=/run/mfs)
    mkdir -p /run/mfs /etc/mfs
    mount -t tmpfs -o size=4g chunks "$EXPORT"
    cp /var/lib/mfs/metadata.mfs.empty /run/mfs/metadata.mfs
    echo "$NETWORK / rw,alldirs,admin,maproot=0:0" >/etc/mfs/mfsexports.cfg
    echo "$EXPORT" >/etc/mfs/mfshdd.cfg
    printf '%s\n' "${common[@]}" MATO{ML,CS,CL}_LISTEN_HOST="$SERVER" >/etc/mfs/mfsmaster.cfg
    printf '%s\n' "${common[@]}" {MASTER,BIND,CSSERV_LISTEN}_HOST="$SERVER" HDD_LEAVE_SPACE_DEFAULT=1MiB >/etc/mfs/mfschunkserver.cfg
    mfsmaster start
    mfschunkserver start
    need_clients c0
    # By default a chunk wants two copies. One that lacks a copy keeps the next client that writes to it waiting for 30 s.
    on c0 mfssetgoal 1 "$MNT"
    # Deleted files would otherwise keep their space for a day.
    on c0 mfssettrashtime 0 "$MNT"
    # The first write waits until the chunk server has joined.
    on c0 "${TIMEOUT[@]}" dd if=/dev/zero of="$MNT/first" count=1 conv=fsync
}

client_mount() {
    on "$1" mfsmount -H "$SERVER" -o mfsnice=0 "$MNT" &>"/run/$1.log" || fail "$(<"/run/$1.log")"
}

count_operations() {
    local client
    for client; do on "$client" cat "$MNT/.stats"; done | awk '$1 == "fuse_ops:" { n += $NF } END { print n + 0 }'
}
