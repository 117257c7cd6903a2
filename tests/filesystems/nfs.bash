# shellcheck shell=bash disable=SC2034 # The lab reads these variables.
#
# Linux's NFS server, over ext4 in memory. Its lease and grace periods are short, so that the trials can outwait them.

PACKAGES=(nfs-kernel-server) GUEST_MIB=1536 OPERATIONS=RPCs GRACE_SECONDS=10

nfsd_start() {
    exportfs -o rw,sync,no_root_squash,no_subtree_check,fsid=0 "$NETWORK:$EXPORT"
    rpc.nfsd --host "$SERVER" --grace-time "$GRACE_SECONDS" --lease-time 15 4
}

nfsd_stop() {
    rpc.nfsd 0
    exportfs -ua
    exportfs -f
}

server_up() {
    modprobe -a nfsd nfsv3 nfsv4 ext4 crc32c_generic
    modprobe brd rd_nr=1 rd_size=$((256 * 1024))
    mkfs.ext4 -q -m 0 /dev/ram0
    mount /dev/ram0 "$EXPORT"
    # The packages' own scripts, which would make these accounts and files, have not run.
    printf '%s:x:%d:65534::/:/bin/false\n' _rpc 990 statd 991 >>/etc/passwd
    mount -t tmpfs state /var/lib/nfs
    mkdir /var/lib/nfs/{sm,sm.bak,v4recovery} /run/rpcbind
    touch /var/lib/nfs/{etab,rmtab}
    : >/etc/exports
    mount -t nfsd nfsd /proc/fs/nfsd
    echo $((1 << 20)) >/proc/fs/nfsd/max_block_size
    echo "$GRACE_SECONDS" >/proc/sys/fs/nfs/nlm_grace_period
    rpcbind
    rpc.statd --no-notify
    rpc.mountd
    # Through this socket the clients' lockd would register with the server's portmapper, and every lock would hang.
    rm /run/rpcbind.sock
    nfsd_start
}

# nfs_mount CLIENT VERSION PATH: without `nosharecache`, the mounts of one kernel would share their caches.
nfs_mount() {
    on "$1" mount -t nfs -o "nosharecache,vers=$2" "$SERVER:$3" "$MNT"
}

# Leaves 200 KiB free.
server_fill() {
    fallocate -l "$(($(stat -f -c '%a * %S' "$EXPORT") - (1 << 20)))" "$EXPORT/filler"
    cat /dev/zero >>"$EXPORT/filler" 2>/dev/null || true
    truncate -s -200K "$EXPORT/filler"
    sync -f "$EXPORT"
}

count_operations() { awk '$1 == "rpc" { print $2 }' /proc/net/rpc/nfsd; }
