#!/usr/bin/env bash
# Under real MPI: a rank that is late, a job that never flushes, a rank that runs out of memory, and mandatory locks.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
build trouble

watchdog() {
    "${MPIEXEC[@]}" -n 2 env H5KEEL_WARN_AFTER=0.2 ./trouble late 1 3 2>errors
    grep -E '^h5keel: rank 0 on .+ has waited [0-9]+ s in H5Fflush on "trouble.h5" for rank 1$' errors
}

# give_up LATE_RANK
give_up() {
    if "${MPIEXEC[@]}" -n 2 env H5KEEL_TIMEOUT=3 ./trouble late "$1" 10000 2>errors; then fail "the job did not abort"; fi
    grep -E "^h5keel: rank $((1 - $1)) .* for rank $1.*; aborting, as H5KEEL_TIMEOUT asks" errors
    appears 0 Error <(h5dump -H trouble.h5 2>&1)
    was_never_flushed trouble.h5
}

# never_flushes SETTING PATTERN LAUNCHER...: what stock finds after the kill.
never_flushes() {
    rm -f trouble.h5
    if "${@:3}" env H5KEEL_COMMIT_EVERY="$1" ./trouble die; then fail "the job was not killed"; fi
    /usr/bin/python3 -c 'import h5py; print([series[:10].tolist() for series in h5py.File("trouble.h5").values()])' >found
    appears 1 "$2" found
    [[ $1 != off ]] || { was_never_flushed trouble.h5 && return; }
    "$H5KEEL_PREFIX/bin/h5keel" check --data trouble.h5 >found
    appears 1 '^note: .* it was never closed' found
}

memory() {
    "${MPIEXEC[@]}" -n 2 ./trouble memory >failed 2>errors || { cat errors && fail "the job ended"; }
    appears 1 '^(2 )+0 $' failed
    grep -E 'rank 0 on .* failed: .*memory' errors
}

mandatory_locks() {
    build_preload smb_client
    "${TIMEOUT[@]}" env LD_PRELOAD="$PWD/smb_client.so" ./trouble late 0 0
    passes_check trouble.h5
}

tally "a long wait is reported" watchdog
tally "H5KEEL_TIMEOUT, rank 1 late" give_up 1
tally "H5KEEL_TIMEOUT, rank 0 late" give_up 0
tally "no commit unasked" never_flushes off '^\[\]$' "${MPIEXEC[@]}" -n 2
tally "H5KEEL_COMMIT_EVERY, 2 ranks" never_flushes 0.1 '^\[\[1, 2, .*, 10\]\]$' "${MPIEXEC[@]}" -n 2
tally "H5KEEL_COMMIT_EVERY, serial" never_flushes 0.1 '^\[\[1, 2, .*, 10\]\]$' "${TIMEOUT[@]}"
tally "out of memory on one rank" memory
tally "a mount whose locks are mandatory" mandatory_locks
summarize
