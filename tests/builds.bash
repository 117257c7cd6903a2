# shellcheck shell=bash
# Sourced after the harness. The ways in which a user's build finds an installation.
#
# Each of by_wrapper, by_pkg_config and by_cmake takes PREFIX C-SOURCE FORTRAN-SOURCE, and leaves ./c and ./fortran.

by_wrapper() {
    "$1/bin/h5pcc" "$2" -o c
    "$1/bin/h5pfc" "$3" -o fortran
}

by_pkg_config() {
    local -x PKG_CONFIG_PATH=$1/lib/pkgconfig
    pkg-config --atleast-version=2.2 hdf5
    eval "$MPICC \"\$2\" -o c $(pkg-config --cflags --libs hdf5_hl)"
    eval "$MPIFC \"\$3\" -o fortran $(pkg-config --cflags --libs hdf5_fortran)"
}

by_cmake() {
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.20)
project(user C Fortran)
find_package(HDF5 2.2 REQUIRED COMPONENTS C Fortran HL)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "HDF5 is not parallel")
endif()
add_executable(c "$2")
target_link_libraries(c hdf5::hdf5_hl hdf5::hdf5)
add_executable(fortran "$3")
target_link_libraries(fortran hdf5::hdf5_fortran hdf5::hdf5)
END
    rm -rf cmake
    CC=$MPICC FC=$MPIFC cmake -B cmake -DHDF5_ROOT="$1" -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$PWD"
    cmake --build cmake
}

# loads_only_h5keel PROGRAM PREFIX
loads_only_h5keel() {
    ldd "$1" >libraries
    # pkg-config spells the directory from the place of its own file.
    sed 's,/lib/pkgconfig/\.\./\.\.,,' libraries | grep -F "$2/lib/libh5keel.so"
    ! grep hdf5 libraries
}
