# shellcheck shell=bash
#
# Drives programs/steps.c on the lab's clients. A job's name says what it is, and it starts when it is first used:
#
#   keel@c0,c0,c1       three ranks of h5keel, of which two share a client
#   stock@c2            a serial program on stock HDF5
#   keel.second@c0      another program like keel@c0
#   keel.ompio@c0,c1    a job whose MPI-IO is OMPIO; with .romio321, it is ROMIO
#
# Steps act on the file $FILE. A rank that does not answer within $PATIENCE seconds has hung.

ranks_of() {
    local commas=${1//[^,]/}
    RANKS=$((${#commas} + 1))
}

launch() {
    local program=${1%@*} clients=${1#*@} folder=/run/jobs/$1 options=()
    local steps=/run/lab/${program%.*}/steps
    [[ $program != *.ompio && $program != *.romio* ]] || options=(--mca io "${program#*.}")
    if [[ $clients == *,* ]]; then
        MPI_SECONDS=3600 mpi "$clients" --quiet "${options[@]}" "$steps" "$folder" parallel
    else
        on "$clients" "$steps" "$folder"
    fi
}

start_job() {
    local folder=/run/jobs/$1 clients rank pipes=()
    IFS=, read -ra clients <<<"${1#*@}"
    need_clients "${clients[@]}"
    for rank in "${!clients[@]}"; do pipes+=("$folder/$rank"); done
    mkdir "$folder"
    mkfifo "$folder/answers" "${pipes[@]}"
    (
        exec 3<>"$folder/answers"
        launch "$1" || echo "0 ended with status $?" >&3
        # What a pipe holds is lost once nobody has it open.
        exec sleep "$PATIENCE"
    ) &>>"$folder/log" </dev/null &
    disown
    collect "$1" "its start"
    echo "${DETAILS[*]}" >"$folder/processes"
}

# kill_job JOB: its ranks get no chance to close anything. Their launcher then ends by itself.
kill_job() {
    local processes=()
    [[ ! -e /run/jobs/$1/processes ]] || read -ra processes <"/run/jobs/$1/processes"
    kill -KILL "${processes[@]}" 2>/dev/null || true
    rm -rf "/run/jobs/$1"
}

# Shows what the jobs have printed, and ends them, since a failure can leave them in any state.
abandon_jobs() {
    local folder
    for folder in /run/jobs/*; do
        [[ -d $folder ]] || continue
        if [[ -s $folder/log ]]; then
            echo "${folder##*/} printed:"
            tail -n 16 "$folder/log" | cut -c 1-400
        fi
        kill_job "${folder##*/}"
    done
}

forget_logs() {
    local log
    for log in /run/jobs/*/log; do [[ ! -e $log ]] || : >"$log"; done
}

# send JOB STEP: returns at once. `collect` or `await` must follow.
send() {
    local rank
    [[ -d /run/jobs/$1 ]] || start_job "$1"
    ranks_of "$1"
    for ((rank = 0; rank < RANKS; rank++)); do echo "$FILE $2" 1<>"/run/jobs/$1/$rank"; done
}

# collect JOB STEP: sets OUTCOME to `ok` or `failed`, and DETAILS to what each rank says.
# A hang, a crash, a wrong value and ranks with different outcomes all fail the trial.
collect() {
    local n rank outcome detail outcomes=() report=
    ranks_of "$1"
    DETAILS=()
    for ((n = 0; n < RANKS; n++)); do
        read -r -t "$PATIENCE" rank outcome detail <>"/run/jobs/$1/answers" ||
            fail "$1 hangs in $2: $n of $RANKS ranks returned within $PATIENCE s$report"
        [[ $outcome != ended ]] || fail "$1 ended in $2, $detail$report"
        outcomes[rank]=$outcome DETAILS[rank]=$detail
        report+=$'\n'"  rank $rank: $outcome $detail"
    done
    OUTCOME=${outcomes[0]} REPORT=$report
    [[ ${outcomes[*]} != *wrong* ]] || fail "$1 finds something wrong in $2:$report"
    [[ ${outcomes[*]} != *ok* || ${outcomes[*]} != *failed* ]] || fail "the ranks of $1 have different outcomes in $2:$report"
}

# await JOB STEP: the step that was sent must succeed.
await() {
    collect "$1" "$2"
    [[ $OUTCOME == ok ]] || fail "$1 fails in $2:$REPORT"
}

# attempt JOB STEP: it may succeed or fail, on all ranks alike.
attempt() {
    send "$1" "$2"
    collect "$1" "$2"
}

# steps JOB STEP...: each must succeed on every rank.
steps() {
    local step
    echo "$SECONDS s: $*"
    for step in "${@:2}"; do
        send "$1" "$step"
        await "$1" "$step"
    done
}

# refused PATTERN JOB STEP...: one of the steps must fail, with an error that matches on every rank. The rest are left out.
refused() {
    local step detail
    echo "$SECONDS s: ${*:2}, which must fail"
    for step in "${@:3}"; do
        attempt "$2" "$step"
        [[ $OUTCOME == failed ]] || continue
        for detail in "${DETAILS[@]}"; do
            [[ $detail =~ $1 ]] || fail "$2 fails in $step, but does not say '$1':$REPORT"
        done
        return 0
    done
    fail "$2 was not refused in: ${*:3}"
}
