#!/usr/bin/env bash
# At most 64 MiB a rank beyond the program's own buffer, writing and reading, however large the job.

export H5KEEL_TEST_TIMEOUT=${H5KEEL_TEST_TIMEOUT:-900}
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"

"${H5PCC[@]}" -O2 -o h5load "$ROOT/benches/workloads/h5load.c" -lm -lpthread

for run in "slab 4.3" "field-chunks 10" "append 10" "append-deflate 10" "particle-records 1" "interleaved 1"; do
    for way in write read; do
        line=$("${MPIEXEC[@]}" -n 2 ./h5load "${run% *}" "$way" load.h5 "${run#* }")
        echo "$line"
        [[ $line =~ extra_mib=([0-9]+)\ wrong=0$ ]] || fail "wrong values"
        ((BASH_REMATCH[1] <= 64)) || fail "more than 64 MiB"
    done
    rm load.h5
done
