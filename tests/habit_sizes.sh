#!/usr/bin/env bash
# The habits that free most space leave files of at most 3.5 times stock's size, plus 0.25 MB, without locks too.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
need_stock2
"${H5PCC[@]}" -o ours "$ROOT"/benches/workloads/habits/*.c -lm
"${STOCK2_CC[@]}" -o stock "$ROOT"/benches/workloads/habits/*.c -lm

stays_small() {
    local ours stock
    "${TIMEOUT[@]}" ./stock "$1" stock.h5 "$2"
    HDF5_USE_FILE_LOCKING=FALSE "${TIMEOUT[@]}" ./ours "$1" ours.h5 "$2"
    passes_check ours.h5
    ours=$(stat -c %s ours.h5) stock=$(stat -c %s stock.h5)
    ((2 * ours <= 7 * stock + 500000)) || fail "the file has $ours bytes, and stock's has $stock"
}

# Space that is lost at each opening shows only in a long history.
tally sideways_reopen stays_small sideways_reopen 2
for habit in sideways_flush tiles_reopen index_shrink recreate_reopen regrow_flush_deflate attribute_reopen \
    vlen_attribute_flush strings_flush steps_window_flush; do
    tally $habit stays_small $habit 1
done
summarize
