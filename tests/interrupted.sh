#!/usr/bin/env bash
# The scripts in $H5KEEL_SHARED/interrupted, which kill a writer, cut its power in a model, or read beside it.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
scripts=$H5KEEL_SHARED/interrupted
[[ -d $scripts ]] || skip "$scripts is absent"
use_mpi openmpi

run() {
    KEEL=$H5KEEL_PREFIX "${TIMEOUT[@]}" bash "$scripts/$1" "${@:2}"
}

for script in around_an_extent half_a_checkpoint reader_without_locks; do tally $script run $script; done
tally "during_an_edit kill move" run during_an_edit kill move
for edit in move move_only add attribute append; do tally "during_an_edit power $edit" run during_an_edit power $edit; done
summarize
