# shellcheck shell=bash
#
# The lab's hosts. The clients c0 to c9 each have their own network, host name and mounts, and start when they are first
# needed. The servers stay outside them, at $SERVER. All share /run, but for the file system under test at $MNT.

# shellcheck disable=SC2034 # For the recipes.
NETWORK=192.0.2.0/24 SERVER=192.0.2.254 MNT=/run/shared EXPORT=/run/export

export HOME=/run/tmp TMPDIR=/run/tmp
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_plm=rsh OMPI_MCA_plm_rsh_agent=$LAB/on OMPI_MCA_plm_rsh_no_tree_spawn=1 OMPI_MCA_if_base_do_not_resolve=1
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_rmaps_base_oversubscribe=1
# These spare a launch its search for hardware.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_mtl=^ofi,psm,psm2 OMPI_MCA_osc=pt2pt
export HWLOC_COMPONENTS=-linuxio,-pci,-opencl,-gl PMIX_MCA_gds=hash
export NAP_MICROSECONDS=$((GUEST_MIB ? 1000 : 100))

address_of() { echo "192.0.2.$((${1#c} + 1))"; }

# on CLIENT COMMAND...
on() {
    nsenter --target "$(<"/run/hosts/$1")" --net --uts --mount --wd=/run/lab "${@:2}"
}

# within SECONDS COMMAND...: repeats the command until it succeeds.
within() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "after $1 s, this still fails: ${*:2}"
        sleep 0.1
    done
}

# A mount that failed would leave one local folder for all clients, on which every trial passes.
attach() {
    client_mount "$1"
    on "$1" mountpoint -q "$MNT" || fail "$1 did not mount the file system"
}

is_asleep() { [[ $(<"/proc/$1/comm") == sleep ]]; }

# need_clients CLIENT...: a sleeping process holds each one's namespaces.
need_clients() {
    local client holder
    for client; do
        [[ ! -e /run/hosts/$client ]] || continue
        unshare --net --uts --mount sleep infinity &>/dev/null &
        holder=$!
        disown
        within "$PATIENCE" is_asleep "$holder"
        echo "$holder" >"/run/hosts/$client"
        ip link add "$client" master lab up type veth peer name eth0 netns "$holder"
        # A client that kept the server's disk mounted would keep it from crashing.
        on "$client" sh -ec "umount $EXPORT 2>/dev/null || true; hostname $client
            ip link set lo up; ip address add $(address_of "$client")/24 dev eth0; ip link set eth0 up"
        attach "$client"
    done
}

# remount CLIENT...: they forget all that they have cached.
remount() {
    local client
    for client; do
        # A rank that was killed can take a while to let go of its files.
        within "$PATIENCE" on "$client" "${TIMEOUT[@]}" umount --quiet "$MNT"
        attach "$client"
    done
}

unplug() { ip link set "$1" nomaster; }
plug() { ip link set "$1" master lab; }

# Ends every process of a client. After `unplug`, the server hears nothing of it.
power_off() {
    local process
    for process in /proc/[0-9]*; do
        if [[ $process/ns/net -ef /proc/$(<"/run/hosts/$1")/ns/net ]]; then echo "${process#/proc/}"; fi
    done | tac | xargs kill -KILL 2>/dev/null || true
}

# mpi CLIENT,CLIENT... ARGUMENT...: mpiexec, with one rank for each name.
mpi() {
    on "${1%%,*}" timeout -k 5 "${MPI_SECONDS:-$PATIENCE}" mpiexec.openmpi --host "$1" -x LD_PRELOAD=/run/lab/nap.so "${@:2}" </dev/null
}

# Starts the network and the servers. What they print is shown only if they fail.
lab_up() {
    local n status
    mkdir -p /run/{hosts,jobs,tmp} "$MNT" "$EXPORT"
    cd /run/tmp || exit
    # No name is looked up beyond the lab.
    rm -f /etc/hosts /etc/resolv.conf
    {
        echo "127.0.0.1 localhost"
        echo "$SERVER server"
        for n in {0..9}; do echo "192.0.2.$((n + 1)) c$n"; done
    } >/etc/hosts
    hostname server
    ip link set lo up
    # Without an address of its own, a bridge changes it as clients come and go.
    ip link add lab address 02:00:00:00:00:01 type bridge
    ip address add "$SERVER/24" dev lab
    ip link set lab up
    set +e
    (set -e && server_up && need_clients c0) &>/run/servers.log
    status=$?
    set -e
    ((status == 0)) || fail "the file system did not start: $(tail -n 40 /run/servers.log)"
}
