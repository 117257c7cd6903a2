# shellcheck shell=bash
# Sourced after the harness by the scripts that run the programs in this directory on both libraries.

need_stock2

# build NAME...: make NAME.keel on h5keel, NAME.stock on stock 2.2.0, and NAME.old on 1.10.
build() {
    local name
    build_recent "$@"
    for name; do "${STOCK1_CC[@]}" -o "$name.old" "$ROOT/tests/objects/$name.c"; done
}

# build_recent NAME...: the same, without NAME.old.
build_recent() {
    local name
    for name; do
        "${H5PCC[@]}" -Wall -Werror -o "$name.keel" "$ROOT/tests/objects/$name.c"
        "${STOCK2_CC[@]}" -o "$name.stock" "$ROOT/tests/objects/$name.c"
    done
}

# run PROGRAM ARGUMENT DIRECTORY: on that directory's copy of each file in `names`.
run() {
    "${TIMEOUT[@]}" "./$1" "$2" "${names[@]/#/$3/}"
}

# same FILE FILE: show the start of any difference, and fail.
same() {
    diff -a "$1" "$2" | cut -c 1-400 | head -n 20
}

# copy_samples DIRECTORY...: fill each with the shared samples, or those in H5KEEL_TEST_SAMPLES, and set `names`.
copy_samples() {
    local directory=${H5KEEL_TEST_SAMPLES:-$H5KEEL_SHARED/samples}
    [[ -d $directory ]] || skip "the sample files are absent: set H5KEEL_SHARED"
    local copy samples
    mapfile -t samples < <(find "$directory/" -type f ! -name '*.md' ! -name 'LICENSE*' | sort)
    names=("${samples[@]##*/}")
    for copy; do mkdir "$copy" && install -m 644 "${samples[@]}" "$copy"; done
}
