#!/usr/bin/env bash
# background.sh [RANKS...]: writing in the background, by the setting and by `_async` calls. No ranks is a serial file.
# With DEFLATE set, all cases compress, and there is a slow one more.
# tests/large/background.sh runs the fault, kill and random tests with it.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
build background
build compressing
(($#)) || set -- 0 2

# job RANKS CASE [SETTING...]
job() {
    launch "$1"
    rm -f ./*.h5 report
    "${launcher[@]}" env H5KEEL_REPORT=report "${@:3}" ./background "$2" >told 2>errors
}

# outcome whole|failed: the last record of bg.h5 in the report.
outcome() {
    ! compgen -G 'bg.h5?*' || fail "the job has left these beside the file"
    /usr/bin/python3 -c '
import json, sys
last = [record for record in map(json.loads, open("report")) if record["file"] == "bg.h5"][-1]
assert last["closed"] and bool(last.get("error")) == (sys.argv[1] == "failed"), last' "$1"
}

# succeeds RANKS CASE [SETTING...]
succeeds() {
    job "$@" || fail "$(<errors)"
    appears 0 . errors
    outcome whole
    passes_check bg.h5
    h5dump -d /a -s 262143 bg.h5 | grep -q '(262143): 262144$'
}

# fails STATUS RANKS CASE [SETTING...]: the status is 0 if the program has been given the error in time.
fails() {
    local status=0
    job "${@:2}" || status=$?
    ((status == $1)) || fail "the exit status is $status: $(<errors)"
    grep -q "write failed at offset [0-9]* of '[^']*bg.h5', errno = 28" errors || fail "$(<errors)"
    appears 0 'background\.c' errors
    [[ $3 != *_open && $3 != events_fail || $3 == fails_left_open ]] || appears $(($2 + !$2)) 'as expected' told
    outcome failed
    was_never_flushed bg.h5
}

through_mpi_io() {
    job "$1" foreground $ON H5KEEL_STORAGE=mpiio || fail "$(<errors)"
    appears 1 'not written in the background, because .*MPI-IO' errors
}

# compresses RANKS SIZE [ARGUMENT]: each file is as without the setting, and hardly larger, and stock can change it.
compresses() {
    launch "$1"
    rm -rf later && mkdir later
    [[ -d plain$1 ]] || (mkdir "plain$1" && cd "plain$1" && "${launcher[@]}" env -u H5KEEL_BACKGROUND ../compressing)
    (cd later && "${launcher[@]}" env H5KEEL_BACKGROUND="$2" ../compressing "${@:3}")
    passes_check later/*
    /usr/bin/python3 "$FAULTS/compressing.py" "plain$1" later
    passes_check later/*
}

ON=H5KEEL_BACKGROUND=8MiB
for ranks; do
    tally "$ranks ranks, compressed files" compresses "$ranks" 8MiB held
    [[ -z ${DEFLATE:-} ]] || tally "$ranks ranks, compressed files, with more data than memory" compresses "$ranks" 64KiB
    tally "$ranks ranks, compressing, event sets" succeeds "$ranks" events DEFLATE=1
    tally "$ranks ranks, compressing, a failure while the file is open" fails 0 "$ranks" fails_while_open $ON DEFLATE=1
    tally "$ranks ranks, compressing, a failure after the close" fails 1 "$ranks" fails_before_open $ON DEFLATE=1
    tally "$ranks ranks, a close returns early" succeeds "$ranks" early $ON
    tally "$ranks ranks, order, with more data than memory" succeeds "$ranks" order H5KEEL_BACKGROUND=900KiB
    tally "$ranks ranks, event sets" succeeds "$ranks" events
    tally "$ranks ranks, a failure while the file is open" fails 0 "$ranks" fails_while_open $ON
    tally "$ranks ranks, a failure in a file that is left open" fails 1 "$ranks" fails_left_open $ON
    tally "$ranks ranks, a failure after the close" fails 1 "$ranks" fails_after_close $ON
    tally "$ranks ranks, the next open tells of it" fails 1 "$ranks" fails_before_open $ON
    tally "$ranks ranks, an event set tells of it" fails 0 "$ranks" events_fail
    if ((ranks == 0)); then
        tally "nobody asks the event set" fails 1 0 events_fail_unheard
        tally "a fork" succeeds 0 forks $ON
    else
        tally "$ranks ranks, small writes" succeeds "$ranks" small $ON
        tally "$ranks ranks pass a serial file on" succeeds "$ranks" relay $ON
        tally "$ranks ranks, as on NFS" succeeds "$ranks" early $ON H5KEEL_STORAGE=nfs
        tally "$ranks ranks, through MPI-IO" through_mpi_io "$ranks"
    fi
done
summarize
