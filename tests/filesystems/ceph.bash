# shellcheck shell=bash disable=SC2034 # The lab reads these variables.
#
# The servers of CephFS: one monitor, one OSD in memory and one MDS. There is no manager, and so no telemetry.

PACKAGES=(ceph-mon ceph-osd ceph-mds ceph-fuse) OPERATIONS='OSD operations and MDS messages'

# ask_daemon NAME COMMAND: through its socket, since the `ceph` command takes seconds to start in the guest.
ask_daemon() {
    perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new("/run/ceph/$ARGV[0].asok") or exit 1;
        print $s qq({"prefix": "$ARGV[1]"}\0); read $s, $length, 4; read $s, $text, unpack "N", $length; print $text' "$@"
}

mds_is_active() { [[ $(ask_daemon mds.a status) =~ \"state\":\ *\"up:active ]]; }

server_up() {
    local id monitor="[v2:$SERVER:3300,v1:$SERVER:6789]"
    id=$(</proc/sys/kernel/random/uuid)
    mkdir -p /etc/ceph /run/ceph/{mon,osd,mds}
    # Without authentication, a monitor that offers only the first protocol refuses clients at random.
    # The long grace periods keep a busy machine from looking like a dead server.
    cat >/etc/ceph/ceph.conf <<END
[global]
fsid = $id
mon_host = $monitor
public_network = $NETWORK
auth_cluster_required = none
auth_service_required = none
auth_client_required = none
mon_data = /run/ceph/mon
osd_data = /run/ceph/osd
mds_data = /run/ceph/mds
log_file = /run/ceph/\$name.log
admin_socket = /run/ceph/\$name.asok
osd_objectstore = memstore
memstore_device_bytes = $((2 << 30))
osd_crush_chooseleaf_type = 0
osd_pool_default_size = 1
osd_class_load_list = *
mon_data_avail_crit = 0
mds_beacon_grace = 900
osd_heartbeat_grace = 900
ms_async_op_threads = 1
[client]
admin_socket =
END
    monmaptool --create --addv a "$monitor" --fsid "$id" /run/ceph/monmap
    ceph-mon -i a --mkfs --monmap /run/ceph/monmap
    ceph-mon -i a
    # A lost client is given up after 30 s, the least that Ceph allows. By default that takes 60 s, and its eviction 300 s.
    printf '%s\n' "osd create $id" 'osd pool create data 1' 'osd pool create meta 1' 'fs new lab meta data' \
        'fs set lab session_timeout 30' 'fs set lab session_autoclose 30' | /usr/bin/python3 /usr/bin/ceph
    ceph-osd -i 0 --osd-uuid "$id" --mkfs
    ceph-osd -i 0
    ceph-mds -i a
    within $((PATIENCE * 3)) mds_is_active
}

count_operations() {
    { ask_daemon osd.0 'perf dump' && ask_daemon mds.a 'perf dump'; } |
        grep -oE '"(op|handle_client_request|handle_client_caps)": *[0-9]+' | awk -F: '{ n += $2 } END { print n + 0 }'
}
