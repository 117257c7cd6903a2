#!/usr/bin/env bash
# A program that prints every link, type, attribute and value says the same of each sample on both libraries.
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/objects/programs.bash
source "$ROOT/tests/objects/programs.bash"
copy_samples keel stock old
build walk
for library in keel stock old; do run "walk.$library" storage "$library"; done

# 2.2.0 refuses some global heaps of other writers that 1.10 reads.
check() {
    cmp -s "old/$1.txt" "keel/$1.txt" || same "stock/$1.txt" "keel/$1.txt"
    ! grep -a '^ended with' "keel/$1.txt"
}

for name in "${names[@]}"; do tally "$name" check "$name"; done
summarize
