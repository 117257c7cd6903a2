#!/usr/bin/env bash
# The files and the report that each released h5keel wrote, in $H5KEEL_SHARED/released/*/, open whole on this one.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
[[ -d $H5KEEL_SHARED/released ]] || skip "$H5KEEL_SHARED/released is absent"
# shellcheck source=tests/objects/programs.bash
source "$ROOT/tests/objects/programs.bash"
build_recent walk edit

# content LIBRARY DIRECTORY: prints all that the library finds in that directory's copy of the file.
content() {
    rm -f "$2/${names[0]}.txt"
    run "walk.$1" content "$2"
    ! grep -aE '^(cannot be opened|ended with)' "$2/${names[0]}.txt" >&2 || return 1
    cat "$2/${names[0]}.txt"
}

# The file's neighbours are copied too, since links and virtual datasets may lead to them.
check_file() {
    local names=("${1##*/}") library
    passes_check "$1"
    for library in keel stock; do
        rm -rf $library && mkdir $library && install -m 644 "${1%/*}"/*.h5 $library
        content $library $library >"read.$library"
        run "edit.$library" 1 $library
        ! grep -a '^ended with' "$library/${names[0]}.txt" || return 1
        content stock $library >"edited.$library"
    done
    same read.stock read.keel
    ! cmp -s read.stock edited.keel || fail "the edit changed nothing"
    same edited.stock edited.keel
    passes_check "keel/${names[0]}"
}

# Every file that the records name must be in the report, and no record may be passed over.
check_report() {
    local file count=0
    "${TIMEOUT[@]}" "$H5KEEL_PREFIX/bin/h5keel" report "$1" >shown 2>complaints
    [[ ! -s complaints ]] || fail "$(<complaints)"
    while read -r file; do
        grep -qF "${file##*/}" shown || fail "the report leaves out $file"
        ((++count))
    done < <(grep -o '"file":"[^"]*' "$1" | cut -d'"' -f4)
    ((count > 0)) || fail "no record names a file"
}

for release in "$H5KEEL_SHARED"/released/*/; do
    label=$(basename "$release")
    for file in "$release"*.h5; do tally "$label/${file##*/}" check_file "$file"; done
    tally "$label/run.jsonl" check_report "${release}run.jsonl"
done
summarize
