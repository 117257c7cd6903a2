#!/usr/bin/env bash
# `h5keel check`. The scripts that have stock judge our files also give those to it.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
h5keel=$H5KEEL_PREFIX/bin/h5keel
export HDF5_PLUGIN_PATH=$SCRATCH
/usr/bin/python3 -c 'import h5py; h5py.File("plain.h5", "w")["values"] = range(1 << 19)'

samples() {
    [[ -d $H5KEEL_SHARED/samples ]] || skip "there are no sample files"
    find "$H5KEEL_SHARED/samples" \( -name '*.h5' -o -name '*.hdf5' \) -exec "$h5keel" check --data {} +
}

statuses() {
    echo text >text.h5 && : >empty.h5 && mkfifo pipe.h5 && head -c 4000 plain.h5 >cut.h5
    local file
    for file in text.h5 empty.h5 pipe.h5 absent.h5 .; do
        exits_with 2 "${TIMEOUT[@]}" "$h5keel" check plain.h5 "$file" 2>log
        grep -F "cannot check $file" log
    done
    exits_with 1 "$h5keel" check absent.h5 cut.h5 plain.h5
    { "$h5keel" check --json absent.h5 || true; } | /usr/bin/python3 -m json.tool | grep '"status": "error"'
}

# tests/simulated/torn.rs has the files that need it.
nothing_to_mend() {
    echo text >text.h5 && : >empty.h5 && cp -p plain.h5 same.h5
    "$h5keel" mend same.h5 | grep -Fx 'same.h5: nothing to mend'
    cmp plain.h5 same.h5
    local file
    for file in text.h5 empty.h5 absent.h5 .; do
        exits_with 2 "$h5keel" mend "$file" 2>log
        grep -F "cannot mend $file" log
    done
    [[ ! -s empty.h5 && ! -e absent.h5 ]]
}

# Stock's writer holds an exclusive lock, so a check that asked for any would be refused.
beside_a_writer() {
    cp -p plain.h5 before.h5
    LD_DEBUG=files flock --exclusive plain.h5 "$h5keel" check --data plain.h5 2>loader
    cmp plain.h5 before.h5
    [[ ! plain.h5 -nt before.h5 ]]
    ! grep libmpi loader
}

progress_bar() {
    [[ -z $("$h5keel" check --data plain.h5 2>&1 >/dev/null) ]]
    TERM=xterm /usr/bin/python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$h5keel" check --data plain.h5 >screen
    grep -a 'MiB of 4.00 MiB' screen
}

for case in samples statuses nothing_to_mend beside_a_writer progress_bar; do tally "${case//_/ }" "$case"; done
for case in halves checksums indexes rules absent_filter names; do
    tally "${case//_/ }" /usr/bin/python3 "$ROOT/tests/check/damage.py" "$h5keel" "$case"
done
summarize
