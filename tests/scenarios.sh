#!/usr/bin/env bash
# The programs in $H5KEEL_SHARED/scenarios, each from a public bug report against stock HDF5.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
[[ -x $H5KEEL_SHARED/scenarios/run ]] || skip "$H5KEEL_SHARED/scenarios is absent"
env H5PCC="${H5PCC[*]}" H5PFC="${H5PFC[*]}" MPIEXEC="${MPIEXEC[*]}" H5DUMP="$H5DUMP" "$H5KEEL_SHARED/scenarios/run"
