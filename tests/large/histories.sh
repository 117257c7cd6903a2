#!/usr/bin/env bash
# histories.sh [quick | SEED...]: histories that delete, reuse and reopen are checked against a model, while h5keel and
# stock take turns, and after kills and power losses. Their files stay small. tests/histories/main.c describes a history.
# With no argument it also runs the long form of tests/histories_readers.sh.
# With KEEP_IN=DIRECTORY, the programs and the files of each case that fails are copied there.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/../faults/build.bash"
# Otherwise the MPI library of stock 2.2.0 spins for 0.4 s in each process, as it hooks the memory allocator.
export UCX_MEM_EVENTS=no
compile=(-I"$ROOT/capi-tests" "$ROOT"/tests/histories/{attributes,datasets,entries,job,judge,main,model,objects,steps,verify}.c)
build histories "${compile[@]}"
build_on_stock histories "${compile[@]}"
build_preload recording_disk
keel=$SCRATCH/histories old=$SCRATCH/histories-1.10 new=$SCRATCH/histories-2.2.0
[[ $H5KEEL_STOCK2 ]] || new=$old

# take WHO TURN...: adds the turns to `history`. WHO is `old` or `new` for stock, or else h5keel's number of ranks.
take() {
    local turn program=$keel
    case $1 in
    old | new) program=${!1} && launch 0 ;;
    *) launch "$1" ;;
    esac
    for turn in "${@:2}"; do
        history+=,$turn
        echo "== ${program##*/} $history take job.h5 ($1)"
        "${launcher[@]}" "$program" "$history" take job.h5
        passes_check job.h5
    done
}

all_check() {
    local program
    for program in "$keel" "$SCRATCH"/histories-*; do "${TIMEOUT[@]}" "$program" "$history" check job.h5; done
}

# turns SEED ROUNDS: stock's cuts come straight after a close by h5keel, whose record of free space they make stale.
turns() {
    local history=$1 round stocks=(old new) creators=(0 old new 2)
    take "${creators[$1 % 4]}" m3
    for ((round = $1; round < $1 + $2; round++)); do
        take 0 m10 t8
        take "${stocks[round % 2]}" c2
        take 0 f6
        take "${stocks[round % 2]}" m5 t8
        take 2 m5
        take "${stocks[1 - round % 2]}" s2
        take 0 h36 c2
        take "${stocks[1 - round % 2]}" t6 h6
    done
    all_check
}

# stays_small SEED LOCKING TURN...: after each turn, h5keel's file is at most 3.5 times stock's size, plus 0.25 MB.
stays_small() {
    need_stock2
    local history=$1 turn ours stock
    export HDF5_USE_FILE_LOCKING=$2
    for turn in "${@:3}"; do
        take 0 "$turn"
        "${TIMEOUT[@]}" "$new" "$history" take stock.h5
        ours=$(stat -c %s job.h5) stock=$(stat -c %s stock.h5)
        ((2 * ours <= 7 * stock + 500000)) || fail "the file has $ours bytes, and stock's has $stock"
    done
    all_check
    figure "$ours bytes, and $stock on stock"
}

# cut_short SEED kill|power RANKS TURN [OPTION...]: the recorded turn begins with space that is free already.
# The options are those of cut_short.py.
cut_short() {
    local history=$1 creators=(0 old new) program judges=() sync=off
    take "${creators[$1 % 3]}" m2
    take 0 m8 c2
    history+=,$4
    for program in "$SCRATCH"/histories-* "$keel"; do judges+=("${program@Q} $history"); done
    [[ $2 != power || $3 != 0 ]] || sync=on
    record "$3" H5KEEL_SYNC=$sync "$keel" "$history" record job.h5
    judge_record "$2" 3 "${judges[@]}" --mend "${@:5}"
}

# The judges must be able to fail.
stale_file_is_noticed() {
    local history=1
    take 0 m3
    cp job.h5 stale.h5
    take 0 m3
    exits_with 1 "$old" "$history" judge <<<"stale.h5 6"
}

# apart NAME COMMAND...: a case, in a directory of its own.
apart() {
    mkdir "$SCRATCH/$1" && cd "$SCRATCH/$1"
    trap '(($? == 0)) || [[ -z ${KEEP_IN:-} ]] || cp -r "$PWD" "$SCRATCH"/histories* "$KEEP_IN"; rm -r "$PWD"' EXIT
    "${@:2}"
}

try() { tally "$1" apart "$@"; }

try "a stale file is noticed" stale_file_is_noticed
if [[ ${1:-} == quick ]]; then
    for seed in 1 2 3; do try "turns, seed $seed" turns $seed 1; done
    try "size, with locks" stays_small 1 TRUE f200 m50
    try "size, without locks" stays_small 2 FALSE f200 m50
    try "kills, deep trees" cut_short 1 kill 0 t10 --most 40 --relay 1
    try "kills, everything" cut_short 2 kill 0 m6 --most 20 --relay 0
    try "power loss, H5KEEL_SYNC" cut_short 3 power 0 m6 --most 20 --relay 0
    try "power loss, 2 ranks that flush" cut_short 4 power 2 m4 --most 15 --relay 0
else
    (($#)) || { tally "readers" "$ROOT/tests/histories_readers.sh" long && set -- {1..6}; }
    for seed; do
        try "turns, seed $seed" turns "$seed" 4
        for locking in TRUE FALSE; do
            try "size, locking $locking, seed $seed" stays_small "$seed" $locking f300 f100 m100 t100 h200
        done
        try "kills, deep trees, seed $seed" cut_short "$seed" kill 0 t12 --relay 2
        try "kills, everything, seed $seed" cut_short "$seed" kill 0 m10 --most 300 --relay 1
        try "kills, strings and links, seed $seed" cut_short "$seed" kill 0 h40 --most 200 --relay 0
        try "kills, 2 ranks, seed $seed" cut_short "$seed" kill 2 m6 --most 100 --relay 0
        try "power loss, deep trees, seed $seed" cut_short "$seed" power 0 t12 --relay 1
        try "power loss, everything, seed $seed" cut_short "$seed" power 0 m10 --relay 0
        try "power loss, strings and links, seed $seed" cut_short "$seed" power 0 h40 --most 200 --relay 0
        try "power loss, 2 ranks that flush, seed $seed" cut_short "$seed" power 2 m8 --relay 0
    done
fi
summarize
