#!/usr/bin/env bash
# Writes at offsets past 2^40 in a sparse file, which stock reads.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
flags=(-Wall -Werror -I"$ROOT/capi-tests" "$ROOT/tests/far_offsets.c")

truncate -s 15100000000000 probe 2>/dev/null || skip "this file system holds no sparse file of 15 TB"
"${H5PCC[@]}" -o ours "${flags[@]}"
"${STOCK1_CC[@]}" -o stock1 "${flags[@]}"
[[ -z $H5KEEL_STOCK2 ]] || "${STOCK2_CC[@]}" -o stock2 "${flags[@]}"

"${MPIEXEC[@]}" -n 2 ./ours write far.h5
for stock in ./stock[12]; do "$stock" check far.h5; done
# Without --data, which would read terabytes of zeros.
"$H5KEEL_PREFIX/bin/h5keel" check far.h5
(($(du -k far.h5 | cut -f1) < 2048)) || fail "the file is not sparse"
