#!/usr/bin/env bash
# background.sh [SEED...]: the fault, kill, random and history tests with H5KEEL_BACKGROUND, and the programs in which ranks
# must see each other's writes. With 16 KiB even small writes go to the thread, and most calls write more than that.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
(($#)) || set -- {1..40}

tally "3 ranks" "$ROOT/tests/background.sh" 3
tally "compressed data throughout" env DEFLATE=1 "$ROOT/tests/background.sh" 0 2 3
for size in 16KiB 64MiB; do
    with=(env H5KEEL_BACKGROUND="$size")
    tally "$size, failing writes" "${with[@]}" "$ROOT/tests/failing_disk.sh"
    tally "$size, failing writes of compressed data" "${with[@]}" DEFLATE=1 "$ROOT/tests/failing_disk.sh"
    tally "$size, random programs" "${with[@]}" "$ROOT/tests/large/random.sh" "$@"
    tally "$size, peers" "${with[@]}" "$ROOT/capi-tests/run" peers_after_barrier overwrite_after_barrier journal \
        independent_boxes stored_chunks_parallel atomic_transfers many_in_one_call dataset_virtual_parallel
done
tally "16KiB, histories" env H5KEEL_BACKGROUND=16KiB "$ROOT/tests/histories.sh"
tally "16KiB, kills and power losses" env H5KEEL_BACKGROUND=16KiB "$ROOT/tests/large/kill.sh"
summarize
