#!/usr/bin/env bash
# 50 appended steps whose sizes differ by rank and step, plain and deflated. Stock reads every value.

# Open MPI gives up the core while it waits, so it can run 24 ranks on a small machine.
export H5KEEL_TEST_MPI=openmpi
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
flags=(-O2 -Wall -Werror -I"$ROOT/capi-tests" "$ROOT/tests/appends.c")

"${H5PCC[@]}" -o ours "${flags[@]}"
"${STOCK1_CC[@]}" -o stock1 "${flags[@]}"
[[ -z $H5KEEL_STOCK2 ]] || "${STOCK2_CC[@]}" -o stock2 "${flags[@]}"

# appends RANKS MOST CHUNK DEFLATE
appends() {
    local written stock
    written=$("${MPIEXEC[@]}" -n "$1" ./ours write appends.h5 50 "${@:2}")
    passes_check appends.h5
    for stock in ./stock[12]; do [[ $("$stock" check appends.h5 50 "${@:2}") == "$written" ]]; done
}

for deflate in 0 1; do
    for run in "2 24000 100" "4 24000 100" "24 24000 1000000"; do
        read -r ranks most chunk <<<"$run"
        tally "$ranks ranks, chunks of $chunk, deflate $deflate" appends "$ranks" "$((most * ${H5KEEL_TEST_SCALE:-1}))" "$chunk" "$deflate"
    done
done
summarize
