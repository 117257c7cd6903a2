#!/usr/bin/env bash
# Files of kinds that the samples lack, as stock writes them: filtered link heaps, metadata cache images, external links
# in a cycle, references between files, and a dataset and chunks past our limits.
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/objects/programs.bash
source "$ROOT/tests/objects/programs.bash"
build_recent unusual walk edit together huge_chunks

# within DIRECTORY PROGRAM ARGUMENT...: links and references name their files from there.
within() {
    (cd "$1" && "${TIMEOUT[@]}" "../$2" "${@:3}")
}

# fresh DIRECTORY...: fill each with stock's files.
fresh() {
    local copy
    for copy; do rm -rf "$copy" && cp -r made "$copy"; done
}

# agree: on each file of `names`, and nothing crashed.
agree() {
    local name
    for name in "${names[@]}"; do same "stock/$name.txt" "keel/$name.txt"; done
    (cd keel && passes_check "${names[@]}")
    ! grep -aE '^ended with|cannot be opened|unreadable|null' keel/*.txt
}

mkdir made
within made unusual.stock vast
edited=(filtered_heaps.h5 filtered_narrow_heaps.h5 image.h5 paged_image.h5)
names=("${edited[@]}" links.h5 references.h5)

reads() {
    (($(grep -la MDCI made/*.h5 | wc -l) == 2)) || fail "stock made no cache image"
    fresh stock keel
    for library in stock keel; do within $library "walk.$library" storage "${names[@]}"; done
    agree
}

edits() {
    local names=("${edited[@]}")
    fresh stock keel
    for first in stock keel; do
        within $first "edit.$first" 1 "${names[@]}"
        within $first walk.stock content "${names[@]}"
        within $first edit.stock 2 "${names[@]}"
        within $first walk.stock content "${names[@]}"
    done
    agree
}

two_ranks() {
    local names=(filtered_heaps.h5 image.h5) arguments=(filtered_heaps.h5 huge image.h5 before/after)
    fresh stock keel
    within stock together.stock "${arguments[@]}" >stock.txt
    (cd keel && "${MPIEXEC[@]}" -n 2 ../together.keel "${arguments[@]}") >keel.txt
    same stock.txt keel.txt
    for library in stock keel; do within $library walk.stock content "${names[@]}"; done
    agree
}

writes() {
    fresh stock keel
    within keel unusual.keel
    for library in stock keel; do within $library walk.stock content "${names[@]}"; done
    agree
}

vast() {
    fresh stock keel
    for library in stock keel; do within $library "walk.$library" storage vast.h5; done
    grep -q '^object a vast one kind 1 cannot be opened' keel/vast.h5.txt
    same <(sed -n '/^object others/,$p' stock/vast.h5.txt) <(sed -n '/^object others/,$p' keel/vast.h5.txt)
    grep -q '^object others/data9' keel/vast.h5.txt
}

huge_chunks() {
    mkdir huge
    within huge huge_chunks.stock make
    within huge huge_chunks.keel edit
    within huge huge_chunks.stock verify
}

# Each is cut within its heap headers and its cache image, and at even steps.
cut_short() {
    local name size length
    mkdir cut
    for name in filtered_heaps.h5 image.h5; do
        size=$(stat -c %s "made/$name")
        for length in $(grep -abo -e FRHP -e MDCI "made/$name" | awk -F: '{ print $1 + 150 }') $(seq 999 $((size / 24)) "$size"); do
            head -c "$length" "made/$name" >"cut/$length.$name"
        done
    done
    exits_with 1 "${TIMEOUT[@]}" "$H5KEEL_PREFIX/bin/h5keel" check cut/* >report
    for name in "fractal heap header" "fractal heap direct block" "metadata cache image"; do
        grep -qE "$name at address [0-9]+ is damaged: its [0-9]+ bytes pass the end" report || fail "no $name is named"
    done
    ! grep 'lie past the end' report
}

tally "both libraries read them alike" reads
tally "the same edits leave the same content, and stock goes on editing" edits
tally "two ranks read and edit them" two_ranks
tally "stock reads what the same calls write on h5keel" writes
tally "a dataset that cannot be opened hides no other" vast
tally "edits that would index a chunk of 5 GiB are refused, and others kept" huge_chunks
tally "what a truncation cuts is named" cut_short
summarize
