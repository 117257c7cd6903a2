#!/usr/bin/env bash
# clients.sh [NAME...]: other people's prebuilt programs write the same content under `h5keel run` as on stock.
#
# The clients are the scripts in $H5KEEL_SHARED/clients. One that does not run on stock is taken to be absent.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
clients=$H5KEEL_SHARED/clients
[[ -d $clients ]] || skip "there are no clients in $clients"
(($#)) || set -- h5py netcdf meep openpmd warpx h5py_suite

# on_stock NAME: also chooses the build for its MPI, which is any for a client without one.
on_stock() {
    local family
    family=$(sed -n 's/^# mpi: //p' "$clients/$1")
    [[ $family == none ]] || use_mpi "$family"
    "$clients/$1" "$1/stock" || skip "it does not run on stock: try $clients/$1 --install"
}

same_content() {
    on_stock "$1"
    H5KEEL_LOG=info LAUNCH="$H5KEEL_PREFIX/bin/h5keel run" "$clients/$1" "$1/h5keel" 2>log || fail "$(<log)"
    grep -q '^h5keel: ' log || fail "h5keel did not answer"
    "$clients/same_content.py" "$1/stock" "$1/h5keel"
}

# Every test that passes on stock passes, except those that docs/moving.md accounts for.
same_outcomes() {
    on_stock "$1"
    LAUNCH="$H5KEEL_PREFIX/bin/h5keel run" "$clients/$1" "$1/h5keel" || true
    comm -23 <(grep ' PASSED$' "$1/stock/outcomes.txt" | sort) <(sort "$1/h5keel/outcomes.txt") >lost
    grep -oE 'test_\w+\.py::[A-Za-z0-9_:]+' "$ROOT/docs/moving.md" >known || true
    ! grep -vFf known lost
}

for name; do
    if [[ $name == h5py_suite ]]; then tally "$name" same_outcomes "$name"; else tally "$name" same_content "$name"; fi
done
summarize
