#!/usr/bin/env bash
# prebuilt.sh [DIVISOR]: programs that were built for other releases of HDF5 and of MPI run on our two builds.
#
#   H5KEEL_OTHER_STOCKS  prefixes, separated by colons, each with a parallel HDF5 and its own mpicc and mpiexec
#   H5KEEL_INTEL_MPIS    prefixes with Intel MPI's lib/libmpi.so.12, such as those of `pip install impi==2018.0.3`
#
# The largest file is 4.38 GB; DIVISOR scales that down.

export H5KEEL_TEST_MPI=mpich H5KEEL_TEST_TIMEOUT=${H5KEEL_TEST_TIMEOUT:-900}
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
columns=$((156303360 / ${1:-1}))
workload=$H5KEEL_SHARED/workloads/h5load.c
IFS=: read -ra stocks <<<"$H5KEEL_STOCK2:${H5KEEL_OTHER_STOCKS:-}"
IFS=: read -ra intels <<<"${H5KEEL_INTEL_MPIS:-}"
"${STOCK1_CC[@]}" -O2 -o verify "$ROOT/examples/verify.c"

# h5load MPIEXEC...: writes on h5keel, by the loader's own account, and stock checks every value.
h5load() {
    local case
    for case in slab append-deflate; do
        rm -f loader.*
        "$@" -n 2 "$H5KEEL_PREFIX/bin/h5keel" run env LD_DEBUG=bindings LD_DEBUG_OUTPUT=loader ./h5load $case write load.h5 0.02
        cat loader.* | grep -E 'file ./h5load .*symbol .H5' >bindings
        if grep -v libh5keel.so bindings; then fail "stock answered"; fi
        "$@" -n 2 ./h5load $case read load.h5 0.02
    done
}

debian() {
    [[ -f $workload ]] || skip "$workload is absent"
    "${STOCK1_CC[@]}" -O2 -o h5load "$workload" -lm
    h5load "${MPIEXEC[@]}"
}

# other PREFIX
other() {
    [[ -f $workload ]] || skip "$workload is absent"
    if [[ -x $1/bin/ompi_info ]]; then use_mpi openmpi; fi
    OMPI_CC=gcc H5KEEL_STOCK2=$1 "$ROOT/tests/stock2-compile" mpicc -O2 -o h5load "$workload"
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    h5load "${TIMEOUT[@]}" "$1/bin/mpiexec"
}

# On stock 1.10 this leaves the dataset full of zeros.
fortran_columns() {
    trap 'rm -f columns.h5' EXIT
    "${STOCK1_FC[@]}" -O2 -o columns "$ROOT/tests/large/large_columns.f90"
    "${MPIEXEC[@]}" -n 2 "$H5KEEL_PREFIX/bin/h5keel" run ./columns columns.h5 $columns independent
    ./verify columns.h5 $columns
}

# intel PREFIX SOURCE [ARGUMENT...]: its ABI is MPICH's, so Debian's mpi.h, mpif.h and mpiexec serve.
intel() {
    trap 'rm -f columns.h5' EXIT
    local lib=$1/lib source=$2 compiler=cc package=hdf5 mpi=("$1/lib/libmpi.so.12")
    if [[ $source == *.f90 ]]; then
        # MPICH's `mpi` module would bring in symbols of its own library.
        sed "/use mpi/d; s/^  implicit none/&\n  include 'mpif.h'/" "$source" >columns.f90
        source=columns.f90 compiler=gfortran package=hdf5_fortran mpi+=("$lib/libmpifort.so.12")
    fi
    # shellcheck disable=SC2046 # Several flags.
    $compiler -O2 -o program "$source" $(PKG_CONFIG_PATH=$H5KEEL_PREFIX/lib/pkgconfig pkg-config --cflags --libs $package) \
        -I"$(pkg-config --variable=includedir mpich)" -Wl,--no-as-needed,--allow-shlib-undefined "${mpi[@]}"
    local settings=("LD_LIBRARY_PATH=$lib:$lib/libfabric" I_MPI_FABRICS=shm)
    [[ ! -d $lib/libfabric ]] ||
        settings+=(I_MPI_FABRICS=shm:ofi FI_PROVIDER=sockets FI_SOCKETS_IFACE=lo "FI_PROVIDER_PATH=$lib/libfabric/prov")
    env "${settings[@]}" ldd program | grep libmpi | tee libraries
    if grep -vF "=> $lib/" libraries; then fail "another MPI is loaded"; fi
    "${MPIEXEC[@]}" -n 2 env "${settings[@]}" ./program columns.h5 $columns "${@:3}"
    ./verify columns.h5 $columns
}

tally "h5load, Debian's HDF5 and MPICH" debian
for prefix in "${stocks[@]}"; do
    [[ -z $prefix ]] || tally "h5load, $prefix" other "$prefix"
done
tally "Fortran built for 1.10, $((columns * 28)) bytes, independent" fortran_columns
for prefix in "${intels[@]}"; do
    tally "C, $((columns * 28)) bytes under $prefix" intel "$prefix" "$ROOT/examples/rows.c"
    for mode in collective independent; do
        tally "Fortran, the same, $mode" intel "$prefix" "$ROOT/tests/large/large_columns.f90" $mode
    done
done
((${#intels[@]})) || tally "Intel MPI" skip "H5KEEL_INTEL_MPIS is not set"
summarize
