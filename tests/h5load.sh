#!/usr/bin/env bash
# Every case of h5load, small: each stock reads what h5keel wrote, and the other way round, on 1, 2 and 3 ranks.
# With H5KEEL_TEST_SCALE=1 they have their full size.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
source=$ROOT/benches/workloads/h5load.c

"${H5PCC[@]}" -O2 -o ours "$source" -lm -lpthread
"${STOCK1_CC[@]}" -O2 -o stock1 "$source" -lm -lpthread
[[ -z $H5KEEL_STOCK2 ]] || "${STOCK2_CC[@]}" -O2 -o stock2 "$source" -lm -lpthread

# load PROGRAM RANKS CASE WAY SCALE
load() {
    local launcher=("${MPIEXEC[@]}")
    [[ $1 != stock2 ]] || launcher=("${STOCK2_MPIEXEC[@]}")
    "${launcher[@]}" -n "$2" "./$1" "$3" "$4" load.h5 "$5" | grep ' wrong=0$'
}

# both_ways STOCK RANKS CASE SCALE. The `append` cases are as wide as their ranks, so both sides have as many.
both_ways() {
    [[ $1 != stock2 ]] || need_stock2
    load ours "$2" "$3" write "$4"
    passes_check load.h5
    load "$1" "$2" "$3" read "$4"
    load "$1" "$2" "$3" write "$4"
    load ours "$2" "$3" read "$4"
    rm load.h5
}

all_ranks() {
    for ranks in 1 2 3; do both_ways "$1" "$ranks" "$2" "${H5KEEL_TEST_SCALE:-$3}"; done
}

for case in slab:0.01 slab-independent:0.01 particles:0.01 particle-records:0.01 field:0.02 field-doubles:0.02 \
    field-chunks:0.03 field-deflate:0.15 append:0.002 append-deflate:0.002 interleaved:0.02 many-datasets:0.002; do
    for stock in stock1 stock2; do
        tally "${case%:*} with $stock" all_ranks "$stock" "${case%:*}" "${case#*:}"
    done
done
summarize
