#!/usr/bin/env bash
# The instructions that H5KEEL_REPORT adds to HDF5's calls, counted by Callgrind on one rank. The kernel's are not counted.
# It fails past 1%, and a fixed allowance for writing the record.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
command -v valgrind >/dev/null || skip "Valgrind is absent: run 'make setup'"
[[ $H5KEEL_PROFILE == release ]] || skip "it needs H5KEEL_PROFILE=release"

"${H5PCC[@]}" -O2 -o h5load "$ROOT/benches/workloads/h5load.c" -lm -lpthread

# Under Callgrind the storage can seem slow, which would give one run other rounds than the next.
export H5KEEL_ROUND_SIZE=512KiB

# instructions REPORT CASE SCALE
instructions() {
    LD_BIND_NOW=1 H5KEEL_REPORT=$1 "${MPIEXEC[@]}" -n 1 valgrind --quiet --tool=callgrind --read-inline-info=no \
        --toggle-collect='H5*' --callgrind-out-file=counts ./h5load "$2" write load.h5 "$3" >log 2>&1 || fail "$(<log)"
    sed -n 's/^summary: //p' counts
}

for run in "slab 0.005" "field 0.1" "append-deflate 0.02" "many-datasets 0.4"; do
    without=$(instructions off "${run% *}" "${run#* }")
    with=$(instructions report.jsonl "${run% *}" "${run#* }")
    awk -v run="$run" -v a="$without" -v b="$with" 'BEGIN { printf "%-20s %12d + %8d  %.2f%%\n", run, a, b - a, 100 * (b - a) / a }'
    ((with - without <= without / 100 + 300000)) || fail "the report costs too much"
done
