#!/usr/bin/env bash
# Real MPI between two hosts of two ranks each: network namespaces on this machine, with their own host names.
# h5keel must see two nodes, and stock must read what the exchange between them wrote.

export H5KEEL_TEST_MPI=openmpi
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
hosts=("keel$$a" "keel$$b")

clean_up() {
    local host
    for host in "${hosts[@]}"; do ip netns delete "$host" 2>/dev/null || true; done
    rm -rf "$SCRATCH"
}
trap clean_up EXIT
{
    ip netns add "${hosts[0]}" && ip netns add "${hosts[1]}" && unshare --uts true &&
        ip link add keel netns "${hosts[0]}" type veth peer name keel netns "${hosts[1]}"
} 2>/dev/null || skip "network namespaces cannot be made here"
for n in 0 1; do
    ip -n "${hosts[n]}" address add "192.0.2.$((n + 1))/24" dev keel
    ip -n "${hosts[n]}" link set keel up
    ip -n "${hosts[n]}" link set lo up
done

# Stands in for ssh.
cat >enter <<'END'
#!/bin/sh
host=$1 && shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host && $*"
END
chmod +x enter
"${H5PCC[@]}" -O2 -o ours "$ROOT/benches/workloads/h5load.c" -lm -lpthread
"${STOCK1_CC[@]}" -O2 -o stock "$ROOT/benches/workloads/h5load.c" -lm -lpthread

# across MAPPING CASE SCALE
across() {
    local way launch=(
        "${MPIEXEC[@]}" --mca plm_rsh_agent "$PWD/enter" --mca pml ob1 --mca btl "self,vader,tcp" --mca if_base_do_not_resolve 1
        --mca mpi_yield_when_idle 1 --bind-to none --host "${hosts[0]}:2,${hosts[1]}:2" --map-by "$1" -x H5KEEL_LOG=info -n 4
    )
    for way in write read; do
        ./enter "${hosts[0]}" "${launch[@]@Q}" ./ours "$2" "$way" load.h5 "$3" 2>&1 | tee log
        grep -q 'on 4 ranks, 2 nodes' log
        grep -q ' wrong=0$' log
    done
    "${MPIEXEC[@]}" -n 4 ./stock "$2" read load.h5 "$3" | grep ' wrong=0$'
    passes_check load.h5
}

# The small `interleaved` has parcels that a node's leader relays; the others go between nodes directly.
tally "interleaved" across slot interleaved 0.0005
tally "field, ranks dealt out in turn" across node field 0.02
tally "field-chunks" across slot field-chunks 0.03
tally "field-deflate" across slot field-deflate 0.15
summarize
