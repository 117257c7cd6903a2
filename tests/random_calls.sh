#!/usr/bin/env bash
# random_calls.sh [SEED...]: seeded random calls give the same results, and leave the same content, whether stock
# makes them all or hands the file back and forth with h5keel.
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/objects/programs.bash
source "$ROOT/tests/objects/programs.bash"
build walk draw

(($#)) || set -- {1..8}
names=("${@/%/.h5}")
mkdir keel stock

round=0
for turn in keel:stock stock:keel keel:stock keel:keel stock:keel keel:stock; do
    run draw.stock $((++round)) stock && run walk.stock content stock
    run "draw.${turn%:*}" $round keel && run "walk.${turn#*:}" content keel
    passes_check keel/*.h5
done

check() {
    same "stock/$1.txt" "keel/$1.txt"
    ! grep -a '^ended with' "keel/$1.txt"
}

for name in "${names[@]}"; do tally "seed ${name%.h5}" check "$name"; done
summarize
