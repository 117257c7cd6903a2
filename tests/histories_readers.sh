#!/usr/bin/env bash
# histories_readers.sh [long]: readers never get a wrong value beside a writer that frees and reuses space, with locks or
# without. tests/histories/readers.c describes both sides.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
# Otherwise the MPI library of stock 2.2.0 spins for 0.4 s in each process, as it hooks the memory allocator.
export UCX_MEM_EVENTS=no
compile=(-I"$ROOT/capi-tests" "$ROOT/tests/histories/readers.c")
build readers "${compile[@]}"
build_on_stock readers "${compile[@]}"
readers=(readers-* readers)

# beside locks|none RANKS STEPS REOPEN_EVERY NODE_K: a reader on each library runs beside the one writer.
beside() {
    local reader status=0 prompt prompt_tried slow slow_tried
    local -A processes
    unset HDF5_USE_FILE_LOCKING
    [[ $1 == locks ]] || export HDF5_USE_FILE_LOCKING=FALSE
    rm -f shared.h5*
    for reader in "${readers[@]}"; do
        "${TIMEOUT[@]}" "./$reader" read shared.h5 >"counts of $reader" &
        processes[$reader]=$!
    done
    launch "$2"
    "${launcher[@]}" ./readers write shared.h5 "${@:3}" || { status=$? && echo "the writer failed"; }
    : >shared.h5.done
    for reader in "${readers[@]}"; do
        wait "${processes[$reader]}" || { status=$? && echo "$reader ended with status $status"; }
    done
    ((status == 0))
    passes_check shared.h5
    for reader in "${readers[@]}"; do
        read -r prompt prompt_tried slow slow_tried <"counts of $reader"
        figure "$reader: $prompt of $prompt_tried prompt reads succeeded, and $slow of $slow_tried slow ones"
    done
}

steps=200
[[ ${1:-} != long ]] || steps=1000
tally "no locks, flushes" beside none 0 $steps 0 2
tally "no locks, reopens" beside none 0 $steps 3 2
tally "locks, flushes and reopens" beside locks 0 $steps 10 2
if [[ ${1:-} == long ]]; then
    tally "no locks, a reopen at each step" beside none 0 $steps 1 2
    tally "no locks, nodes of the default size" beside none 0 $steps 50 32
    tally "locks, flushes" beside locks 0 $steps 0 2
    tally "locks, a reopen at each step" beside locks 0 300 1 32
    tally "no locks, 2 ranks" beside none 2 300 20 2
    tally "locks, 2 ranks" beside locks 2 300 20 2
fi
summarize
