# shellcheck shell=bash
# Sourced after the harness. One installation, under each of MPI's three binary interfaces.

# shellcheck disable=SC2034 # For the caller.
INTERFACES=(mpich openmpi standard)

# use_interface INTERFACE: sets COMPILER and LAUNCHER[]. The standard ABI is that of stock 2.2.0's MPICH.
use_interface() {
    COMPILER=mpicc.$1 LAUNCHER=("${TIMEOUT[@]}" "mpiexec.$1")
    if [[ $1 == openmpi ]]; then
        LAUNCHER+=(--oversubscribe --allow-run-as-root)
    elif [[ $1 == standard ]]; then
        need_stock2
        [[ -x $H5KEEL_STOCK2/bin/mpicc_abi ]] || skip "stock 2.2.0's MPI lacks the standard ABI"
        export MPICH_CC=gcc
        COMPILER=$H5KEEL_STOCK2/bin/mpicc_abi LAUNCHER=("${STOCK2_MPIEXEC[@]}")
    fi
}

# Builds ./h5load-INTERFACE for Debian's stock HDF5. No stock has the standard ABI, so that one is built with the
# headers of the staged installation, for a library that has stock's name and aborts if it is reached.
prebuild_h5load() {
    local source=$ROOT/benches/workloads/h5load.c program=$SCRATCH/h5load-$1
    [[ ! -e $program ]] || return 0
    if [[ $1 != standard ]]; then
        "h5pcc.$1" -shlib -o "$program" "$source" -lm -lpthread
        return
    fi
    mkdir -p "$SCRATCH/decoy"
    "$COMPILER" -I"$H5KEEL_PREFIX/include" -fPIC -c "$source" -o h5load.o
    nm -u h5load.o | awk 'BEGIN { print "void abort(void);" }
        $2 ~ /^H5.*_g$/ { print "long " $2 ";"; next } $2 ~ /^H5/ { print "void " $2 "(void) { abort(); }" }' |
        cc -shared -fPIC -x c - -Wl,-soname,libhdf5.so.320 -o "$SCRATCH/decoy/libhdf5.so.320"
    "$COMPILER" h5load.o "$SCRATCH/decoy/libhdf5.so.320" -Wl,-rpath,"$SCRATCH/decoy:$H5KEEL_STOCK2/lib" -o "$program" -lm -lpthread
    ldd "$program" | grep libmpi_abi
}

# runs_h5load COMMAND INTERFACE: through that `h5keel` command, on 2 ranks. Stock reads what it wrote.
runs_h5load() {
    local case
    use_interface "$2"
    prebuild_h5load "$2"
    prebuild_h5load mpich
    for case in field:0.02 field-deflate:0.05; do
        H5KEEL_LOG=info "${LAUNCHER[@]}" -n 2 "$1" run "$SCRATCH/h5load-$2" "${case%:*}" write load.h5 "${case#*:}" 2>log ||
            fail "$(<log)"
        grep '^h5keel: .*load.h5' log
        "${LAUNCHER[@]}" -n 2 "$1" run "$SCRATCH/h5load-$2" "${case%:*}" read load.h5 "${case#*:}" | grep ' wrong=0$'
        "${TIMEOUT[@]}" "$SCRATCH/h5load-mpich" "${case%:*}" read load.h5 "${case#*:}" | grep ' wrong=0$'
        "$1" check --data load.h5
        rm load.h5
    done
}

# keeps_handles PREFIX INTERFACE: built by its h5pcc, with files through POSIX and through MPI-IO.
keeps_handles() {
    local storage
    use_interface "$2"
    HDF5_CC=$COMPILER "$1/bin/h5pcc" -Wall -Werror -I"$ROOT/capi-tests" "$ROOT/tests/mpis/handles.c" -o handles
    for storage in auto mpiio; do
        rm -f handles.h5
        H5KEEL_STORAGE=$storage "${LAUNCHER[@]}" -n 2 ./handles
        "$H5DUMP" handles.h5 | grep 'left open'
    done
    "$1/bin/h5keel" doctor ./handles | grep 'linked with this installation'
}

# tests_itself COMMAND INTERFACE: the launcher tells which MPI to load, but for the standard ABI, which has none of its own.
tests_itself() {
    local option=() name=MPICH
    use_interface "$2"
    [[ $2 != standard ]] || option=(--mpi "$H5KEEL_STOCK2/lib/libmpi_abi.so")
    [[ $2 != openmpi ]] || name='Open MPI'
    rm -f report
    "${LAUNCHER[@]}" -n 2 "$1" selftest . --size 64K --report report "${option[@]}"
    grep -E "^MPI +$name" report
    grep -E '^Job +2 ranks' report
}
