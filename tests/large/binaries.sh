#!/usr/bin/env bash
# binaries.sh [archive|wheel|git]...: what `make binary` and `make wheel` build, where there is no Rust, under each MPI;
# and `pip install` of the last commit. The first two share a whole build, and the third is another.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
# shellcheck source=tests/mpis/mpis.bash
source "$ROOT/tests/mpis/mpis.bash"
(($#)) || set -- archive wheel git
profile=${H5KEEL_TEST_PACKAGE_PROFILE:-release}

without_rust() {
    PATH=/usr/bin:/bin
    if command -v cargo rustc; then skip "Rust is in $PATH"; fi
    "$@"
}

archive() {
    mkdir unpacked
    tar -xzf "$ROOT/$(keel_make binary PROFILE="$profile")" -C unpacked
    mv unpacked/h5keel-* archive
    if grep -rlF -e "$ROOT" -e "$HOME/." archive; then fail "it names this machine"; fi
    grep -q '^==== libdeflate-sys ' archive/share/h5keel/NOTICES
}

wheel() {
    local file
    file=$ROOT/$(keel_make wheel PROFILE="$profile")
    [[ $file == *-manylinux_2_17_* ]]
    /usr/bin/python3 -m venv wheel
    without_rust wheel/bin/pip install --no-index "$file"
}

git() {
    /usr/bin/python3 -m venv git
    PROFILE=dev MAKEFLAGS='' git/bin/pip install --no-index "git+file://$ROOT"
}

# On the loader and the C library of glibc 2.17 itself, which no MPI here can run on. conda-forge's libgcc_s can.
old_glibc() {
    need_stock2
    local old=("${XDG_CACHE_HOME:-$HOME/.cache}"/h5keel/glibc-2.17/*/sysroot/lib64) cc=("$ROOT"/build/portable/*/cc)
    local loader=("${old[0]}"/ld-linux*.so.? --library-path "${old[0]}:$H5KEEL_STOCK2/lib")
    cat >old.c <<'END'
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <hdf5_hl.h>
int main(void)
{
    void *self = dlopen(NULL, RTLD_NOW);
    hid_t file = H5Fcreate("old.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    puts(gnu_get_libc_version());
    return !dlsym(self, "H5open") || !dlsym(self, "puts") || H5LTmake_dataset_string(file, "text", "old") || H5Fclose(file);
}
END
    HDF5_CC=${cc[0]} archive/bin/h5pcc -I"$ROOT/abi/opaque" old.c -o old
    "${loader[@]}" ./old | grep -x 2.17
    "$H5DUMP" old.h5 | grep '"old"'
    "${loader[@]}" archive/bin/h5keel --version
}

in_a_path_with_spaces() {
    cp -a wheel 'an environment'
    runs_h5load "$PWD/an environment/bin/h5keel" openmpi
}

uninstall() {
    wheel/bin/pip uninstall --yes h5keel
    [[ -z $(find wheel -ipath '*h5keel*' ! -type d) ]]
}

for origin; do
    tally "install the $origin" "$origin"
    prefix=$PWD/$origin/opt/h5keel
    [[ $origin != archive ]] || prefix=$PWD/archive
    for interface in "${INTERFACES[@]}"; do
        tally "$origin: prebuilt h5load, $interface" without_rust runs_h5load "$PWD/$origin/bin/h5keel" "$interface"
        tally "$origin: handles, $interface" without_rust keeps_handles "$prefix" "$interface"
        tally "$origin: self-test, $interface" without_rust tests_itself "$PWD/$origin/bin/h5keel" "$interface"
    done
    case $origin in
    archive) tally "archive: glibc 2.17" old_glibc ;;
    wheel) tally "wheel: a path with spaces" in_a_path_with_spaces && tally "wheel: uninstall" uninstall ;;
    esac
done
summarize
