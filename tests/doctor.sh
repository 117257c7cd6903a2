#!/usr/bin/env bash
# `h5keel doctor`, on programs of each kind.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
ours='Open MPI' theirs=MPICH other_mpi=mpich
[[ $H5KEEL_TEST_MPI == openmpi ]] || ours=MPICH theirs='Open MPI' other_mpi=openmpi

cat >sim.c <<'END'
#include <hdf5.h>
#include <stdio.h>
__attribute__((constructor)) static void tell(void) { fclose(fopen("ran", "w")); }
int main(void)
{
    MPI_Init(NULL, NULL);
    return H5Pset_fapl_mpio(H5Pcreate(H5P_FILE_ACCESS), MPI_COMM_WORLD, MPI_INFO_NULL) || H5Fcreate("sim.h5", 0, 0, 0) < 0;
}
END
"${STOCK1_CC[@]}" sim.c -o prebuilt

# doctor STATUS ARGUMENT...; says PATTERN...
doctor() {
    exits_with "$1" "$H5KEEL_PREFIX/bin/h5keel" doctor "${@:2}" 2>&1 | tee chart
    [[ ! -e ran ]]
}
says() { for pattern; do grep -qE -- "$pattern" chart || fail "it does not say: $pattern"; done; }

built_for_stock() {
    PATH=$PWD:$PATH doctor 0 prebuilt
    says "^Serves .*$ours" '^HDF5 +stock 1\.10\.[0-9]+, shared' "^MPI +the $ours family, shared: /.*libmpi" \
        'all built' '^Verdict .*h5keel run'
    LD_LIBRARY_PATH=$H5KEEL_PREFIX/lib doctor 0 ./prebuilt
    says '^HDF5 +h5keel, shared'
    ! grep '^HDF5 *stock' chart
}

built_for_2_2() {
    need_stock2
    "${STOCK2_CC[@]}" sim.c -o newest
    doctor 0 newest
    says '^HDF5 +stock 2\.2\.0, shared' '^MPI +the MPICH family'
}

built_for_us() {
    "${H5PFC[@]}" "$ROOT/examples/columns.f90" -o relinked
    doctor 0 ./relinked
    says '^HDF5 +h5keel, shared' '^Interfaces +C, Fortran' 'linked with this installation'
}

other_family() {
    "h5pcc.$other_mpi" -shlib sim.c -o other
    doctor 0 ./other
    says "^MPI +the $theirs family" 'can serve it'
}

unknown_mpi() {
    echo 'int PMPI_Init(void) { return 0; }' >site.c
    echo 'int PMPI_Init(void), H5Pset_fapl_mpio(void); int main(void) { return PMPI_Init() + H5Pset_fapl_mpio(); }' >sited.c
    cc -shared -fPIC site.c -o libmpi_site.so
    cc sited.c "$PWD/libmpi_site.so" -L"$H5KEEL_PREFIX/lib" -Wl,-rpath,"$H5KEEL_PREFIX/lib" -lhdf5 -o sited
    doctor 1 ./sited
    says '^MPI +of no known family' 'What to do .*MPICC=.*SITE_MPI=yes' 'cannot serve'
}

static_hdf5() {
    "h5pcc.$H5KEEL_TEST_MPI" -noshlib -s sim.c -o static
    doctor 1 ./static
    says '^HDF5 +stock 1\.10\.[0-9]+, static' 'What to do +Relink'
}

functions_that_we_lack() {
    local unbuilt
    unbuilt=$(sed -n 's/^Not built: .\(\w*\).*/\1/p' "$ROOT/docs/functions.md" | head -n 1)
    echo "int $unbuilt(void); int main(void) { return $unbuilt(); }" >rare.c
    "${H5PCC[@]}" rare.c -o rare
    doctor 0 ./rare
    says '1 not built' "fail by name .*: $unbuilt$"
    echo 'int H5_checksum_metadata(void); int main(void) { return H5_checksum_metadata(); }' >private.c
    "${STOCK1_CC[@]}" private.c -o private
    doctor 1 ./private
    says 'private functions .*: H5_checksum_metadata$'
}

# With stand-ins for other releases.
old_or_absent_hdf5() {
    echo 'int H5Fcreate(void) { return 0; }' >hdf5.c
    echo 'int H5Fcreate(void); int main(void) { return H5Fcreate(); }' >serial.c
    for name in libhdf5.so.10 libhdf5.so.310; do
        cc -shared -fPIC hdf5.c -Wl,-soname,$name -o $name
        cc serial.c $name -o "uses-$name"
    done
    LD_LIBRARY_PATH=$PWD doctor 1 uses-libhdf5.so.10
    says 'not a name of HDF5 1\.10 to 2\.x'
    doctor 1 uses-libhdf5.so.310
    says '^HDF5 +stock 1\.14' 'not found: libhdf5.so.310' "Put .*/stage/lib in LD_LIBRARY_PATH"
    LD_LIBRARY_PATH=$H5KEEL_PREFIX/lib doctor 0 uses-libhdf5.so.310
}

not_programs() {
    printf '#!/bin/sh \033[2J\ntouch ran\n' >job.sh && chmod +x job.sh
    doctor 0 ./job.sh
    says 'a script for /bin/sh \\u\{1b\}'
    doctor 0 true
    says '^HDF5 +none'
    head -c 100 prebuilt >stump
    for name in absent sim.c stump .; do
        doctor 2 "$name"
        says "cannot examine $name"
    done
}

directories() {
    doctor 0 --dir /dev/shm
    says '^Directory +/dev/shm, on tmpfs' '^Treatment +as a local' 'Only this node'
    H5KEEL_STORAGE=nfs doctor 0
    says '^Treatment +as NFS' '^Settings .*H5KEEL_STORAGE=nfs'
    doctor 0 --dir /proc
    says '^Directory +/proc, on proc' '^Treatment +with care'
    [[ $(<chart) != *H5KEEL_STORAGE* ]]
    H5KEEL_STORAGE=careful doctor 0 --dir /dev/shm
    says '^Treatment +with care' 'Only this node'
    H5KEEL_STORAGE=coherent doctor 0 --dir /proc
    says '^Treatment +as coherent' 'Caution .*trusts the caches of proc' 'What to do .*h5keel selftest'
    H5KEEL_STORAGE=mpiio doctor 0 --dir /proc
    says '^Treatment .*through MPI-IO'
    doctor 2 --dir absent
}

variables() {
    H5KEEL_SYNC=maybe H5KEEL_TIMOUT=3 h5keel_log=info H5KEEL_FROBNICATE=1 doctor 1
    says 'PROBLEM .*on or off' 'did you mean H5KEEL_TIMEOUT' 'h5keel_log is ignored' 'FROBNICATE.* is not a setting' \
        '^4 problems'
}

for case in built_for_stock built_for_2_2 built_for_us other_family unknown_mpi static_hdf5 functions_that_we_lack \
    old_or_absent_hdf5 not_programs directories variables; do
    tally "${case//_/ }" "$case"
done
summarize
