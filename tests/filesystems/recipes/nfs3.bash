# shellcheck shell=bash
#
# NFS 3, with default options.

# shellcheck source=tests/filesystems/nfs.bash
source "$LAB/nfs.bash"

# Locks need a portmapper and a statd on each client, with state of their own.
start_lock_services() {
    on "$1" unshare --mount sh -ec 'mount -t tmpfs run /run; mount -t tmpfs state /var/lib/nfs
        mkdir /run/rpcbind /var/lib/nfs/sm /var/lib/nfs/sm.bak; rpcbind; rpc.statd --no-notify'
    touch "/run/$1.statd"
}

client_mount() {
    [[ -e /run/$1.statd ]] || start_lock_services "$1"
    nfs_mount "$1" 3 "$EXPORT"
}

# The server only restarts, and loses nothing: lockd keeps its disk from being unmounted.
server_crash() {
    nfsd_stop
    sleep 2
    nfsd_start
}
