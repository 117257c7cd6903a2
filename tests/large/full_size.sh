#!/usr/bin/env bash
# The quick tests of appends and of h5load's cases, at the sizes that users reported; all of capi-tests/
# under Open MPI; and the simulation's whole table.

export H5KEEL_TEST_TIMEOUT=${H5KEEL_TEST_TIMEOUT:-900}
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"

four_ranks() {
    use_mpi openmpi
    "${H5PCC[@]}" -O2 -o ours "$ROOT/benches/workloads/h5load.c" -lm -lpthread
    "${STOCK1_CC[@]}" -O2 -o stock "$ROOT/benches/workloads/h5load.c" -lm -lpthread
    "${MPIEXEC[@]}" -n 4 ./ours "$1" write load.h5
    "${MPIEXEC[@]}" -n 4 ./stock "$1" read load.h5
}

tally "h5load" env H5KEEL_TEST_SCALE=1 "$ROOT/tests/h5load.sh"
tally "append on 4 ranks" four_ranks append
tally "append-deflate on 4 ranks" four_ranks append-deflate
tally "uneven appends" env H5KEEL_TEST_SCALE=10 "$ROOT/tests/appends.sh"
tally "capi-tests under Open MPI" env H5KEEL_TEST_MPI=openmpi "$ROOT/capi-tests/run"
tally "growth" keel_make cargo-test CARGO_TESTS="--test simulated -- --ignored growth"
summarize
