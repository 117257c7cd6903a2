#!/usr/bin/env bash
# One installation, moved after installing, serves MPICH, Open MPI and the standard ABI of MPI 5.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/builds.bash
source "$ROOT/tests/builds.bash"
# shellcheck source=tests/mpis/mpis.bash
source "$ROOT/tests/mpis/mpis.bash"
prefix=$SCRATCH/moved
keel_make install PREFIX="$SCRATCH/first" >/dev/null
mv first "$prefix"
other_mpi=openmpi
[[ $H5KEEL_TEST_MPI != openmpi ]] || other_mpi=mpich

# The rest are for the MPI that the installation was not built with.
writes_rows() {
    "${LAUNCHER[@]}" -n 2 "$1" rows.h5 100
    passes_check rows.h5
    loads_only_h5keel "$1" "$prefix"
    [[ $(grep -cE '^\s*libmpi(ch)?\.so' libraries) == 1 ]]
}

pkg_config() {
    use_interface $other_mpi
    eval "$COMPILER \"\$ROOT/examples/rows.c\" -o rows $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs hdf5)"
    writes_rows ./rows
}

# cmake_with SETTING
cmake_with() {
    use_interface $other_mpi
    rm -rf project && mkdir project
    cat >project/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.20)
project(rows C)
find_package(HDF5 REQUIRED)
add_executable(rows "$ROOT/examples/rows.c")
target_include_directories(rows PRIVATE \${HDF5_INCLUDE_DIRS})
target_link_libraries(rows \${HDF5_LIBRARIES})
END
    cmake -S project -B project/build -DHDF5_ROOT="$prefix" "-D$1=$COMPILER"
    cmake --build project/build
    writes_rows project/build/rows
}

debian_names() {
    use_interface $other_mpi
    "h5pcc.$other_mpi" -shlib "$ROOT/examples/rows.c" -o prebuilt
    H5KEEL_LOG=info "${LAUNCHER[@]}" -n 2 env LD_LIBRARY_PATH="$prefix/lib" ./prebuilt rows.h5 100 2>&1 | grep '^h5keel: .*rows.h5'
}

fortran() {
    printf 'use hdf5\ninteger :: status\ncall h5open_f(status)\nif (status /= 0) error stop 1\nend\n' >open.f90
    "$prefix/bin/h5fc" open.f90 -o open
    ./open
    loads_only_h5keel ./open "$prefix"
    "$prefix/bin/h5fc" -showconfig | grep -x " *Installation point: $prefix"
}

modulefile() {
    need_lmod
    module use "$prefix/share/modulefiles"
    module load h5keel
    [[ $HDF5_ROOT == "$prefix" && $(command -v h5keel) == "$prefix/bin/h5keel" ]]
}

for interface in "${INTERFACES[@]}"; do
    tally "prebuilt h5load, $interface" runs_h5load "$prefix/bin/h5keel" "$interface"
    tally "handles, $interface" keeps_handles "$prefix" "$interface"
    # tests/selftest.sh has the installation's own MPI.
    [[ $interface == "$H5KEEL_TEST_MPI" ]] || tally "self-test, $interface" tests_itself "$prefix/bin/h5keel" "$interface"
done
tally "CMake, with MPI's compiler" cmake_with CMAKE_C_COMPILER
tally "CMake, with FindMPI's variable" cmake_with MPI_C_COMPILER
for case in pkg_config debian_names fortran modulefile; do tally "${case//_/ }" "$case"; done
summarize
