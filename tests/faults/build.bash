# shellcheck shell=bash
# Sourced, in place of the harness, by the tests that use the programs of this directory.

# shellcheck source=tests/harness.bash
source "$(dirname "${BASH_SOURCE[0]}")/../harness.bash"
FAULTS=$ROOT/tests/faults

# build NAME [ARGUMENT...]: ./NAME, on h5keel. The compiler's arguments are by default NAME.c of this directory.
build() {
    (($# > 1)) || set -- "$1" "$FAULTS/$1.c"
    "${H5PCC[@]}" -Wall -Werror -o "$@"
}

# build_on_stock NAME [ARGUMENT...]: ./NAME-1.10 and, if that release is installed, ./NAME-2.2.0.
build_on_stock() {
    (($# > 1)) || set -- "$1" "$FAULTS/$1.c"
    "${STOCK1_CC[@]}" -Wall -Werror -o "$1-1.10" "${@:2}"
    [[ -z $H5KEEL_STOCK2 ]] || "${STOCK2_CC[@]}" -Wall -Werror -o "$1-2.2.0" "${@:2}"
}

# build_preload NAME: ./NAME.so
build_preload() {
    cc -Wall -Werror -shared -fPIC -o "$1.so" "$FAULTS/$1.c" -ldl
}

# launch RANKS: sets the launcher. No ranks is a serial file, without MPI.
launch() {
    launcher=("${TIMEOUT[@]}")
    (($1 == 0)) || launcher=("${MPIEXEC[@]}" -n "$1")
}

# record RANKS [SETTING...] COMMAND...: runs a job on job.h5, and logs its writes. It needs ./recording_disk.so.
record() {
    launch "$1"
    cp job.h5 start && rm -f log
    "${launcher[@]}" env LD_PRELOAD="$SCRATCH/recording_disk.so" RECORD_TO="$PWD/log" "${@:2}"
}

# judge_record kill|power TRIALS JUDGE... [OPTION...]: judges what the recorded job could have left. See cut_short.py.
judge_record() {
    /usr/bin/python3 "$FAULTS/cut_short.py" "$1" log job.h5 start "$2" "$H5KEEL_PREFIX/bin/h5keel" "${@:3}" >result || return
    figure "$(<result)"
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
