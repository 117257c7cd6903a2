#!/usr/bin/env bash
# h5py under the launcher reads every sample as it does on stock, and its edits leave the same content for stock to read.

export H5KEEL_TEST_TIMEOUT=${H5KEEL_TEST_TIMEOUT:-600}
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
# shellcheck source=tests/objects/programs.bash
source "$ROOT/tests/objects/programs.bash"
copy_samples keel stock

# h5py LIBRARY ACTION DIRECTORY RESULTS: on every file in DIRECTORY.
h5py() {
    local launcher=()
    [[ $1 == stock ]] || launcher=("$H5KEEL_PREFIX/bin/h5keel" run)
    H5KEEL_LOG=info "${TIMEOUT[@]}" "${launcher[@]}" /usr/bin/python3 "$ROOT/tests/objects/with_h5py.py" \
        "$2" "${names[@]/#/$3/}" 2>log || fail "$(<log)"
    [[ $1 == stock ]] || grep -q '^h5keel: ' log || fail "h5keel did not answer"
    mkdir "$4" && mv "$3"/*.txt "$4"
}

for library in stock keel; do
    h5py $library describe $library "read.$library"
    h5py $library edit $library "edits.$library"
    h5py stock describe $library "edited.$library"
done

check() {
    ! grep -a '^ended with' {read,edits,edited}.keel/"$1.txt" || return 1
    same {read.stock,read.keel}/"$1.txt"
    if cmp -s {edits.stock,edits.keel}/"$1.txt"; then
        same {edited.stock,edited.keel}/"$1.txt"
        return
    fi
    # Stock cannot change the objects of some other writers. What it reads of our edits must still be right.
    ! grep -avxFf {edits.stock,edits.keel}/"$1.txt" | grep -a ': raises ' || return 1
    local names=("$1")
    h5py keel describe keel "own.$1"
    same {"own.$1",edited.keel}/"$1.txt"
    skip "read alike; stock fails edits that h5keel makes, and reads their result"
}

for name in "${names[@]}"; do tally "$name" check "$name"; done
summarize
