#!/usr/bin/env bash
# A million links in a group and 100,000 attributes on an object, and a tenth of each: both libraries find their names.
# Prints how the processor time and the memory to make and to list them grow, and stock's time for 100,000 look-ups in
# our file and in its own. Each figure is the least of ROUNDS runs (default: 3).
# Stock takes most of a minute of processor time to make its million.
export H5KEEL_TEST_TIMEOUT=${H5KEEL_TEST_TIMEOUT:-600}
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
# shellcheck source=tests/objects/programs.bash
source "$ROOT/tests/objects/programs.bash"
build_recent many

# measure LIBRARY JOB COUNT WRITER: adds seconds and kB to the table.
measure() {
    local figures
    figures=$("${TIMEOUT[@]}" "./many.$1" "$kind" "$2" "$3" "$4.$3.h5")
    echo "$1:$2:$3:$4 $figures" >>"$kind"
}

for size in links:1000000 attributes:100000; do
    kind=${size%:*} large=${size#*:} small=$((large / 10))
    measure stock make "$large" stock
    for ((round = 0; round < ${ROUNDS:-3}; round++)); do
        for job in make list; do measure keel $job "$small" keel && measure keel $job "$large" keel || exit; done
        for writer in keel stock; do measure stock find "$large" $writer; done
    done
    measure keel find "$large" keel
    measure keel find "$large" stock
    rm ./*.h5
    awk -v small="$small" -v large="$large" '
        !($1 in time) || $2 < time[$1] { time[$1] = $2 }
        !($1 in memory) || $4 < memory[$1] { memory[$1] = $4 }
        function grows(job, a, b) {
            a = "keel:" job ":" small ":keel"; b = "keel:" job ":" large ":keel"
            printf "%s %d and %d %s: %.3f and %.3f s (x %.1f), %.0f and %.0f MB (x %.1f)\n", job, small, large, FILENAME,
                time[a], time[b], time[b] / time[a], memory[a] / 1e3, memory[b] / 1e3, memory[b] / memory[a]
        }
        END {
            grows("make"); grows("list")
            printf "stock makes %d in %.3f s, and finds names in %.3f s in our file and %.3f s in its own\n", large,
                time["stock:make:" large ":stock"], time["stock:find:" large ":keel"], time["stock:find:" large ":stock"]
        }' "$kind"
done
