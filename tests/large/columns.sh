#!/usr/bin/env bash
# columns.sh [DIVISOR]: one write of more than 2 GiB a rank, from Fortran in both forms and from C. Stock
# checks every value. It needs 12 GB of memory and of disk; DIVISOR scales that down.

export H5KEEL_TEST_TIMEOUT=${H5KEEL_TEST_TIMEOUT:-900}
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
divisor=${1:-1}

"${H5PFC[@]}" -O2 -o fortran90 "$ROOT/tests/large/large_columns.f90"
"${H5PFC[@]}" -O2 -o pointer "$ROOT/tests/large/pointer_columns.f90"
"${H5PFC[@]}" -O2 -o example "$ROOT/examples/columns.f90"
"${H5PCC[@]}" -O2 -o rows "$ROOT/examples/rows.c"
"${STOCK1_CC[@]}" -O2 -o verify-1.10 "$ROOT/examples/verify.c"
[[ -z $H5KEEL_STOCK2 ]] || "${STOCK2_CC[@]}" -O2 -o verify-2.2.0 "$ROOT/examples/verify.c"

# columns PROGRAM RANKS BYTES MODE|COLUMNS_IN_A_CHUNK
columns() {
    local count=$(($3 / divisor / 28)) verify
    [[ $1 != pointer ]] || count=$((count * 4))
    trap 'rm -f columns.h5' EXIT
    "${MPIEXEC[@]}" -n "$2" "./$1" columns.h5 "$count" "$4"
    passes_check columns.h5
    for verify in ./verify-*; do "$verify" columns.h5 "$count"; done
}

for program in fortran90 pointer rows; do
    for run in "2 4376494080 collective" "2 4376494080 independent" "2 11065098240 collective" "1 4376494080 collective"; do
        read -r ranks bytes mode <<<"$run"
        tally "$program, $((bytes / divisor)) bytes, $mode, ranks: $ranks" columns "$program" "$ranks" "$bytes" "$mode"
    done
done
for run in "4376494080 4792320" "8587837440 4792320" "11065098240 197591040"; do
    read -r bytes chunk <<<"$run"
    tally "example, $((bytes / divisor)) bytes, in chunks of $((chunk * 28 / divisor))" columns example 2 "$bytes" "$((chunk / divisor))"
done

# Stock 2.2.0 stores a chunk past 4 GiB as it is.
read_large_chunk() {
    need_stock2
    local count=$((156303360 / divisor))
    trap 'rm -f columns.h5' EXIT
    sed 's/^    hid_t transfer = .*/&\n    check(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));/' "$ROOT/examples/rows.c" >latest.c
    "${STOCK2_CC[@]}" -O2 -o stock-rows latest.c
    "${H5PCC[@]}" -O2 -o our-verify "$ROOT/examples/verify.c"
    "${STOCK2_MPIEXEC[@]}" -n 2 ./stock-rows columns.h5 "$count" collective "$count"
    ./our-verify columns.h5 "$count"
}
tally "reading stock's chunk of $((4376494080 / divisor)) bytes" read_large_chunk
summarize
