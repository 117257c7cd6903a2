#!/usr/bin/env bash
# h5keel beside the other things that know HDF5: the checks in $H5KEEL_SHARED/neighbours, and others of their kinds.

# Debian's parallel netCDF is built for Open MPI.
export H5KEEL_TEST_MPI=openmpi
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
h5keel=$H5KEEL_PREFIX/bin/h5keel library=$H5KEEL_PREFIX/lib/libh5keel.so
strict=(-Wall -Werror)

shared_folder() {
    [[ -x $H5KEEL_SHARED/neighbours/run ]] || skip "$H5KEEL_SHARED/neighbours is absent"
    "$H5KEEL_SHARED/neighbours/run" "$H5KEEL_PREFIX"
}

# One source, as a library for stock 1.10 (theirs), and as a library (ours) and a program for h5keel.
cat >meanings.c <<'END'
#include "check.h"

int theirs(int (*back)(void));

static void check_meanings(void)
{
    unsigned major, minor, patch;
    H5F_libver_t low, high;
    hid_t list = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    EXPECT(H5Iget_type(list) == H5I_GENPROP_LST);
    CHECK(H5Pset_libver_bounds(list, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    CHECK(H5Pget_libver_bounds(list, &low, &high));
    EXPECT(low == H5F_LIBVER_LATEST && high == H5F_LIBVER_LATEST);
    CHECK(H5get_libversion(&major, &minor, &patch));
    EXPECT(major == H5_VERS_MAJOR && minor == H5_VERS_MINOR && patch == H5_VERS_RELEASE);
    CHECK(H5Pclose(list));
}

#ifdef H5_HAVE_H5KEEL
static int called_back(void) { return check_meanings(), 0; }
int ENTRY(void) { return called_back() || theirs(called_back) || called_back(); }
#else
int theirs(int (*back)(void))
{
    check_meanings();
    int status = back();
    check_meanings();
    return status;
}
#endif
END
meanings=("${strict[@]}" -I"$ROOT/capi-tests" meanings.c)
read -ra stock < <(pkg-config --cflags --libs hdf5-openmpi)
"$MPICC" -shared -fPIC "${meanings[@]}" "${stock[@]}" -o libtheirs.so

each_caller_has_its_release() {
    "${H5PCC[@]}" -DENTRY=main "${meanings[@]}" "$PWD/libtheirs.so" -o both
    "${TIMEOUT[@]}" ./both 2>log || fail "$(<log)"
    [[ ! -s log ]]
}

stock_in_front_is_reported() {
    "${H5PCC[@]}" -shared -fPIC -DENTRY=ours "${meanings[@]}" -o libours.so
    echo 'int ours(void); int main(int count, char **words) { return count > 1 && words[1] && ours(); }' >front.c
    cc front.c -Wl,--no-as-needed "$PWD/libtheirs.so" "$PWD/libours.so" -o front
    ./front 2>&1 | grep 'libhdf5_openmpi.* is searched before h5keel, so stock HDF5 answers front'
    "$h5keel" run ./front call 2>log || fail "$(<log)"
    [[ ! -s log ]]
}

# The placeholders that let the linker accept Debian's versioned names are never called, even without a preload.
versioned_stand_ins() {
    echo '#include <hdf5.h>
        int main(void) { return H5Fclose(H5Fcreate("stand-in.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)); }' >prebuilt.c
    "$MPICC" prebuilt.c "${stock[@]}" -o prebuilt
    H5KEEL_LOG=info LD_LIBRARY_PATH=$H5KEEL_PREFIX/lib ./prebuilt 2>&1 | grep '^h5keel: .*stand-in.h5'
}

# Only HDF5's names, asked of a handle, are answered differently. RTLD_NEXT still counts from the caller.
lookups() {
    cat >lookups.c <<'END'
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <stddef.h>
int main(int count, char **words)
{
    void *stock = dlopen(words[count - 1], RTLD_NOW), *ours = dlsym(RTLD_NEXT, "H5open");
    assert(stock && ours && dlsym(stock, "H5open") == ours && !dlerror());
    assert(dlsym(stock, "H5T_NATIVE_INT_g") == dlsym(RTLD_DEFAULT, "H5T_NATIVE_INT_g"));
    assert(dlsym(stock, "H5SL_create") && !dlerror());
    assert(!dlsym(stock, "H5Treclaim") && dlerror());
    assert(dlsym(stock, "malloc") == dlsym(RTLD_DEFAULT, "malloc"));
    return 0;
}
END
    cc "${strict[@]}" lookups.c -o lookups
    "$h5keel" run ./lookups "$(cc -print-file-name=libhdf5_serial.so.103)"
    # A sanitizer looks names up before any library has been initialised.
    "${H5PCC[@]}" -fsanitize=address -DENTRY=main "${meanings[@]}" "$PWD/libtheirs.so" -o sanitized
    ASAN_OPTIONS=detect_leaks=0 "${TIMEOUT[@]}" ./sanitized
}

python_packages() {
    /usr/bin/python3 -c 'import importlib.util as u; exit(not u.find_spec("tables"))' || skip "PyTables is absent: run 'make setup'"
    cat >packages.py <<'END'
import tables, h5py
with tables.open_file("tables.h5", "w") as file:
    file.create_carray("/", "x", obj=[1, 2, 3], filters=tables.Filters(complevel=1))
with h5py.File("tables.h5", "a") as file:
    file["y"] = 2 * file["x"][:]
with tables.open_file("tables.h5") as file:
    assert list(file.root.y) == [2, 4, 6]
END
    H5KEEL_LOG=info "${TIMEOUT[@]}" "$h5keel" run /usr/bin/python3 packages.py 2>log || fail "$(<log)"
    grep '^h5keel: .*tables.h5' log
    passes_check tables.h5
}

stock_tools() {
    /usr/bin/python3 -c 'import h5py; h5py.File("a b.h5", "w").create_dataset("x", data=range(999), chunks=(9,))'
    local bin
    for bin in /usr/bin ${H5KEEL_STOCK2:+"$H5KEEL_STOCK2/bin"}; do
        rm -f packed.h5
        LD_PRELOAD=$library "$bin/h5repack" -f GZIP=1 'a b.h5' packed.h5 2>log
        grep 'h5repack runs on stock HDF5, because .* private to stock' log
        "$bin/h5stat" packed.h5 >expected
        "$h5keel" run "$bin/h5stat" packed.h5 | diff expected -
        exits_with 1 "$h5keel" run "$bin/h5dump" absent.h5
    done
}

# With a stand-in for 1.8. The program keeps its arguments, its input and its other preloads.
old_release() {
    echo 'char H5_lib_vers_info_g[] = "HDF5 library version: 1.8.21"; int H5open(void) { return 18; }' >old.c
    cc -shared -fPIC old.c -Wl,-soname,libhdf5.so.10 -o libhdf5.so.10
    cat >user.c <<'END'
#include <stdio.h>
#include <stdlib.h>
int H5open(void);
int main(int count, char **words)
{
    printf("%d %d %s|%s| %c %s\n", H5open(), count, words[1], words[2], getchar(), getenv("LD_PRELOAD"));
    return 0;
}
END
    cc "${strict[@]}" user.c libhdf5.so.10 -Wl,-rpath,"$PWD" -o user
    [[ $(LD_PRELOAD=libm.so.6 "$h5keel" run ./user 'a b' '' <<<x 2>log) == '18 3 a b|| x libm.so.6' ]]
    grep 'user runs on stock HDF5, because it loads HDF5 1.8' log
}

for case in shared_folder each_caller_has_its_release stock_in_front_is_reported versioned_stand_ins lookups \
    python_packages stock_tools old_release; do
    tally "${case//_/ }" "$case"
done
summarize
