#!/usr/bin/env bash
# Installations for three MPI libraries, one after another from this checkout, each give C and Fortran their own.
# The tables of crates/mpi are held to each one's header, and a site's MPI is served through mpi-sys.
# It is among the large tests because it compiles the Fortran modules and mpi-sys for each.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"

# writes_with SONAME [DIRECTORY]: with the current MPICC, MPIFC and MPIEXEC.
writes_with() {
    keel_make install PREFIX="$PWD/prefix"
    LD_LIBRARY_PATH=${2:-} keel_make cargo-test PROFILE=dev SITE_MPI=yes CARGO_TESTS='--package h5keel-mpi' |
        grep -E 'ok\. [1-9][0-9]* passed'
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
    writes_with libmpi.so.12 "$H5KEEL_STOCK2/lib"
}

# Open MPI, under a name that only a build with its header will serve.
site() {
    use_mpi openmpi
    keel_make install PREFIX="$PWD/site" SITE_MPI=yes MPIFC=
    "${STOCK1_CC[@]}" -o disguised "$ROOT/examples/rows.c" "$ROOT/tests/mpis/disguise.c"
    if "${MPIEXEC[@]}" -n 2 "$H5KEEL_PREFIX/bin/h5keel" run ./disguised site.h5 1000; then fail "it was not disguised"; fi
    "${MPIEXEC[@]}" -n 2 env H5KEEL_LOG=info site/bin/h5keel run ./disguised site.h5 1000 2>&1 | grep '^h5keel: .*site.h5'
    ./verify site.h5 1000
    site/bin/h5keel doctor | grep 'and the MPI that it was built with'
}

# conda-forge's `mpi` module is for a newer gfortran than Debian's.
sed "/use mpi/d; s/^  implicit none/&\n  include 'mpif.h'/" "$ROOT/examples/columns.f90" >columns.f90
"${STOCK1_CC[@]}" -o verify "$ROOT/examples/verify.c"
tally "Debian's MPICH" debian mpich libmpich.so.12
tally "Debian's Open MPI" debian openmpi libmpi.so.40
tally "conda-forge's MPICH" conda_forge
tally "a site's MPI" site
summarize
