#!/usr/bin/env bash
# Past each limit in docs/differences.md, and in each kind of cycle, comes a refusal that says why, within 1 GiB of
# memory. Just inside, the same calls succeed. H5KEEL_TEST_SECONDS caps each one's processor time (default: 30).
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
"${H5PCC[@]}" -Wall -Werror -o try "$ROOT/tests/limits/try.c"
/usr/bin/python3 "$ROOT/tests/limits/craft.py" >cases
echo calls >>cases

# check NAME WORDS: without words, it must succeed.
check() {
    local status=0 stack=8192
    # So small a stack shows that the depth of groups takes none.
    [[ $1 != groups ]] || stack=128
    (ulimit -v $((1 << 20)) -t "${H5KEEL_TEST_SECONDS:-30}" -s $stack -c 0 && exec ./try "$1") 2>errors || status=$?
    cut -c 1-300 errors
    [[ $status == $((${#2} > 0)) ]] || fail "exit status $status"
    [[ -z $2 ]] || grep -qF -- "$2" errors || fail "the error does not say: $2"
}

while read -r name words; do tally "$name" check "$name" "$words"; done <cases
summarize
