#!/usr/bin/env bash
# The programs in $H5KEEL_SHARED/scenarios, each from a public bug report against stock HDF5, those in its folder
# right/, each of which stands for a kind of wrong value or lost data, those in lean/, for wasted space and work,
# and those in complete/, for calls that were missing or refused.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
[[ -x $H5KEEL_SHARED/scenarios/run ]] || skip "$H5KEEL_SHARED/scenarios is absent"
status=0
for folder in . right lean complete; do
    env H5PCC="${H5PCC[*]}" H5PFC="${H5PFC[*]}" MPIEXEC="${MPIEXEC[*]}" H5DUMP="$H5DUMP" \
        "$H5KEEL_SHARED/scenarios/run" "$H5KEEL_SHARED/scenarios/$folder" || status=1
done
exit $status
