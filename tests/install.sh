#!/usr/bin/env bash
# `make install`, and the ways in which builds find what it installed.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/builds.bash
source "$ROOT/tests/builds.bash"
prefix="$SCRATCH/a user's prefix"
keel_make install PREFIX="$prefix" >/dev/null

cat >hello.c <<'END'
#include <hdf5_hl.h>
#ifndef H5_HAVE_H5KEEL
#error "another HDF5's header was found"
#endif
#ifndef GREETING
#define GREETING ""
#endif
int main(void) { return puts(GREETING) < 0 || H5Tget_size(H5T_STD_I16BE) != 2; }
END
cat >hello.f90 <<'END'
use hdf5
integer :: status
integer(size_t) :: bytes
call h5open_f(status)
call h5tget_size_f(h5t_std_i16be, bytes, status)
if (bytes /= 2) error stop 1
end
END
greeting='-DGREETING="two  words"'

# runs_on_h5keel PROGRAM PREFIX
runs_on_h5keel() {
    "$1"
    loads_only_h5keel "$@"
}

c_wrapper() {
    "$prefix/bin/h5pcc" -Werror -c "$greeting" hello.c -o 'an object.o'
    "$prefix/bin/h5pcc" -shlib 'an object.o' -o hello -lhdf5
    [[ $(./hello) == 'two  words' ]]
    runs_on_h5keel ./hello "$prefix"
    ! grep gfortran libraries
}

wrapper_options() {
    local many=(-DM{1..3000})
    "$prefix/bin/h5pcc" -E "$greeting" "${many[@]}" hello.c | grep 'puts("two  words")'
    "$prefix/bin/h5pcc" -showconfig | grep 'Parallel HDF5: yes'
    "$prefix/bin/h5pcc" --version
    eval "$("$prefix/bin/h5pcc" -show "$greeting" hello.c -o shown)"
    runs_on_h5keel ./shown "$prefix"
}

# builds WAY PREFIX
builds() {
    rm -f c fortran
    "$1" "$2" hello.c hello.f90
    runs_on_h5keel ./c "$2"
    runs_on_h5keel ./fortran "$2"
}

fortran_macros() {
    printf '%s\n' '#include <H5config_f.inc>' '#if defined(H5_HAVE_PARALLEL) && H5_VERSION_GE(1, 14, 3)' \
        '#if H5_VERSION_LE(2, 2, 0) && !H5_VERSION_GE(2, 2, 1)' chosen '#endif' '#endif' >asks.F90
    "$prefix/bin/h5fc" -E asks.F90 | grep -x chosen
    printf '%s\n' '#include <H5config_f.inc>' 'use iso_fortran_env' H5_H5CONFIG_F_NUM_RKIND H5_H5CONFIG_F_RKIND \
        'if (any(rkind /= real_kinds) .or. H5_PAC_FC_MAX_REAL_PRECISION < precision(1d0)) stop 1' \
        'if (H5_HAVE_Fortran_INTEGER_SIZEOF_16 /= count(integer_kinds == 16)) stop 2' end >kinds.F90
    "$prefix/bin/h5fc" -o kinds kinds.F90
    ./kinds
}

both_wrappers() { builds by_wrapper "$prefix"; }
pkg_config() { builds by_pkg_config "$prefix"; }
find_hdf5() { builds by_cmake "$H5KEEL_PREFIX"; }

static_libraries() {
    [[ $H5KEEL_PROFILE != dev ]] || skip "the dev profile has no static libraries"
    "$prefix/bin/h5pcc" -noshlib "$greeting" hello.c -o static-c
    "$prefix/bin/h5pfc" -noshlib hello.f90 -o static-fortran
    ./static-c
    ./static-fortran
    ! ldd static-c static-fortran | grep -E 'h5keel|hdf5'
}

stock_objects_relink() {
    cp "$ROOT"/capi-tests/fortran_{spaces,buffers,objects,high_level}.f90 .
    local name
    for name in spaces buffers objects high_level; do
        "${STOCK1_FC[@]}" -c "fortran_$name.f90"
        "${STOCK1_FC[@]}" "fortran_$name.o" -o stock
        "$prefix/bin/h5pfc" "fortran_$name.o" -o relinked
        ./stock >expected
        runs_on_h5keel ./relinked "$prefix" >/dev/null
        ./relinked | diff expected -
    done
}

stock_program_loads_us() {
    "${STOCK1_CC[@]}" -DH5_HAVE_H5KEEL hello.c -o prebuilt
    LD_PRELOAD=$H5KEEL_PREFIX/lib/libh5keel.so LD_DEBUG=bindings ./prebuilt 2>loader.log
    grep 'prebuilt .* to .*libh5keel.so.*H5Tget_size' loader.log
}

# Some builds, such as h5fortran's, take the version from the text of H5public.h.
version_as_text() {
    local numbers
    numbers=$(sed -nE 's/^#define H5_VERS_(MAJOR|MINOR|RELEASE) +//p' "$prefix/include/H5public.h" | paste -sd.)
    grep -F "#define H5_VERSION \"$numbers\"" "$prefix/include/H5pubconf.h"
    grep -F "#define H5_VERS_INFO \"HDF5 library version: $numbers\"" "$prefix/include/H5public.h"
}

# With the plain compiler, so that the package must bring MPI too.
cmake_package() {
    mkdir package && cp hello.c package
    cat >package/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(hello C)
find_package(HDF5 1.10 QUIET CONFIG COMPONENTS CXX)
if(HDF5_FOUND)
  message(FATAL_ERROR "there is no C++ library to find")
endif()
find_package(HDF5 1.10 REQUIRED CONFIG COMPONENTS C HL shared)
add_executable(c hello.c)
target_link_libraries(c ${HDF5_HL_SHARED_LIBRARY})
END
    cmake -S package -B package/build -DCMAKE_PREFIX_PATH="$prefix"
    cmake --build package/build
    runs_on_h5keel package/build/c "$prefix"
}

# An old project, which knows only FindHDF5's variables and takes them for paths, with the plain compilers.
cmake_variables() {
    mkdir old && cp hello.c hello.f90 old
    cat >old/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.1)
project(hello C Fortran)
find_package(HDF5 REQUIRED ${MODE} COMPONENTS C Fortran HL)
foreach(name INCLUDE_DIRS LIBRARY_DIRS LIBRARIES HL_LIBRARIES C_INCLUDE_DIRS C_LIBRARIES C_HL_LIBRARIES
        C_COMPILER_EXECUTABLE Fortran_INCLUDE_DIRS Fortran_LIBRARIES Fortran_HL_LIBRARIES Fortran_COMPILER_EXECUTABLE)
  list(GET HDF5_${name} 0 first)
  if(NOT EXISTS "${first}" OR NOT first MATCHES "user's prefix")
    message(FATAL_ERROR "HDF5_${name} is ${HDF5_${name}}")
  endif()
endforeach()
if(NOT HDF5_IS_PARALLEL OR NOT EXISTS "${HDF5_INCLUDE_DIR}/H5pubconf.h")
  message(FATAL_ERROR "HDF5 is not parallel, or not in ${HDF5_INCLUDE_DIR}")
endif()
include_directories(${HDF5_INCLUDE_DIRS})
add_executable(c hello.c)
target_link_libraries(c ${HDF5_C_HL_LIBRARIES})
add_executable(fortran hello.f90)
target_link_libraries(fortran ${HDF5_LIBRARIES})
set(HDF5_LIBRARIES mine)
if(NOT HDF5_LIBRARIES STREQUAL "mine")
  message(FATAL_ERROR "the project's own value was replaced")
endif()
END
    local mode
    for mode in MODULE CONFIG; do
        cmake -S old -B old/build -Werror=dev -DMODE=$mode -DCMAKE_PREFIX_PATH="$prefix"
        cmake --build old/build
        runs_on_h5keel old/build/c "$prefix"
        runs_on_h5keel old/build/fortran "$prefix"
    done
}

pkg_config_without_mpicc() {
    eval "cc hello.c -o plain-c $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs hdf5_hl)"
    runs_on_h5keel ./plain-c "$prefix"
}

# The first release's sonames had no number.
sonames() {
    "$prefix/bin/h5pcc" -c hello.c -o soname-c.o
    "$prefix/bin/h5pfc" -c hello.f90 -o soname-fortran.o
    "$prefix/bin/h5pcc" soname-c.o -o numbered
    readelf -d numbered | grep -F '[libh5keel.so.0]'
    mkdir first
    echo 'int H5Tget_size(void) { return 0; } long H5T_STD_I16BE_g;' >first/core.c
    echo 'int H5open(void) { return 0; } _Bool H5_libinit_g, H5_libterm_g;' >>first/core.c
    nm -u soname-fortran.o | awk '$2 ~ /_MOD_h5t_/ { print "long " $2 ";"; next } $2 ~ /_MOD_/ { print "void " $2 "(void) {}" }' >first/fortran.c
    cc -shared -fPIC first/core.c -Wl,-soname,libh5keel.so -o first/libh5keel.so
    cc -shared -fPIC first/fortran.c -Wl,-soname,libh5keel_fortran.so -o first/libh5keel_fortran.so
    cc soname-c.o first/libh5keel.so -Wl,-rpath,"$prefix/lib" -o early-c
    "$MPIFC" soname-fortran.o first/libh5keel_fortran.so -o early-fortran
    runs_on_h5keel ./early-c "$prefix"
    LD_LIBRARY_PATH=$prefix/lib/h5keel ./early-fortran
}

modulefile() {
    need_lmod
    # Lmod cannot read a Tcl file whose own path has a space.
    cp -r "$prefix/share/modulefiles" .
    module use "$PWD/modulefiles"
    module load h5keel
    [[ $HDF5_ROOT == "$prefix" && $(command -v h5keel) == "$prefix/bin/h5keel" ]]
    [[ $(command -v h5cc) == "$prefix/bin/h5cc" ]]
    pkg-config --exists hdf5_fortran
    # As Autoconf's AX_LIB_HDF5 links, with no rpath.
    "$MPIFC" hello.f90 -o plain -I"$prefix/include" -L"$prefix/lib" -lhdf5_fortran -lhdf5
    ./plain
    "${MPIEXEC[@]}" -n 2 h5keel selftest . --size 64K | grep 'Job  *2 ranks'
    "$H5DUMP" --version
    module unload h5keel
    [[ -z ${HDF5_ROOT:-} && $PATH != *"$prefix"* ]]
}

staged_without_fortran() {
    keel_make install DESTDIR="$PWD/root" PREFIX=/opt/h5keel MPIFC= API=v110
    [[ -z $(find root -name '*fortran*' -o -name '*.mod' -o -name h5pfc) ]]
    [[ $(root/opt/h5keel/bin/h5pcc -show) == *" -I$PWD/root/opt/h5keel/include "* ]]
    if grep -rlIF "$PWD/root" root; then fail "DESTDIR is recorded"; fi
    printf '#include <hdf5.h>\nmeans H5Oget_info\n' >api.c
    "$MPICC" -E -Iroot/opt/h5keel/include api.c | grep 'means H5Oget_info1'
    "$MPICC" -E -Iroot/opt/h5keel/include -DH5_USE_114_API api.c | grep 'means H5Oget_info3'
}

refusals() {
    mkdir -p other/include && echo '#define H5_VERSION "1.14.6"' >other/include/H5pubconf.h
    { keel_make install PREFIX="$PWD/other" 2>&1 || true; } | grep 'holds another HDF5'
    { keel_make install PREFIX="$PWD/new" API=v19 2>&1 || true; } | grep "API is 'v19'"
    [[ ! -e other/lib && ! -e new ]]
}

uninstall() {
    touch "$prefix/lib/theirs"
    keel_make uninstall PREFIX="$prefix"
    [[ $(find "$prefix" ! -type d) == "$prefix/lib/theirs" ]]
}

for case in c_wrapper wrapper_options both_wrappers fortran_macros static_libraries stock_objects_relink \
    stock_program_loads_us pkg_config find_hdf5 version_as_text cmake_package cmake_variables \
    pkg_config_without_mpicc sonames modulefile staged_without_fortran refusals uninstall; do
    tally "${case//_/ }" "$case"
done
summarize
