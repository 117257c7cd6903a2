#!/usr/bin/env bash
# Installations for three MPI libraries, one after another from this checkout, each use their own.
# It is among the large tests because it compiles the crate for each.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"

# writes_with SONAME: with the current MPICC, MPIFC and MPIEXEC.
writes_with() {
    keel_make install PREFIX="$PWD/prefix"
    unset MPICH_CC MPICH_FC
    prefix/bin/h5pcc -o rows "$ROOT/examples/rows.c"
    prefix/bin/h5pfc -o columns columns.f90
    [[ $(ldd rows | grep -oE '^\s*libmpi(ch)?\.so\.[0-9]+' | xargs) == "$1" ]]
    local program
    for program in rows columns; do
        "${MPIEXEC[@]}" -n 2 "./$program" "$program.h5" 1000
        ./verify "$program.h5" 1000
    done
}

debian() {
    use_mpi "$1"
    writes_with "$2"
}

conda_forge() {
    need_stock2
    export MPICH_CC=gcc MPICH_FC=gfortran
    MPICC=$H5KEEL_STOCK2/bin/mpicc MPIFC=$H5KEEL_STOCK2/bin/mpif90 MPIEXEC=("${STOCK2_MPIEXEC[@]}")
    writes_with libmpi.so.12
}

# conda-forge's `mpi` module is for a newer gfortran than Debian's.
sed "/use mpi/d; s/^  implicit none/&\n  include 'mpif.h'/" "$ROOT/examples/columns.f90" >columns.f90
"${STOCK1_CC[@]}" -o verify "$ROOT/examples/verify.c"
tally "Debian's MPICH" debian mpich libmpich.so.12
tally "Debian's Open MPI" debian openmpi libmpi.so.40
tally "conda-forge's MPICH" conda_forge
summarize
