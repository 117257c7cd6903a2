#!/usr/bin/env bash
# An installation with API=v110 has the Fortran modules of HDF5 1.10, for source and for object files.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
# shellcheck source=tests/fortran_modules.bash
source "$ROOT/tests/fortran_modules.bash"
keel_make install PREFIX="$PWD/v110" API=v110 >/dev/null

modules() { shortfalls_from_1_10 "$PWD/v110" | diff /dev/null -; }

same_as_stock() {
    cp "$1" program.f90
    "${STOCK1_FC[@]}" -Wall -Werror -c program.f90
    "${STOCK1_FC[@]}" program.o -o stock
    v110/bin/h5pfc program.o -o relinked
    v110/bin/h5pfc -Wall -Werror program.f90 -o recompiled
    "${MPIEXEC[@]}" -n 1 ./stock >expected
    "${MPIEXEC[@]}" -n 1 ./relinked | diff expected -
    "${MPIEXEC[@]}" -n 1 ./recompiled | diff expected -
}

tally "the modules are stock 1.10's" modules
for source in "$ROOT"/{tests/large/fortran_1_10,capi-tests/fortran_{properties,objects,high_level}}.f90; do
    tally "${source##*/}, relinked and recompiled" same_as_stock "$source"
done
summarize
