#!/usr/bin/env bash
# H5KEEL_REPORT and `h5keel report`, and settings that differ between ranks.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
here=$ROOT/tests/report
h5keel=$H5KEEL_PREFIX/bin/h5keel
"${H5PCC[@]}" -Wall -Werror -o job "$here/job.c"
build_preload failing_disk

# job REPORT SCENE...
job() {
    "${MPIEXEC[@]}" -n 3 env H5KEEL_REPORT="$1" "$SCRATCH/job" "${@:2}"
}

expect() {
    /usr/bin/python3 "$here/expect.py" "$@"
}

# refused PATTERN ARGUMENT...
refused() {
    local status=0
    "$h5keel" report "${@:2}" >out 2>errors || status=$?
    [[ $status == 2 && ! -s out ]] || fail "exit status $status"
    appears 1 "$1" errors
}

# It sleeps, so it runs beside the rest.
job killed.jsonl killed >killed.log 2>&1 &
killed=$!

records() {
    job run.jsonl paths crowd apart steps names
    for scene in paths crowd apart; do expect $scene run.jsonl; done
    "$h5keel" report run.jsonl >table
    appears 1 '^  /direct +write +1 +585.94 KiB .* rank [0-2] .* direct/long-runs$' table
    appears 1 '^steps.h5: 3 ranks on 1 node, opened 12 times' table
    appears 1 '^  /step\* +write +12 +14.06 KiB ' table
    appears 0 'earlier run' table
}

series() {
    job outputs.jsonl outputs
    expect outputs outputs.jsonl
    appears 1 '^  /t\*_E2x +write +200 +2.29 MiB ' <("$h5keel" report outputs.jsonl)
}

# Another program's lock is no fault of the file system's.
locks() {
    job locked.jsonl locked
    "$h5keel" report locked.jsonl >out
    appears 1 'locked by another process 2 times' out
    appears 0 'operators|! Retries' out
}

names_stay_text() {
    "$h5keel" report run.jsonl --html
    /usr/bin/python3 - <<'END'
import html.parser, unicodedata

class Page(html.parser.HTMLParser):
    tags, text = set(), ""
    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}
    def handle_data(self, data):
        self.text += data

page = Page()
page.feed(open("run.jsonl.html", encoding="utf-8").read())
assert "svg" in page.tags and not page.tags & {"script", "link", "src", "href"}
for text in page.text, open("table", encoding="utf-8", newline="").read():
    assert {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}
    for name in r"<b>\u{1b}]0;x\u{7}.h5", '/<script>alert("&")<script>', r"/red\u{1b}[31m\r\n\u{9b}\u{202e}", r"/caf\xe9 温度":
        assert name in text, name
END
}

# The second run also finds half a line at the end.
runs_and_retries() {
    head -c -40 run.jsonl >twice.jsonl
    FAIL_RANK=1 FAIL_COUNT=2 "${MPIEXEC[@]}" -n 3 env H5KEEL_REPORT=twice.jsonl LD_PRELOAD=./failing_disk.so ./job paths
    expect retried <(tail -n 1 twice.jsonl)
    "$h5keel" report twice.jsonl >last 2>errors
    appears 1 'twice.jsonl has a record that is left out: line [0-9]+ is cut short' errors
    appears 1 '^[^ ]+\.h5: ' last
    appears 1 'refused a call 2 times' last
    appears 1 'also shows 1 earlier run' last
    appears 2 '^paths.h5: ' <("$h5keel" report --all twice.jsonl)
}

directory() {
    job reports/ apart
    appears 3 '\.jsonl$' <(ls reports)
    expect apart <(cat reports/*)
    appears 5 '^[^ ]+\.h5: ' <("$h5keel" report reports)
}

# Each rank is rank 0 of a file of its own, and has its own trouble.
unwritable() {
    cp paths.h5 precious.h5
    "${MPIEXEC[@]}" -n 1 env H5KEEL_REPORT=absent/report ./job steps apart : -n 1 env H5KEEL_REPORT=precious.h5 ./job steps apart \
        : -n 1 env H5KEEL_REPORT=/dev/full ./job steps apart 2>errors
    appears 1 'cannot write ".*/absent/report": No such file' errors
    appears 1 'cannot write ".*/precious.h5": it exists and is not a report' errors
    appears 1 'cannot write "/dev/full": No space' errors
    cmp paths.h5 precious.h5
}

ranks_differ() {
    local first=(H5KEEL_REPORT=first.jsonl H5KEEL_ROUND_SIZE=1k H5KEEL_AGGREGATORS=1 H5KEEL_COMMIT_EVERY=0.000001 H5KEEL_SYNC=1)
    local second=(H5KEEL_REPORT=second.jsonl H5KEEL_ROUND_SIZE=3k H5KEEL_STORAGE=mpiio H5KEEL_STRIPE_COUNT=2 H5KEEL_LOCKING=maybe)
    "${MPIEXEC[@]}" -n 1 env "${first[@]}" ./job paths steps : -n 1 env "${second[@]}" ./job paths steps : -n 1 ./job paths steps 2>errors
    appears 13 '"ranks":3' first.jsonl
    for name in REPORT ROUND_SIZE STORAGE STRIPE_COUNT LOCKING; do appears 1 "^h5keel: on rank 1, H5KEEL_$name=.* is ignored" errors; done
    appears 5 . errors
    "${MPIEXEC[@]}" -n 1 ./job paths : -n 2 env "${second[@]}" ./job paths
    [[ ! -e second.jsonl ]]
}

# The job leaves its directory before it closes the file.
hints() {
    mkdir inner
    (cd inner && "${MPIEXEC[@]}" -n 2 env H5KEEL_ROUND_SIZE=2MiB ../job hinted)
    expect hinted inner/Hinted.jsonl
}

killed() {
    "$h5keel" report killed.jsonl >out
    appears 1 '^  /early +write +1 +120 B ' out
    appears 1 '! Not closed' out
    appears 1 '^Trouble: Not closed \(killed.h5\)$' out
}

# What release 0.1.0 recorded must always read, and each file there has one poor habit.
advice() {
    "$h5keel" report "$here/format-1.jsonl" >advised
    awk -F ':| \\(' '/^[^ ]+\.h5: / { file = $1 } /^  ! / { print file $1 }' advised | sort >out
    diff - out <<'END'
flushed.h5  ! Frequent flushes
gathered.h5  ! Uneven shares
interleaved.h5  ! Short independent runs
late.h5  ! Ranks arrive at different times
noise.h5  ! Poor compression
rows.h5  ! Many small calls
END
    appears 1 'above all for rank 1 on node1' advised
    { printf '\357\273\277' && sed 's/"phases":{/"later":[],&/g; s/$/\r\n/' "$here/format-1.jsonl"; } >saved.jsonl
    "$h5keel" report saved.jsonl | cmp - advised
}

# advised FILE CHANGE: the report of that file of format-1.jsonl, after a statement in Python has changed its record `r`.
advised() {
    /usr/bin/python3 -c 'import json, sys
for r in map(json.loads, sys.stdin):
    if r["file"] == sys.argv[1] and r["closed"]:
        exec(sys.argv[2])
        print(json.dumps(r))' "$1" "$2" <"$here/format-1.jsonl" >changed.jsonl
    "$h5keel" report changed.jsonl >out
}

first_screen() {
    "$h5keel" report "$here/format-1.jsonl" >all
    head -n 24 all >out
    appears 1 '^3 ranks on 1 node, 6 files$' out
    appears 1 '^h5keel took 69% of the run.$' out
    appears 1 '^Of that, 74% went to planning' out
    appears 1 '^ +66.82 s +55% rows.h5 +/x +write plan 91%$' out
    diff <(grep -oE '^  [0-9]\. [^:]*' out) - <<'END'
  1. Many small calls, in rows.h5
  2. Poor compression, in noise.h5
  3. Short independent runs, in interleaved.h5
END
    advised noise.h5 'r["total"]["phases"] = {"wait": 3, "sync": 1}'
    appears 1 '75% went to waiting for other ranks inside the call, whose main work was waiting for the disk' out
    advised noise.h5 'r["process"]["started"] -= 3600'
    appears 1 '^h5keel took 0% of the run, so I/O is not what made it slow' out
    appears 1 'no change that would save 1% of the run' out
}

summary_names_stay_text() {
    advised noise.h5 'r["file"] = r["datasets"][0]["name"] = "<u>\x1b"; r["closed"] = False'
    "$h5keel" report changed.jsonl --html
    appears 3 '^(Trouble:|  1\.| +7\.68 s) .*<u>\\u\{1b\}' out
    appears 0 $'\e' out
    appears 0 $'\e|<u>' changed.jsonl.html
}

advice_that_would_not_help() {
    advised flushed.h5 'r["opened"] -= 300 * 60'
    appears 0 'Frequent flushes' out
    advised flushed.h5 'r["settings"]["H5KEEL_SYNC"] = "on"'
    appears 0 'Waiting for the disk' out
    advised flushed.h5 'r["operations"]["commit"] = r["operations"].pop("flush")'
    appears 0 'Frequent' out
    advised flushed.h5 'r["operations"]["commit"] = r["operations"].pop("flush"); r["settings"]["H5KEEL_COMMIT_EVERY"] = "0.01"'
    appears 1 '! Frequent commits' out
    advised noise.h5 'r["datasets"][0].update(writing=False, counts={"bytes": 1000, "decoded_bytes": 100000})'
    appears 1 '! Chunks decoded for little \(a change could save 6.69 s\)' out
}

other_files() {
    refused 'cannot read nothing: No such file' nothing
    refused 'paths.h5 is an HDF5 file' paths.h5
    refused 'job is not a report' job
    refused 'is a page' run.jsonl.html
    refused '/dev/null holds no records' /dev/null
    refused 'line 1 is cut short' <(head -c 300 run.jsonl)
    refused 'line 1 has format 2, which needs a later release' <(echo '{"h5keel_report":2}')
    refused 'would overwrite the report' run.jsonl --html -o ./run.jsonl
}

for case in records series locks names_stay_text runs_and_retries directory unwritable ranks_differ hints advice first_screen \
    summary_names_stay_text advice_that_would_not_help other_files; do
    tally "${case//_/ }" "$case"
done
wait "$killed" || true
tally "a killed job" killed
summarize
