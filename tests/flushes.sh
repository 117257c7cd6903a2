#!/usr/bin/env bash
# 10,000 flushes of a small growing series leave a file at most twice the size of stock's. A flush of a parallel file
# reads only the start of the superblock, and rank 0 syncs three times, or four when an index gains a node.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
build series
build_on_stock series
build flush_costs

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

costs() {
    local most all bytes flushes=200
    "${MPIEXEC[@]}" -n 2 ./flush_costs "$1" >counts
    read -r most all bytes <counts
    figure "$all syncs and $bytes bytes read in $flushes flushes"
    ((most <= 4 && all >= flushes && all <= 3 * flushes + 10 && bytes <= 256 * flushes))
}

for habit in steps series; do tally "the cost of flushing $habit" costs $habit; done
for series in plain packed; do tally "$series" compare $series; done
summarize
