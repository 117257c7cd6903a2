#!/usr/bin/env bash
# A deletion frees nothing that is still needed, even where only stock's own structures or an open identifier lead to it.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
need_stock2
"${H5PCC[@]}" -Wall -Werror -o ours "$ROOT/tests/objects/survivors.c"
"${STOCK2_CC[@]}" -Wall -Werror -o stock "$ROOT/tests/objects/survivors.c"

"${TIMEOUT[@]}" ./stock make
H5KEEL_COMMIT_EVERY=0.001 "${TIMEOUT[@]}" ./ours delete
"${TIMEOUT[@]}" ./stock use
passes_check ./*.h5
