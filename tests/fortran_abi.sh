#!/usr/bin/env bash
# Our Fortran modules against stock's: every name that a program can use, and every symbol that an object can want.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/fortran_modules.bash
source "$ROOT/tests/fortran_modules.bash"

as_stock2() {
    need_stock2
    shortfalls "$H5KEEL_PREFIX" "$H5KEEL_STOCK2/include" "$H5KEEL_STOCK2"/lib/libhdf5{,_hl}_fortran.so | diff /dev/null -
}

# The same list is in fortran/README.md. tests/large/fortran_1_10.sh shows that API=v110 empties it.
objects_for_1_10() {
    shortfalls_from_1_10 "$H5KEEL_PREFIX" | awk '$2 != "source:" { print $1 }' | uniq >changed
    printf '%s\n' c_h5o_info_t h5eget_{major,minor}_f h5lget_info{_by_idx,}_f h5o_info_t h5pget_version_f h5rcreate_f \
        h5sencode_f h5tdecode_f union_t | diff - changed
}

tally "source and objects for stock 2.2.0 fit" as_stock2
tally "objects for stock 1.10 fit, but for what HDF5 has changed since" objects_for_1_10
summarize
