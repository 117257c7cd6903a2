#!/usr/bin/env bash
# The Fortran modules, built by LLVM's flang: the column example, and each Fortran program of capi-tests/ against its
# run with gfortran. FLANG names the compiler; by default it is the newest on PATH.

export H5KEEL_TEST_MPI=openmpi
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
flang=${FLANG:-$(compgen -c flang | grep -E '^flang(-new)?(-[0-9]+)?$' | sort -V | tail -n 1 || true)}
[[ $flang ]] || skip "flang is absent: install Debian's flang-19, or set FLANG"

OMPI_FC=$flang keel_make install PREFIX="$PWD/flang" >/dev/null
# Debian's `mpi` module is gfortran's, so this one is made from mpif.h, and there is no mpi_f08.
mkdir modules
printf "module mpi\ninclude 'mpif.h'\nend module\n" >mpi.f90
flang/bin/h5pfc -w -module-dir modules -c mpi.f90
with_flang=("$PWD/flang/bin/h5pfc" -I"$PWD/modules" "$PWD/mpi.o")

columns() {
    "${with_flang[@]}" -O2 -o columns "$ROOT/examples/columns.f90"
    "${STOCK1_CC[@]}" -o verify "$ROOT/examples/verify.c"
    "${MPIEXEC[@]}" -n 2 ./columns columns.h5 100000
    ./verify columns.h5 100000
}

# observe NAME SOURCE COMPILER...: each compiler spaces and rounds list-directed output in its own way.
observe() (
    rm -rf "$1" && mkdir "$1" && cd "$1"
    "${@:3}" -o program "$2"
    FORT_FMT_RECL=10000 "${MPIEXEC[@]}" -n 1 ./program >output
    perl -pe 's/(\d+\.\d*|\.\d+)(E[-+]\d+)?/sprintf "%.6g,", $&/ge; s/\d\K +(?=\d)/,/g; s/ //g' output >observed
    for file in *.h5; do [[ ! -f $file ]] || "$H5DUMP" "$file" >>observed; done
)

same_as_gfortran() {
    observe gfortran-run "$1" "${H5PFC[@]}"
    observe flang-run "$1" "${with_flang[@]}"
    diff -a gfortran-run/observed flang-run/observed
}

tally "the column example" columns
for source in "$ROOT"/capi-tests/*.f90; do
    grep -q 'use mpi_f08' "$source" || tally "${source##*/}" same_as_gfortran "$source"
done
summarize
