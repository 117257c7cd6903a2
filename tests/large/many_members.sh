#!/usr/bin/env bash
# A million links in a group and 100,000 attributes on an object, and a tenth of each: stock finds their names.
# Prints the time and memory to make and to list them, and stock's time for look-ups in our file and in its own.
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
# shellcheck source=tests/objects/programs.bash
source "$ROOT/tests/objects/programs.bash"
build many

measure() {
    printf '%-10s %8d  %-5s %-4s in %-9s' "$kind" "$count" "$@"
    "${TIMEOUT[@]}" "./many.$1" "$kind" "$2" "$count" "$3"
}

for size in links:100000 links:1000000 attributes:10000 attributes:100000; do
    kind=${size%:*} count=${size#*:}
    measure keel make keel.h5
    measure keel list keel.h5
    measure keel find keel.h5
    measure stock make stock.h5
    measure stock find keel.h5
    measure stock find stock.h5
done
