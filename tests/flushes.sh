#!/usr/bin/env bash
# 10,000 flushes of a small growing series leave a file at most twice the size of stock's.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
build series
build_on_stock series

compare() {
    local stock ours theirs
    "${TIMEOUT[@]}" ./series write ours.h5 10000 0 "$1"
    passes_check ours.h5
    ours=$(stat -c %s ours.h5)
    for stock in ./series-*; do
        "${TIMEOUT[@]}" "$stock" write theirs.h5 10000 0 "$1"
        theirs=$(stat -c %s theirs.h5)
        figure "$ours bytes, and $theirs from stock ${stock#*-}"
        ((ours <= 2 * theirs))
        diff <("$H5DUMP" ours.h5 | tail -n +2) <("$H5DUMP" theirs.h5 | tail -n +2)
    done
}

for series in plain packed; do tally "$series" compare $series; done
summarize
