#!/usr/bin/env bash
# Under the launcher, Python's forked workers use files of their own and leave their parent's whole.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"

"${TIMEOUT[@]}" "$H5KEEL_PREFIX/bin/h5keel" run /usr/bin/python3 "$ROOT/tests/objects/workers.py" 2>complaints ||
    fail "$(<complaints)"
[[ ! -s complaints ]] || fail "$(<complaints)"
passes_check ./*.h5
/usr/bin/python3 -c '
import h5py
file = h5py.File("parent.h5")
assert [file[f"sum {number}"][()] for number in range(4)] == [0, 2, 4, 6] and file["last"][()] == 1'
