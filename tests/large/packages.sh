#!/usr/bin/env bash
# packages.sh [archive|clone]: the last commit, installed outside the checkout from `make dist` and from `git clone`.
# Against each, the column examples build in three ways and run on 2 ranks. Each installation is a whole build.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
# shellcheck source=tests/builds.bash
source "$ROOT/tests/builds.bash"
[[ -e $ROOT/.git ]] || skip "this is not a git checkout"
(($#)) || set -- archive clone
settings=(PROFILE="${H5KEEL_TEST_PACKAGE_PROFILE:-dev}" MPICC="$MPICC" MPIFC="$MPIFC")
"${STOCK1_CC[@]}" -o verify "$ROOT/examples/verify.c"
cp "$ROOT"/examples/{rows.c,columns.f90} .

# By a user who is not root and has no crates, with Cargo forbidden the network.
archive() {
    local sysroot as_user=()
    mkdir archive
    tar -xzf "$ROOT/$(keel_make dist)" -C archive
    if grep -rlIF -e "$ROOT" -e "$HOME/." -e "$SCRATCH" --exclude-dir=vendor archive; then fail "it names this machine"; fi
    sysroot=$(rustc --print sysroot)
    if ((EUID == 0)); then
        # Root's own Rust is usually where nobody else may look.
        mkdir archive/rust && cp -a "$sysroot"/{bin,lib} archive/rust && sysroot=$PWD/archive/rust
        chmod a+x . && chown -R nobody archive
        as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    fi
    "${as_user[@]}" env -i HOME="$PWD/archive" CARGO_HOME="$PWD/archive/cargo" PATH="$sysroot/bin:/usr/bin:/bin" \
        make -C archive/h5keel-* install PREFIX="$PWD/archive/prefix" CARGO='cargo --offline' "${settings[@]}"
    [[ ! -e archive/cargo/registry/cache ]]
    rm -rf archive/h5keel-* archive/rust
}

clone() {
    git clone --quiet "file://$ROOT" clone/source
    MAKEFLAGS='' make -C clone/source install PREFIX="$PWD/clone/prefix" "${settings[@]}"
    rm -rf clone/source
}

# columns PREFIX WAY
columns() {
    local program
    rm -f c fortran
    "$2" "$1" rows.c columns.f90
    for program in c fortran; do
        rm -f columns.h5 loader.*
        "${MPIEXEC[@]}" -n 2 env LD_DEBUG=files LD_DEBUG_OUTPUT=loader "./$program" columns.h5 1000
        ./verify columns.h5 1000
        "$1/bin/h5keel" check --data columns.h5
        "$1/bin/h5keel" doctor "./$program" | grep 'linked with this installation'
        loads_only_h5keel "./$program" "$1"
        # Nor did either rank load one later.
        (($(grep -lF -e "calling init: $1/lib/libh5keel.so" -e "calling init: $1/lib/pkgconfig/../../lib/libh5keel.so" loader.* | wc -l) == 2))
        if grep libhdf5 loader.*; then return 1; fi
    done
}

for origin; do
    tally "install from the $origin" "$origin"
    for way in wrapper cmake pkg_config; do tally "$origin, by $way" columns "$PWD/$origin/prefix" "by_$way"; done
done
summarize
