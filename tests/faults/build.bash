# shellcheck shell=bash
# Sourced, in place of the harness, by the tests that use the programs of this directory.

# shellcheck source=tests/harness.bash
source "$(dirname "${BASH_SOURCE[0]}")/../harness.bash"
FAULTS=$ROOT/tests/faults

# build NAME: ./NAME, on h5keel.
build() {
    "${H5PCC[@]}" -Wall -Werror -o "$1" "$FAULTS/$1.c"
}

# build_on_stock NAME: ./NAME-1.10 and, if that release is installed, ./NAME-2.2.0.
build_on_stock() {
    "${STOCK1_CC[@]}" -Wall -Werror -o "$1-1.10" "$FAULTS/$1.c"
    [[ -z $H5KEEL_STOCK2 ]] || "${STOCK2_CC[@]}" -Wall -Werror -o "$1-2.2.0" "$FAULTS/$1.c"
}

# build_preload NAME: ./NAME.so
build_preload() {
    cc -Wall -Werror -shared -fPIC -o "$1.so" "$FAULTS/$1.c" -ldl
}

# appears COUNT PATTERN FILE: that many lines match.
appears() {
    [[ $(grep -cE -- "$2" "$3") == "$1" ]] || { cat "$3" && fail "wanted $1 lines that match: $2"; }
}

# figure TEXT: a result to show even when the test passes. `tally` hides standard output.
exec {FIGURES}>&1
figure() {
    echo "      $*" >&"$FIGURES"
}
