#!/usr/bin/env bash
# The same edits, by stock and by h5keel to a copy each of every sample, leave the same content as stock reads it.
# Stock then edits both again, and they still agree.
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/objects/programs.bash
source "$ROOT/tests/objects/programs.bash"
copy_samples keel stock alone
build walk edit

lanes=()
for first in stock keel; do
    { run "edit.$first" 1 $first && run walk.stock content $first && run edit.stock 2 $first &&
        run walk.stock content $first; } &
    lanes+=($!)
done
for lane in "${lanes[@]}"; do wait "$lane"; done

check() {
    passes_check "keel/$1"
    ! cmp -s "stock/$1.txt" "keel/$1.txt" || return 0
    grep -aqE ' fails$|^ended with' "stock/$1.txt" || same "stock/$1.txt" "keel/$1.txt"

    # Stock crashes on some files of other writers, or refuses edits. What it reads of ours must still be right.
    local names=("$1")
    run edit.keel 1 alone
    ! grep -aE ' fails$|^ended with' "alone/$1.txt" || return 1
    rm "alone/$1.txt" && run walk.old content alone
    mv "alone/$1.txt" old.txt && run walk.keel content alone
    same old.txt "alone/$1.txt"
    skip "stock fails its own edits, and reads h5keel's"
}

for name in "${names[@]}"; do tally "$name" check "$name"; done
summarize
