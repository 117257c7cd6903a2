#!/usr/bin/env bash
# random.sh [quick | SEED...]: stock, the serial driver and one to three ranks take turns at random steps on one file,
# which is checked against a model in memory. Some turns are killed at a write, and the next goes on with what is left.
# In tests/random/, main.c describes a turn, and aftermath.c what a kill may leave.
# With KEEP_IN=DIRECTORY, the files of a seed that fails are copied there.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/../faults/build.bash"
TURNS=8 STEPS=60
if [[ ${1:-} == quick ]]; then
    set -- 1 3
elif (($# == 0)); then
    set -- {1..200}
fi

compile=(-Wall -Werror -I"$ROOT/capi-tests" "$ROOT"/tests/random/*.c)
"${H5PCC[@]}" -o keel "${compile[@]}"
"${STOCK1_CC[@]}" -o stock-1.10 "${compile[@]}"
[[ -z $H5KEEL_STOCK2 ]] || "${STOCK2_CC[@]}" -o stock-2.2.0 "${compile[@]}"
build_preload failing_disk
stocks=("$SCRATCH"/stock-*)

# draw BOUND: sets `drawn`. Bash's own random numbers differ between its releases.
draw() {
    state=$(((state * 1103515245 + 12345) % 2147483648))
    drawn=$(((state >> 12) % $1))
}

# keel_turn RANKS [COMMAND...]: no ranks is the serial driver, without MPI. COMMAND starts each rank.
keel_turn() {
    local launcher=("${MPIEXEC[@]}" -n "$1") role=parallel
    (($1 > 0)) || launcher=("${TIMEOUT[@]}") role=serial
    echo "== turn $turn: $role, $1 ranks, $steps steps ${2:+and a kill}"
    "${launcher[@]}" "${@:2}" "$SCRATCH/keel" $role "$seed" "$turn" "$steps"
}

# alone PROGRAM ROLE TURN
alone() {
    echo "== turn $3: ${1##*/} as $2"
    "${TIMEOUT[@]}" "$1" "$2" "$seed" "$3" "$steps"
}

no_journal_is_left() {
    ! compgen -G 'random.h5?*' || fail "a closed file has left these beside it"
}

# Each library judges the file for itself, and all must then find what the last has found.
doomed_turn() {
    # The ranks write to the file themselves, so that its lines are in the order of events.
    local program in_order=(sh -c 'exec "$@" 2>>errors' -)
    : >errors
    if keel_turn "$1" "${in_order[@]}" env LD_PRELOAD="$SCRATCH/failing_disk.so" FAIL_RANK=-1 FAIL_AFTER=0 FAIL_ERRNO=0 2>>errors; then
        no_journal_is_left
        return
    fi
    # Writes in the background die with their rank, and the others may miss them before they are ended too.
    [[ -z ${H5KEEL_BACKGROUND:-} ]] || sed -i '/fault injected/q' errors
    # A rank that fails a check says where in the sources it is.
    if ! grep -q 'fault injected' errors || grep -q 'tests/random/' errors; then fail "$(<errors)"; fi
    for program in "${stocks[@]}" "$SCRATCH/keel"; do alone "$program" judge "$turn"; done
    for program in "${stocks[@]}"; do alone "$program" reader $((turn + 1)); done
    rm -f random.h5.journal-*
    was_killed=true
    echo >>"$SCRATCH/kills"
}

take_turns() {
    local seed=$1 state=$(($1 * 7919 + 1)) drawn turn steps program may_die=false was_killed
    local counts=(0 0 1 2 2 2 2 3) ranks
    for ((turn = 0; turn < TURNS; turn++)); do
        was_killed=false steps=$STEPS
        draw ${#counts[@]} && ranks=${counts[drawn]}
        draw 2 && program=${stocks[drawn % ${#stocks[@]}]}
        draw 12
        if ((drawn < 3)); then
            alone "$program" stock $turn
        else
            # Ranks that spin while they wait are slow when there are more of them than cores.
            ((ranks < 3)) || [[ $H5KEEL_TEST_MPI != mpich ]] || (($(nproc) > 2)) || steps=6
            if $may_die && ((drawn >= 6)); then
                doomed_turn "$ranks"
            else
                keel_turn "$ranks"
                no_journal_is_left
            fi
        fi
        passes_check random.h5
        # The turn after a kill deletes the extra links that it left, and is spared.
        if $was_killed; then may_die=false; else may_die=true; fi
    done
    for program in "${stocks[@]}"; do alone "$program" reader $TURNS; done
}

one_seed() {
    mkdir "$1" && cd "$1"
    # shellcheck disable=SC2064 # The seed is known now.
    trap "((\$? == 0)) || [[ -z \${KEEP_IN:-} ]] || cp -r '$SCRATCH/$1' \"\$KEEP_IN\"; rm -rf '$SCRATCH/$1'" EXIT
    take_turns "$1"
}

: >kills
for seed; do tally "seed $seed" one_seed "$seed"; done
figure "$(wc -l <kills) turns were killed"
summarize
