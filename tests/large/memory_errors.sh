#!/usr/bin/env bash
# memory_errors.sh [NAME...]: the programs of capi-tests/ (default: all) under Valgrind, with the report on. Any invalid
# access or lost block fails, and so in the dev profile does the use of an undefined value. Parallel programs run on 2 ranks,
# or their fewest if that is more.

export H5KEEL_TEST_TIMEOUT=${H5KEEL_TEST_TIMEOUT:-1800}
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
shopt -s nullglob
command -v valgrind >/dev/null || skip "Valgrind is absent: run 'make setup'"

valgrind=(valgrind --quiet --error-exitcode=99 --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite
    --num-callers=60 --read-inline-info=no --keep-debuginfo=yes --suppressions="$ROOT/tests/large/mpi.supp" --log-file=valgrind.%p)
# Optimised Rust may test an enum's payload before its tag, and Valgrind takes that for a use.
[[ $H5KEEL_PROFILE == dev ]] || valgrind+=(--undef-value-errors=no)
# hwloc's x86 back end says at length that it cannot work under Valgrind.
export H5KEEL_REPORT=report.jsonl HWLOC_COMPONENTS=-x86

check() {
    local source=$1 compiler=("${H5PCC[@]}") launch=("${TIMEOUT[@]}") ranks status=0
    [[ $source == *.c ]] || compiler=("${H5PFC[@]}")
    ranks=$(grep -m 1 -oE '\branks:( +[0-9]+)+' "$source" | tr -s ' ' '\n' | awk 'NR > 1 && n < 2 { n = $1 } END { print n }') || true
    [[ -z $ranks ]] || launch=("${MPIEXEC[@]}" -n "$ranks")
    rm -rf run && mkdir run && cd run
    "${compiler[@]}" -g -o ../program "$source" -lm
    "${launch[@]}" "${valgrind[@]}" ../program >/dev/null || status=$?
    cat valgrind.*
    return $status
}

(($#)) || set -- '*'
for name; do
    for source in "$ROOT"/capi-tests/$name.{[c],f9[0]}; do tally "${source##*/}" check "$source"; done
done
((passed + failed)) || fail "there is no such program in capi-tests/"
summarize
