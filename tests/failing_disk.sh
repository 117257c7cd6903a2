#!/usr/bin/env bash
# One rank's writes fail under real MPI. Nobody hangs, all are told alike, one rank prints what happened, and
# where success is reported stock finds the right data.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
build every_rank_returns
build_preload failing_disk
declare -A ERRNO=([EIO]=5 [ENOSPC]=28)
LASTING=1000000

# failed_in_background STATUS RANK ERRNO AFTER: the job hears of it from a call, or else by its exit status.
failed_in_background() {
    if (($1 == 0)); then
        appears 1 'ranks=2 write_failed=[02] close_failed=2' told
    else
        appears 1 'ranks=2 write_failed=0 close_failed=0' told
        grep -q 'is incomplete, although its close has returned' errors
    fi
    grep -qE "write failed at offset [0-9]+ of '[^']*rows.h5', errno = $3," errors
    (($2 != 0 || $4 != 0)) || return 0
    h5dump -H rows.h5 >/dev/null
    was_never_flushed rows.h5
}

# fault RANK ERRNO AFTER COUNT
fault() {
    local status=0
    rm -f rows.h5
    "${MPIEXEC[@]}" -n 2 env LD_PRELOAD="$PWD/failing_disk.so" FAIL_RANK="$1" FAIL_ERRNO="$2" FAIL_AFTER="$3" FAIL_COUNT="$4" \
        ./every_rank_returns rows.h5 >told 2>errors || status=$?
    appears 1 'fault injected' errors
    if [[ ${H5KEEL_BACKGROUND:-} ]] && (($2 != ERRNO[EIO] || $4 != 1)); then
        failed_in_background $status "$@"
        return
    fi
    ((status == 0)) || fail "the exit status is $status: $(<errors)"
    if (($2 == ERRNO[EIO] && $4 == 1)); then
        appears 1 'ranks=2 write_failed=0 close_failed=0' told
        appears 0 errno errors
        /usr/bin/python3 -c '
import h5py
rows = h5py.File("rows.h5")["rows"][:]
assert rows.shape == (16384, 1024) and (rows[:, :512] == 1).all() and (rows[:, 512:] == 2).all()'
        return
    fi
    appears 1 'ranks=2 write_failed=2 close_failed=2' told
    # H5Fclose reports the loss again.
    appears 1 "rank $1 on $(hostname)[^ ]* failed: write failed at offset [0-9]+ of '[^']*rows.h5', errno = $2, error message = '[A-Z]" \
        <(grep -v 'earlier write' errors | grep -m 1 errno)
    appears 1 ' in H5(Fcreate|Dwrite)\(\): .*errno' errors
    (($1 != 0 || $3 != 0)) || return 0
    h5dump -H rows.h5 >/dev/null
    # Only rank 0 can commit.
    if (($1 == 0 && $4 == LASTING)); then was_never_flushed rows.h5; else passes_check rows.h5; fi
}

# Rank 0's first three writes are H5Fcreate's.
for place in "0 0" "0 5" "1 0" "1 2"; do
    read -r rank after <<<"$place"
    for errno in EIO ENOSPC; do
        tally "rank $rank, $errno once, after $after writes" fault "$rank" "${ERRNO[$errno]}" "$after" 1
        tally "rank $rank, $errno for good, after $after writes" fault "$rank" "${ERRNO[$errno]}" "$after" $LASTING
    done
done
summarize
