# shellcheck shell=bash disable=SC2034 # The scripts that source this use its variables.
#
# Sourced by every test script. It builds and stages h5keel, finds the judges, and moves to an empty
# directory that is removed at exit. A script exits 0 to pass, calls `skip`, or fails.
#
# Settings, from the environment:
#   H5KEEL_TEST_MPI mpich or openmpi. Default: the one that plain `mpicc` is.
#   H5KEEL_PROFILE  Cargo's profile. Default: dev; `make test` sets release.
#   H5KEEL_STOCK2   prefix of a parallel stock HDF5 2.2.0 with its own MPICH. Default: the one from `make setup`.
#   H5KEEL_SHARED   sample files and workloads. Default: ../shared beside the checkout.
#   H5KEEL_TEST_TIMEOUT  seconds for one run of a program. Default: 120.
#   TMPDIR          where files are written.
#
# What it gives; arrays are commands, as in "${H5PCC[@]}" -o program program.c:
#   ROOT                                   the checkout
#   H5KEEL_PREFIX, H5PCC[], H5PFC[]        the staged installation and its wrappers
#   MPICC, MPIFC, MPIEXEC[]                its MPI. MPIEXEC has a timeout and may oversubscribe; add -n N.
#   STOCK1_CC[], STOCK1_FC[]               Debian's HDF5 1.10 on the same MPI
#   STOCK2_CC[], STOCK2_FC[], STOCK2_MPIEXEC[]   stock 2.2.0; H5KEEL_STOCK2 is empty when it is absent
#   H5DUMP                                 the newest stock h5dump
#   use_mpi FAMILY                         switches all of these to another MPI. The Rust is not built again.
#   keel_make ARGUMENT...                  make, in the checkout, for the current MPI and profile
#   passes_check FILE...                   `h5keel check --data`, for every file that stock judges
#   was_never_flushed FILE                 the same, for a file whose job saved nothing
#   exits_with STATUS COMMAND...
#   fail MESSAGE, skip MESSAGE, need_stock2, need_lmod; tally NAME COMMAND... and summarize, for a script of many cases

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
SKIPPED=77
export H5KEEL_PROFILE=${H5KEEL_PROFILE:-dev}
export H5KEEL_SHARED=${H5KEEL_SHARED:-$ROOT/../shared}
H5KEEL_STOCK2=$("$ROOT/scripts/stock2-prefix")
export H5KEEL_STOCK2
# Stock 2.2.0's MPI otherwise spends 0.4 s of each start on hooks that no test needs.
export UCX_MEM_EVENTS=no
TIMEOUT=(timeout -k 5 "${H5KEEL_TEST_TIMEOUT:-120}")

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit $SKIPPED
}

exits_with() {
    local status=0
    "${@:2}" || status=$?
    ((status == $1)) || fail "the exit status is $status, not $1: ${*:2}"
}

# Silent unless one of the files is damaged.
passes_check() {
    local report
    report=$("${TIMEOUT[@]}" "$H5KEEL_PREFIX/bin/h5keel" check --data "$@" 2>&1) || fail "$report"
}

# The file's one fault is that it was never flushed.
was_never_flushed() {
    local report status=0
    report=$("${TIMEOUT[@]}" "$H5KEEL_PREFIX/bin/h5keel" check --data "$1" 2>&1) || status=$?
    [[ $status == 1 && $report == *'never flushed or closed'*'with 1 fault '* ]] || fail "$report"
}

need_stock2() {
    [[ $H5KEEL_STOCK2 ]] || skip "stock HDF5 2.2.0 is absent: run 'make setup', or set H5KEEL_STOCK2"
}

# Defines `module`.
need_lmod() {
    local lmod=${LMOD_CMD:-/usr/share/lmod/lmod/libexec/lmod}
    [[ -x $lmod ]] || skip "Lmod is absent: run 'make setup'"
    export LMOD_CMD=$lmod LMOD_IGNORE_CACHE=1
    # shellcheck disable=SC2317 # For the caller.
    module() { eval "$("$LMOD_CMD" bash "$@")"; }
}

passed=0 failed=0 skipped=0

# tally NAME COMMAND...: run one test of many and print its outcome, with its output if it fails.
tally() {
    local name=$1 status start=$SECONDS
    shift
    # Not `|| status=$?`, which would switch off `set -e` within the command.
    set +e
    (set -e && "$@") >"$SCRATCH/tally.log" 2>&1 </dev/null
    status=$?
    set -e
    case $status in
    0) echo "pass  $name ($((SECONDS - start)) s)" && ((++passed)) ;;
    "$SKIPPED") echo "skip  $name: $(sed -n '$s/^skipped: //p' "$SCRATCH/tally.log")" && ((++skipped)) ;;
    *) echo "FAIL  $name" && tail -n 80 "$SCRATCH/tally.log" | sed 's/^/      /' && ((++failed)) ;;
    esac
}

summarize() {
    echo "$passed passed, $failed failed, $skipped skipped"
    ((passed + failed + skipped)) || fail "no test was run"
    ((failed == 0))
}

keel_make() {
    MAKEFLAGS='' make --silent --no-print-directory -C "$ROOT" PROFILE="$H5KEEL_PROFILE" MPICC="$MPICC" MPIFC="$MPIFC" "$@"
}

use_mpi() {
    export H5KEEL_TEST_MPI=$1
    MPICC=mpicc.$1 MPIFC=mpif90.$1 MPIEXEC=("${TIMEOUT[@]}" "mpiexec.$1")
    command -v "$MPICC" >/dev/null || fail "$MPICC was not found: run 'make setup'"
    if [[ $1 == openmpi ]]; then
        MPIEXEC+=(--oversubscribe)
        ((EUID != 0)) || MPIEXEC+=(--allow-run-as-root)
    fi
    STOCK1_CC=("h5pcc.$1" -shlib) STOCK1_FC=("h5pfc.$1" -shlib)

    # A runner stages once for all the scripts that it starts.
    if [[ " ${H5KEEL_TEST_STAGED:-} " != *" $1 "* ]]; then
        keel_make stage >&2
        export H5KEEL_TEST_STAGED="${H5KEEL_TEST_STAGED:-} $1"
    fi
    H5KEEL_PREFIX=$(keel_make stage-path)
    H5PCC=("$H5KEEL_PREFIX/bin/h5pcc") H5PFC=("$H5KEEL_PREFIX/bin/h5pfc")
}

H5DUMP=h5dump
if [[ $H5KEEL_STOCK2 ]]; then
    H5DUMP=$H5KEEL_STOCK2/bin/h5dump
    STOCK2_CC=("$ROOT/tests/stock2-compile" mpicc) STOCK2_FC=("$ROOT/tests/stock2-compile" mpif90)
    STOCK2_MPIEXEC=("${TIMEOUT[@]}" "$H5KEEL_STOCK2/bin/mpiexec")
fi

if [[ -z ${H5KEEL_TEST_MPI:-} ]]; then
    H5KEEL_TEST_MPI=mpich
    [[ $(mpicc -show 2>/dev/null) != *openmpi* ]] || H5KEEL_TEST_MPI=openmpi
fi
use_mpi "$H5KEEL_TEST_MPI"

SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$SCRATCH"
