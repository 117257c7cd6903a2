#!/usr/bin/env bash
# columns.sh [DIVISOR]: one write of more than 2 GiB a rank, from Fortran in both forms and from C. Stock
# checks every value. It needs 12 GB of memory and of disk; DIVISOR scales that down.

export H5KEEL_TEST_TIMEOUT=${H5KEEL_TEST_TIMEOUT:-900}
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
divisor=${1:-1}

"${H5PFC[@]}" -O2 -o fortran90 "$ROOT/tests/large/large_columns.f90"
"${H5PFC[@]}" -O2 -o pointer "$ROOT/tests/large/pointer_columns.f90"
"${H5PCC[@]}" -O2 -o rows "$ROOT/examples/rows.c"
"${STOCK1_CC[@]}" -O2 -o verify-1.10 "$ROOT/examples/verify.c"
[[ -z $H5KEEL_STOCK2 ]] || "${STOCK2_CC[@]}" -O2 -o verify-2.2.0 "$ROOT/examples/verify.c"

# columns PROGRAM RANKS BYTES MODE
columns() {
    local count=$(($3 / divisor / 28)) verify
    [[ $1 != pointer ]] || count=$((count * 4))
    trap 'rm -f columns.h5' EXIT
    "${MPIEXEC[@]}" -n "$2" "./$1" columns.h5 "$count" "$4"
    for verify in ./verify-*; do "$verify" columns.h5 "$count"; done
}

for program in fortran90 pointer rows; do
    for run in "2 4376494080 collective" "2 4376494080 independent" "2 11065098240 collective" "1 4376494080 collective"; do
        read -r ranks bytes mode <<<"$run"
        tally "$program, $((bytes / divisor)) bytes, $mode, ranks: $ranks" columns "$program" "$ranks" "$bytes" "$mode"
    done
done
summarize
