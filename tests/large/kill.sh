#!/usr/bin/env bash
# kill.sh [quick]: a job that is killed, or loses power, at any point leaves a file that stock HDF5 reads and edits
# without repair, and so does h5keel. `quick` stops before the chunk indexes get a third level, and gives each
# kind of file to fewer faults.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/../faults/build.bash"
steps=13 trials=6
[[ ${1:-} != quick ]] || steps=7 trials=1

build outputs
build_on_stock outputs
build_preload failing_disk
build_preload recording_disk
judges=(./outputs-* ./outputs)

# start KIND: the file that the job begins with.
start() {
    rm -f job.h5 && : >job.h5
    [[ $1 != existing ]] || ./outputs-1.10 seed job.h5
}

# kill_at_each_write KIND RANKS VICTIM
kill_at_each_write() {
    local write judge name safe flushed=()
    launch "$2"
    rm -rf killed && mkdir killed
    for ((write = 0; ; write++)); do
        start "$1"
        if "${launcher[@]}" env LD_PRELOAD="$PWD/failing_disk.so" FAIL_RANK="$3" FAIL_AFTER=$write FAIL_ERRNO=0 \
            ./outputs write job.h5 "$1" $steps >safe 2>errors; then break; fi 2>/dev/null
        grep -q 'fault injected' errors || { cat errors && fail "the job failed by itself"; }
        safe=$(grep -xE '[0-9]+' safe | tail -n 1) || continue
        mv job.h5 "killed/$write.h5" && echo "$write.h5 $safe" >>killed/list
    done
    # With no step safe, the first flush may or may not have come to its end.
    while read -r name safe; do
        ((safe > 0)) && flushed+=("killed/$name") && continue
        (passes_check "killed/$name") 2>/dev/null || was_never_flushed "killed/$name"
    done <killed/list
    passes_check "${flushed[@]}"
    for judge in "${judges[@]}"; do
        rm -rf judged && cp -r killed judged
        (cd judged && "../$judge" judge <list >verdicts) ||
            fail "$judge rejects $(sed -n "$(($(wc -l <judged/verdicts) + 1))p" killed/list)"
    done
    figure "$(wc -l <killed/list) files are sound"
}

# replay kill|power KIND RANKS [SETTING]
replay() {
    start "$2"
    record "$3" "${@:4}" ./outputs write job.h5 "$2" "$steps"
    judge_record "$1" $trials "${judges[@]}"
}

# So little memory that even small writes go to the thread, and a close that returns early.
LATER=(H5KEEL_BACKGROUND=16KiB CLOSES_UNFLUSHED=1)

# in_background RANKS
in_background() {
    local steps=2
    replay kill default "$1" "${LATER[@]}"
}

# The check must be able to fail: a serial flush does not sync unless it is asked to.
unsynced_is_lost() {
    (replay power default 0 H5KEEL_SYNC=off) 2>errors || true
    appears 1 'rejects the file' errors
}

tally "power loss, H5KEEL_SYNC, a file from stock with deep trees" replay power existing 0 H5KEEL_SYNC=on
tally "power loss, 2 ranks that flush, latest bounds" replay power latest 2
tally "stopped after each page, 2 ranks that write and close in the background" in_background 2
tally "power loss without a sync is noticed" unsynced_is_lost
tally "SIGKILL at each write, default bounds" kill_at_each_write default 0 0
if [[ ${1:-} == quick ]]; then
    steps=2
    tally "SIGKILL at each write, latest bounds" kill_at_each_write latest 0 0
else
    tally "SIGKILL at each write, latest bounds" kill_at_each_write latest 0 0
    tally "power loss, H5KEEL_SYNC, default bounds" replay power default 0 H5KEEL_SYNC=on
    tally "power loss, 3 ranks, a file from stock" replay power existing 3
    tally "stopped after each page, a file from stock" replay kill existing 0
    tally "stopped after each page, 2 ranks" replay kill default 2
    # The sixth step adds a compressed field to a file that has been opened again, and little else.
    steps=6
    for ranks in 0 2; do
        tally "stopped after each page, $ranks ranks, a second close in the background" replay kill default $ranks "${LATER[@]}"
    done
    tally "power loss, 2 ranks that close in the background" replay power default 2 "${LATER[@]}"
    steps=7
    tally "SIGKILL at each write of rank 0 of 2" kill_at_each_write default 2 0
    tally "SIGKILL at each write of rank 1 of 2" kill_at_each_write latest 2 1
    export CLOSES_UNFLUSHED=1
    steps=5
    tally "SIGKILL at each write of rank 1 of 2, closing without a flush" kill_at_each_write default 2 1
fi
summarize
