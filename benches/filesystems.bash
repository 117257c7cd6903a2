# shellcheck shell=bash
#
# filesystems.bash [CASE[:SCALE]...]: the part of benches/filesystems that runs in the lab. The libraries take turns.
# In a turn, one writes every case and reads it back twice from fresh mounts, which checks every value.

CLIENTS=(c0 c1)
LEAST_TURNS=3 MOST_TURNS=7
# Beyond the least, no turn begins that would end later than this.
BUDGET_SECONDS=150
# A case that takes a library longer than this to write is given to it only once.
LONG_SECONDS=5
RESULTS=/run/tmp/results

# The case, its program, its scale in the emulated guest, and its scale elsewhere.
CASES='
slab              h5load   0.01   0.1
slab-independent  h5load   0.01   0.1
particles         h5load   0.01   0.1
particle-records  h5load   0.005  0.05
field             h5load   0.02   0.1
field-doubles     h5load   0.02   0.1
field-chunks      h5load   0.025  0.05
field-deflate     h5load   0.02   0.125
append            h5load   0.002  0.02
append-deflate    h5load   0.002  0.02
interleaved       h5load   0.02   0.2
many-datasets     h5load   0.01   0.05
boxes             picload  0.25   0.25
flushed-steps     picload  0.02   0.1
file-steps        picload  0.03   0.1
multi             picload  0.05   0.25
overlap           picload  0.125  0.125
overlap-deflate   picload  0.125  0.125
'

# describe CASE[:SCALE]: prints the case, its program and its scale.
describe() {
    awk -v wanted="$1" -v column=$((GUEST_MIB ? 3 : 4)) 'BEGIN { split(wanted, part, ":") }
        $1 == part[1] { print $1, $2, part[2] ? part[2] : $column }' <<<"$CASES" | grep . || fail "'$1' is not a case"
}

operations() {
    if declare -F count_operations >/dev/null; then count_operations "${CLIENTS[@]}"; else echo 0; fi
}

# measure JOB WAY CASE PROGRAM SCALE: prints the seconds, the operations and the megabytes.
measure() {
    local before line
    # A launch is not measured.
    steps "$1" close >/dev/null
    forget_logs
    before=$(operations)
    steps "$1" "run:/run/lab/${1%@*}/$4.so:$3:$2:$3.h5:$5" >/dev/null
    line=$(grep "^$3 $2 " "/run/jobs/$1/log")
    [[ $line =~ mb=([0-9]+)\ seconds=([0-9.]+) ]]
    echo "${BASH_REMATCH[2]} $(($(operations) - before)) ${BASH_REMATCH[1]}"
}

# record LIBRARY WAY CASE PROGRAM SCALE: a library that has once gone wrong in a case is not given it again.
record() {
    local job=$1@${CLIENTS[0]},${CLIENTS[1]} status verdict
    ! grep -q "^$3 $1 verdict " "$RESULTS" || return 0
    set +e
    (set -e && measure "$job" "${@:2}" >/run/tmp/figures) 2>/run/tmp/complaint
    status=$?
    set -e
    if ((status == 0)); then
        echo "$3 $1 $2 $(</run/tmp/figures)" >>"$RESULTS"
        return
    fi
    case $(</run/tmp/complaint) in
    *' hangs in '*) verdict="over $PATIENCE s to $2" ;;
    *' something wrong '*) verdict='wrong values' ;;
    *) verdict="fails to $2" ;;
    esac
    echo "$3 $1 verdict $verdict" >>"$RESULTS"
    if [[ $1 == keel ]]; then cat /run/tmp/complaint "/run/jobs/$job/log" >&2 || true; fi
    kill_job "$job"
}

# is_long LIBRARY CASE
is_long() {
    awk -v key="$2 $1 write" -v long=$LONG_SECONDS '$1 " " $2 " " $3 == key && $4 > long { found = 1 } END { exit !found }' "$RESULTS"
}

# take_turn LIBRARY NUMBER
take_turn() {
    local description words due=()
    for description in "${chosen[@]}"; do is_long "$1" "${description%% *}" || due+=("$description"); done
    FILE=$MNT/$1-$2/unused
    on c0 mkdir "${FILE%/*}"
    for description in "${due[@]}"; do read -ra words <<<"$description" && record "$1" write "${words[@]}"; done
    # A virtual machine is slow to touch memory for the first time. One reading would charge that to whichever
    # library has not already filled the clients' caches by its writes.
    for _ in 1 2; do
        remount "${CLIENTS[@]}"
        for description in "${due[@]}"; do read -ra words <<<"$description" && record "$1" read "${words[@]}"; done
    done
    on c0 rm -rf "${FILE%/*}"
}

# Each figure is the least of the turns.
print_table() {
    echo "| Case | MB | | h5keel, s | Stock, s | Ratio | h5keel, operations | Stock, operations | Values |"
    echo "|---|---:|---|---:|---:|---:|---:|---:|---|"
    awk '
        function keep_least(table, key, figure) { if (!(key in table) || figure < table[key]) table[key] = figure }
        function shown(table, key, format) { return key in table && table[key] ? sprintf(format, table[key]) : "" }
        !seen[$1]++ { order[++cases] = $1 }
        $3 == "verdict" {
            verdict[$1] = verdict[$1] (verdict[$1] ? "; " : "") ($2 == "keel" ? "h5keel:" : "stock:") substr($0, index($0, " verdict ") + 8)
            next
        }
        { keep_least(seconds, $1 " " $2 " " $3, $4); keep_least(operations, $1 " " $2 " " $3, $5); megabytes[$1] = $6 }
        END {
            for (n = 1; n <= cases; n++) for (w = 0; w < 2; w++) {
                name = order[n]; way = w ? "read" : "write"; ours = name " keel " way; stock = name " stock " way
                ratio = ours in seconds && stock in seconds && seconds[stock] ? sprintf("%.2f", seconds[ours] / seconds[stock]) : ""
                printf "| `%s` | %s | %s | %s | %s | %s | %s | %s | %s |\n", name, megabytes[name], way,
                    shown(seconds, ours, "%.3f"), shown(seconds, stock, "%.3f"), ratio,
                    shown(operations, ours, "%d"), shown(operations, stock, "%d"), name in verdict ? verdict[name] : "right"
            }
        }' "$RESULTS"
}

names=("$@") chosen=()
(($#)) || mapfile -t names < <(awk 'NF { print $1 }' <<<"$CASES")
for name in "${names[@]}"; do chosen+=("$(describe "$name")"); done
lab_up
need_clients "${CLIENTS[@]}" &>/run/clients.log
: >"$RESULTS"

turns=0 turn_seconds=0
while ((turns < LEAST_TURNS || (turns < MOST_TURNS && SECONDS + turn_seconds <= BUDGET_SECONDS))); do
    began=$SECONDS
    for library in keel stock; do take_turn "$library" "$turns"; done
    turns=$((turns + 1)) turn_seconds=$((SECONDS - began))
done
print_table
echo
echo "Two ranks on two clients. Figures are the least of $turns turns, or of one that took over $LONG_SECONDS s. Operations are ${OPERATIONS:-not counted}."
! grep -q ' keel verdict ' "$RESULTS" || fail "h5keel did not finish every case with the right values"
