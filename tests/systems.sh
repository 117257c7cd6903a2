#!/usr/bin/env bash
# Corners of MPI and Linux: odd communicators and hints, error handlers, errors that come late, and O_DIRECT.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"

findings=$("$H5KEEL_PREFIX/bin/h5keel" doctor) || true
[[ $findings == *'file system'* ]] || fail "the doctor names no file system: $findings"
[[ $findings == *'as a local file system'* ]] || skip "TMPDIR is not on a local file system"
"${H5PCC[@]}" -Wall -Werror -rdynamic -o systems "$ROOT/tests/faults/systems.c" -ldl
mkdir elsewhere
export OMPI_MCA_io=^ompio
"${MPIEXEC[@]}" -n 2 ./systems 2>errors || fail "$(<errors)"
for text in 'is an intercommunicator' 'MPI_File_sync' 'systems.h5.journal-.*quota'; do
    grep -q "$text" errors || fail "no error says '$text': $(<errors)"
done
! compgen -G '*.journal-*' || fail "journals were left behind"
passes_check left.h5
"$H5DUMP" -d values -s 2000000 -c 1 left.h5 | grep -q ': 7$'
