# shellcheck shell=bash disable=SC2153 # SKIPPED comes from the harness.
#
# trials.bash NAME TRIAL...: runs in the lab, and prints a line for each trial. Each has an empty folder of the file
# system under test, $FOLDER, and its steps act on $FILE there. jobs.bash explains the names of jobs.

PAIR=keel@c0,c1 TRIO=keel@c0,c1,c2
# This client only judges, so it has nothing of a file cached when it first does.
JUDGE=c4
BUSY='another program'

# Runs `h5keel check` on files in the trial's folder.
sound() {
    need_clients "$JUDGE"
    on "$JUDGE" env -C "$FOLDER" "${TIMEOUT[@]}" "$H5KEEL_PREFIX/bin/h5keel" check --data "$@"
}

# judge ROWS [STEP...]: after the steps, stock must find that many rows, with the right values.
judge() {
    steps "stock@$JUDGE" "${@:2}" look "verify:$1" close
    sound "$FILE"
}

# program JOB NAME [ARGUMENT...]: runs a program that judges itself.
program() {
    local IFS=: library=${1%%[.@]*}
    local step="run:/run/lab/$library/$2.so:${*:3}"
    unset IFS
    steps "$1" "$step"
}

# check_loads CLIENTS CASE:SCALE...: h5keel writes and reads each case of h5load, and stock reads it from fresh mounts.
check_loads() {
    local load way clients files=()
    for load in "${@:2}"; do
        for way in write read; do program "keel@$1" h5load "${load%:*}" "$way" "${load%:*}.h5" "${load#*:}"; done
        files+=("${load%:*}.h5")
    done
    mapfile -t clients < <(tr , '\n' <<<"$1" | uniq)
    remount "${clients[@]}"
    for load in "${@:2}"; do program "stock@$1" h5load "${load%:*}" read "${load%:*}.h5" "${load#*:}"; done
    sound "${files[@]}"
}

trial_loads() {
    check_loads c0,c1,c2 slab:0.01 slab-independent:0.002 particles:0.002 field:0.008 field-chunks:0.005 field-deflate:0.02 \
        append:0.001 append-deflate:0.001 interleaved:0.01 many-datasets:0.004
}

# write_and_reread JOB [STEP...]: every client has cached the pages that a peer writes next.
write_and_reread() {
    steps "$1" create "${@:2}" append:1 verify:1 turns:2 verify:3 turns:6 verify:9 append:2 flush verify:11 turns:5 verify:16 \
        edition:1 overwrite verify:16 close
    judge 16 edition:1
}

# The job only writes. Whoever fills the gaps in a chunk must not take them from a stale cache.
write_in_turns() {
    steps "$1" create:plain turns:48 close
    judge 48
}

trial_coherence() { write_and_reread "$TRIO"; }
trial_independent() { write_and_reread "$TRIO" independent; }
trial_turns() { write_in_turns "$TRIO"; }

trial_two_ranks_a_client() {
    write_and_reread keel@c0,c0,c1,c1
    FILE=$FOLDER/independent.h5 write_and_reread keel@c0,c0,c1,c1 independent
    FILE=$FOLDER/turns.h5 write_in_turns keel@c0,c0,c1,c1
}

trial_one_client() { write_and_reread keel@c0,c0; }

# trial_handover serial|parallel: each program has the file cached when another changes it, and goes on at once.
trial_handover() {
    local first=keel@c0 second=keel@c2
    [[ $1 == serial ]] || first=$PAIR second=keel@c2,c3
    steps "$second" edition:0
    steps "$first" create append:6 close
    steps "$second" look verify:6 close
    steps "$first" open edition:1 overwrite close
    steps "$second" edition:1 look verify:6 close
    steps "$first" open append:3 close
    steps "$second" open verify:9 append:2 close
    steps "$first" open append:2 verify:13 close
    steps "$second" edition:2 create append:5 close
    steps "$first" edition:2 open verify:5 append:1 close
    steps "$second" look verify:6 close
    judge 6 edition:2
}

trial_peers() {
    program "$TRIO" peers
    sound peers.h5
    [[ $(on "$JUDGE" ls "$FOLDER") == peers.h5 ]] || fail "journals were left behind"
    on "$JUDGE" "${TIMEOUT[@]}" h5dump "$FOLDER/peers.h5" >/run/tmp/values
    (($(grep -o 'turn 3' /run/tmp/values | wc -l) == 15)) || fail "stock reads other strings: $(</run/tmp/values)"
}

trial_peers_after_barrier() { PATIENCE=$((PATIENCE * 10)) program "$TRIO" peers_after_barrier; }

trial_external() {
    program "$TRIO" external
    need_clients "$JUDGE"
    on "$JUDGE" env -C "$FOLDER" "${TIMEOUT[@]}" h5dump -d line -y -w 0 -o /run/tmp/values external.h5 >/dev/null
    diff <(grep -oE '[0-9]+' /run/tmp/values) <(seq 3600) >/dev/null || fail "stock reads other values"
}

trial_renamed() {
    local job
    for job in "$PAIR" keel@c0,c0,c1,c1; do
        program "$job" renamed
        sound old.h5 checkpoint.h5
    done
}

trial_large_chunk() { program "$PAIR" large_chunk; }

# trial_mpi_handle romio321|ompio
trial_mpi_handle() {
    program "keel.$1@c0,c1" mpi_handle
    sound block.h5
    [[ $(on "$JUDGE" head -c 16 "$FOLDER/block.h5" | tr -d '\0') == 'a headera header' ]] || fail "the user block has lost a header"
}

# trial_capi NAME: a program of capi-tests/.
trial_capi() { program "$TRIO" "$1"; }

trial_small_writes() { program "$TRIO" dataset_small_writes 500; }

# trial_scenario NAME: a program of $H5KEEL_SHARED/scenarios, on as many clients as it has ranks.
trial_scenario() {
    local job=$TRIO
    [[ -e /run/lab/keel/$1.so ]] || skip "\$H5KEEL_SHARED/scenarios lacks it"
    [[ $(<"/run/lab/keel/$1.ranks") == 3 ]] || job=$PAIR
    program "$job" "$1" "$FILE"
    need_clients "$JUDGE"
    on "$JUDGE" "${TIMEOUT[@]}" h5dump "$FILE" >/dev/null
}

# is_kept_out JOB STEP...: its close may fail as well.
is_kept_out() {
    refused "$BUSY" "$@"
    attempt "$1" close
}

# A parallel job holds no flock, so stock is let in, as it is beside a job of its own, unless a record lock is in its way.
trial_second_writer() {
    steps "$PAIR" create append:8 flush
    if [[ ${FLOCK_IS_RECORD_LOCK:-} ]]; then refused 'unable to lock' stock@c2 open; else steps stock@c2 open close; fi
    is_kept_out keel@c2 open append:2
    steps "$PAIR" append:4
    is_kept_out keel@c2,c3 open append:2
    is_kept_out keel@c2 create
    steps "$PAIR" append:4 verify:16 close
    judge 16
}

trial_second_serial() {
    steps keel@c0 create append:8 flush
    is_kept_out keel@c2 open append:12
    is_kept_out keel.second@c0 open append:12
    is_kept_out keel@c2,c3 open append:12
    is_kept_out keel@c2 create
    steps keel@c0 append:8 verify:16 close
    judge 16
}

# trial_reader serial|parallel: beside that kind of writer, a reader on one client and one on two get no wrong value.
trial_reader() {
    local writer=keel@c0 reader readers=(keel@c2 "keel@c2,c3") stop=/run/tmp/stop
    [[ $1 == serial ]] || writer=$PAIR
    rm -f "$stop"
    steps "$writer" create append:1 flush
    for reader in "${readers[@]}"; do steps "$reader" look verify:1 close; done
    for reader in "${readers[@]}"; do send "$reader" "watch:$stop"; done
    steps "$writer" series:15 close
    touch "$stop"
    for reader in "${readers[@]}"; do await "$reader" watch; done
    for reader in "${readers[@]}"; do steps "$reader" look verify:16 close; done
    judge 16
}

# trial_full two_clients|one_client: a client that caches writes hears of the full disk late, but by the close.
trial_full() {
    local job=$PAIR
    [[ $1 == two_clients ]] || job=keel@c0,c0
    steps "$job" create append:8 flush
    undo() { rm -f "$EXPORT/filler"; }
    server_fill
    refused 'No space left' "$job" append:40 flush
    refused . "$job" close
    undo
    steps "stock@$JUDGE" look verify_first:8 close
}

trial_restart() {
    steps "$PAIR" create append:8 flush append:8
    server_crash
    steps "$PAIR" append:8 flush close
    judge 24
}

# Rank 0's client is cut off for the whole of the server's restart and its grace period, so it can reclaim nothing.
trial_outage() {
    steps "$PAIR" create append:8 flush
    undo() { plug c0; }
    unplug c0
    server_crash
    sleep $((GRACE_SECONDS + 15))
    undo
    steps "$PAIR" append:8 flush close
    judge 16
}

# lose CLIENT STEP ROWS: rank 0's client vanishes, with its cache and its locks, as soon as the step has returned.
# At least that many rows must be left. Stock goes on with one of the job's two files, and h5keel with the other.
lose() {
    local job=keel@$1,c1 library
    for library in keel stock; do FILE=$FOLDER/$library.h5 steps "$job" create:plain append:8 flush append:8; done
    for library in keel stock; do FILE=$FOLDER/$library.h5 steps "$job" "$2"; done
    unplug "$1"
    power_off "$1"
    kill_job "$job"
    for library in stock keel; do
        FILE=$FOLDER/$library.h5
        steps "$library@c2" look "verify:$3:16" close open "resume:$3" "append:$((20 - $3))" close
        judge 20
    done
}

trial_lose_flush() { lose c5 flush 16; }

# A close is not promised to be on the disk, so the file may be as of the flush before it.
trial_lose_close() { lose c6 close 8; }

# selftest [OPTION...]: the options are mpiexec's. It leaves its report in the current folder, which is not the one that it tests.
selftest() {
    need_clients c1 c2
    MPI_SECONDS=$((PATIENCE * 3)) mpi c0,c1,c2 --wdir /run/tmp "$@" "$H5KEEL_PREFIX/bin/h5keel" selftest "$FOLDER" 2>&1 | tee /run/tmp/verdict
}

trial_selftest() {
    selftest
    [[ -z $(on c0 ls -A "$FOLDER") ]] || fail "it left files behind: $(on c0 ls -A "$FOLDER")"
}

# Told to trust caches that are not coherent, the self-test must find that out.
trial_selftest_misled() {
    local status=0
    selftest -x H5KEEL_STORAGE=coherent || status=$?
    ((status != 0)) || fail "it passed"
    ((status != 124 && status != 137)) || fail "it hung"
    grep -q H5KEEL_STORAGE /run/tmp/verdict || fail "it does not name the setting"
    grep -qiE 'stale|cache' /run/tmp/verdict || fail "it does not blame the clients' caches"
}

applies() {
    case $1 in
    full:*) declare -F server_fill ;;
    restart | outage) declare -F server_crash ;;
    selftest_misled) [[ ${STALE_CACHES:-} ]] ;;
    esac >/dev/null
}

# A trial that breaks the lab defines `undo`, which mends it.
end_trial() {
    local status=$?
    ! declare -F undo >/dev/null || undo
    ((status == 0 || status == SKIPPED)) || abandon_jobs
    on c0 "${TIMEOUT[@]}" rm -rf "$FOLDER" 2>/dev/null || true
    exit "$status"
}

# run_trial NAME[:ARGUMENT]
run_trial() {
    FOLDER=$MNT/${1/:/-}
    FILE=$FOLDER/out.h5
    SECONDS=0
    trap end_trial EXIT
    forget_logs
    on c0 "${TIMEOUT[@]}" mkdir "$FOLDER"
    "trial_${1%:*}" "${1#*:}"
}

# shellcheck disable=SC2034 # `tally` uses them.
SCRATCH=/run/tmp passed=0 failed=0 skipped=0
lab_up
for trial in "${@:2}"; do
    applies "$trial" || continue
    failed=0
    tally "$1 $trial" run_trial "$trial"
    if [[ $VERBOSE && $failed == 0 ]]; then sed 's/^/      /' "$SCRATCH/tally.log"; fi
done
