# shellcheck shell=bash
#
# NFS 4.2, with default options.

# shellcheck source=tests/filesystems/nfs.bash
source "$LAB/nfs.bash"

client_mount() { nfs_mount "$1" 4.2 /; }

# What the server has not synced is lost. The ioctl is EXT4_IOC_SHUTDOWN, with EXT4_GOING_FLAGS_NOLOGFLUSH.
server_crash() {
    nfsd_stop
    perl -e 'open $disk, "<", $ARGV[0]; $how = pack "L", 2; ioctl $disk, 0x8004587d, $how or die $!' "$EXPORT"
    umount "$EXPORT"
    mount /dev/ram0 "$EXPORT"
    nfsd_start
}
