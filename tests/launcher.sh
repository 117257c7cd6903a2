#!/usr/bin/env bash
# `h5keel run`, and how the library finds the program's MPI.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
h5keel=$H5KEEL_PREFIX/bin/h5keel library=$H5KEEL_PREFIX/lib/libh5keel.so

cat >write.c <<'END'
#include "check.h"

/* Each rank writes one row. */
int write_rows(void)
{
    int rank, ranks;
    unsigned major, minor, patch;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hid_t file = CHECK(H5Fcreate("rows.h5", H5F_ACC_TRUNC, H5P_DEFAULT, check_parallel_access(MPI_COMM_WORLD)));
    hid_t space = H5Screate_simple(2, DIMS(ranks, 3), NULL), row = H5Screate_simple(1, DIMS(3), NULL);
    hid_t rows = CHECK(H5Dcreate2(file, "rows", H5T_STD_I32BE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(rank, 0), NULL, DIMS(1, 3), NULL));
    CHECK(H5Dwrite(rows, H5T_NATIVE_INT, row, space, check_transfer(H5FD_MPIO_COLLECTIVE), (int[]){rank, 7, 9}));
    EXPECT(H5Iget_type(space) == H5I_DATASPACE);
    CHECK(H5get_libversion(&major, &minor, &patch));
    EXPECT(major == H5_VERS_MAJOR && minor == H5_VERS_MINOR && patch == H5_VERS_RELEASE);
    CHECK(H5Dclose(rows));
    CHECK(H5Fclose(file));
    return MPI_Finalize();
}

int main(void) { return write_rows(); }
END
source=(-I"$ROOT/capi-tests" write.c)
"${STOCK1_CC[@]}" "${source[@]}" -o prebuilt

# same_as_stock MPIEXEC... -- PROGRAM...: h5keel answers, and stock's h5dump sees the same file.
same_as_stock() {
    local mpiexec=()
    while [[ $1 != -- ]]; do mpiexec+=("$1") && shift; done
    shift
    H5KEEL_LOG=info "${mpiexec[@]}" "$@" 2>stock.log
    "$H5DUMP" rows.h5 >expected
    rm rows.h5
    H5KEEL_LOG=info "${mpiexec[@]}" "$h5keel" run "$@" 2>h5keel.log || fail "$(<h5keel.log)"
    "$H5DUMP" rows.h5 | diff expected -
    passes_check rows.h5
    grep '^h5keel: .*rows.h5' h5keel.log
    ! grep h5keel stock.log
}

no_mpi_is_linked() {
    { readelf -dW "$library" "$h5keel" | grep NEEDED && nm -Du "$library" && nm -Du "$h5keel"; } >needs
    grep libc needs
    ! grep -iE 'mpi|libh5keel.so[.0-9]*]' needs
}

built_for_1_10() {
    same_as_stock "${MPIEXEC[@]}" -n 2 -- ./prebuilt
    "${TIMEOUT[@]}" "$h5keel" run env LD_DEBUG=bindings LD_DEBUG_OUTPUT=loader ./prebuilt
    cat loader.* | grep -E 'file ./prebuilt .*symbol .H5' >bindings
    grep H5Dwrite bindings
    ! grep -v libh5keel.so bindings
}

# Its MPICH is a later one, under another name.
built_for_2_2() {
    need_stock2
    [[ $H5KEEL_TEST_MPI == mpich ]] || skip "stock 2.2.0 is built for MPICH"
    "${STOCK2_CC[@]}" "${source[@]}" -o prebuilt2
    same_as_stock "${STOCK2_MPIEXEC[@]}" -n 2 -- ./prebuilt2
}

# As Python loads an extension: late, and outside the global scope.
loaded_late() {
    "${STOCK1_CC[@]}" -fPIC -c "${source[@]}"
    "${STOCK1_CC[@]}" -shared write.o -o write.so
    local script='import ctypes, os; exit(ctypes.CDLL("./write.so", os.RTLD_LOCAL).write_rows())'
    same_as_stock "${MPIEXEC[@]}" -n 2 -- /usr/bin/python3 -c "$script"
}

# It calls the C library before and after main.
stock_cpp_library() {
    cat >objects.cpp <<'END'
#include <H5Cpp.h>
int main()
{
    const hsize_t dims[] = {3};
    const int values[] = {4, 5, 6};
    H5::H5File file("rows.h5", H5F_ACC_TRUNC);
    H5::DataSet rows = file.createGroup("group").createDataSet("rows", H5::PredType::STD_I16BE, H5::DataSpace(1, dims));
    rows.write(values, H5::PredType::NATIVE_INT);
    H5::StrType text(0, H5T_VARIABLE);
    rows.createAttribute("units", text, H5::DataSpace()).write(text, std::string("metres"));
    H5::Exception::dontPrint();
    try {
        file.openDataSet("absent");
    } catch (const H5::Exception &) {
        return 0;
    }
    return 1;
}
END
    # shellcheck disable=SC2046 # Several flags.
    "mpicxx.$H5KEEL_TEST_MPI" objects.cpp -o objects "-lhdf5_${H5KEEL_TEST_MPI}_cpp" $(pkg-config --cflags --libs "hdf5-$H5KEEL_TEST_MPI")
    same_as_stock "${TIMEOUT[@]}" -- ./objects

    # Relinked, with h5keel ahead of the stock that the C++ library brings.
    # shellcheck disable=SC2046 # Several flags.
    "mpicxx.$H5KEEL_TEST_MPI" objects.cpp -o objects -Wl,--no-as-needed,-rpath,"$H5KEEL_PREFIX/lib" "$H5KEEL_PREFIX/lib/libhdf5.so" \
        "-lhdf5_${H5KEEL_TEST_MPI}_cpp" $(pkg-config --cflags --libs "hdf5-$H5KEEL_TEST_MPI")
    rm rows.h5
    H5KEEL_LOG=info "${TIMEOUT[@]}" ./objects 2>&1 | grep '^h5keel: .*rows.h5'
    "$H5DUMP" rows.h5 | diff expected -
}

# Packagers build stock to look for plugins beside itself.
packaged_plugins() {
    cat >path.c <<'END'
#include <hdf5.h>
#include <stdio.h>
int main(void)
{
    char path[4096];
    return H5PLget(0, path, sizeof path) < 0 || puts(path) < 0;
}
END
    "${STOCK1_CC[@]}" path.c -o path
    local stock plugins=packaged/hdf5/$H5KEEL_TEST_MPI/plugins
    stock=$(ldd path | awk -v name="libhdf5_$H5KEEL_TEST_MPI.so" 'index($1, name) { print $3 }')
    mkdir packaged && ln -s "$stock" packaged
    local run=(env -u HDF5_PLUGIN_PATH LD_PRELOAD="$PWD/packaged/${stock##*/}" "$h5keel" run)
    [[ $("${run[@]}" ./path) == /usr/local/hdf5/lib/plugin ]]
    mkdir -p "$plugins"
    [[ $("${run[@]}" ./path) == "$(realpath "$plugins")" ]]
    [[ $("${run[@]}" env HDF5_PLUGIN_PATH=/chosen ./path) == /chosen ]]
}

# Open MPI under a name that h5keel does not know. It must not guess.
unknown_mpi() {
    h5pcc.openmpi -shlib "${source[@]}" "$ROOT/tests/mpis/disguise.c" -o other
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 exits_with 1 "${TIMEOUT[@]}" "$h5keel" run ./other 2>log
    cat log
    [[ $(grep -c 'runs on Site MPI 1.0, which has the binary interface of neither .*SITE_MPI=yes' log) == 1 ]]
}

without_mpi() {
    cat >serial.c <<'END'
long H5Fcreate(const char *, unsigned, long, long);
int H5Fclose(long);
int main(void) { return H5Fclose(H5Fcreate("serial.h5", 2, 0, 0)); }
END
    cc serial.c "$library" -Wl,-rpath,"$H5KEEL_PREFIX/lib" -o serial
    LD_BIND_NOW=1 LD_DEBUG=files ./serial 2>loader
    "$H5DUMP" serial.h5
    ! grep libmpi loader
}

passes_through() {
    local status=0
    [[ $("$h5keel" run printf '%s|' -n '' 'a b' -- --help $'\xff') == $'-n||a b|--|--help|\xff|' ]]
    [[ $(echo input | "$h5keel" run -- cat) == input ]]
    [[ $(LD_PRELOAD=libm.so.6 "$h5keel" run printenv LD_PRELOAD) == */libh5keel.so:libm.so.6 ]]
    "$h5keel" run sh -c 'exit 42' || status=$?
    ((status == 42))
    # shellcheck disable=SC2016 # The inner shell's.
    "$h5keel" run sh -c 'kill -TERM $$' || status=$?
    ((status == 143))
    "$h5keel" run ./absent 2>log || status=$?
    ((status == 127))
    grep 'cannot run ./absent' log
}

moved_and_broken_installs() {
    mkdir -p 'a b/bin' 'a b/lib'
    cp "$h5keel" 'a b/bin'
    { 'a b/bin/h5keel' run true 2>&1 || true; } | grep 'cannot read .*a b/lib/libh5keel.so'
    cp -a "$library"* "$H5KEEL_PREFIX/lib/h5keel" 'a b/lib'
    'a b/bin/h5keel' run cat /proc/self/maps | grep 'a b/lib/libh5keel.so'
}

static_hdf5_is_noticed() {
    echo 'int H5open(void); int main(void) { return H5open(); }' >static.c
    "h5pcc.$H5KEEL_TEST_MPI" -noshlib -s static.c -o static
    PATH=$PWD:$PATH "$h5keel" run static 2>&1 | grep 'static holds a static HDF5'
    [[ -z $(PMI_RANK=1 "$h5keel" run ./static 2>&1) ]]
}

settings() {
    H5KEEL_SYNC=maybe "$h5keel" settings >list 2>log
    grep 'H5KEEL_ROUND_SIZE (also cb_buffer_size)' list
    grep 'Now H5KEEL_SYNC=maybe' list
    grep 'it takes on or off' log
}

for case in no_mpi_is_linked built_for_1_10 built_for_2_2 loaded_late stock_cpp_library packaged_plugins unknown_mpi \
    without_mpi passes_through moved_and_broken_installs static_hdf5_is_noticed settings; do
    tally "${case//_/ }" "$case"
done
summarize
