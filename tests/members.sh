#!/usr/bin/env bash
# Stock and h5keel take turns at files of the family, split and multi drivers. With `kills`, h5keel is killed at each write.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"

"${H5PCC[@]}" -Wall -Werror -o ours "$ROOT/tests/faults/members.c"
"${STOCK1_CC[@]}" -Wall -Werror -o stock "$ROOT/tests/faults/members.c"

turns() {
    local driver=$1 format=$2 step=0 program
    shift 2
    for program; do
        "${TIMEOUT[@]}" "$SCRATCH/$program" "$driver" "$format" "$step" 2
        step=$((step + 2))
    done
}

# What was flushed is there for both libraries, and each can go on from it.
kills() {
    local driver=$1 writes status whole
    rm -rf base && mkdir base && (cd base && turns "$@")
    for ((writes = 0; ; writes++)); do
        rm -rf killed copy && cp -r base killed && status=0
        (cd killed && "${TIMEOUT[@]}" "$SCRATCH/ours" "$driver" old 2 2 "$writes" >../flushes) || status=$?
        ((status == 9)) || break
        whole=$((2 + $(wc -l <flushes)))
        cp -r killed copy
        (cd killed && "$SCRATCH/stock" "$driver" old "-$whole" 1 && "$SCRATCH/ours" "$driver" old "-$whole" 0) || fail "after $writes writes"
        (cd copy && "$SCRATCH/ours" "$driver" old "-$whole" 1 && "$SCRATCH/stock" "$driver" old "-$whole" 0) || fail "after $writes writes"
    done
    ((status == 0 && writes > 20))
}

if [[ ${1:-} == kills ]]; then
    for driver in odd split multi; do
        tally "$driver, from stock" kills "$driver" old stock
        tally "$driver, from h5keel" kills "$driver" old ours
    done
else
    for driver in family odd split core multi mixed; do
        tally "$driver, from h5keel" turns "$driver" old ours stock ours ours stock
        tally "$driver, from stock" turns "$driver" old stock ours stock ours
        tally "$driver, from stock in the 1.8 format" turns "$driver" new stock ours stock ours
    done
fi
summarize
