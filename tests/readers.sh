#!/usr/bin/env bash
# Readers in a loop beside a writer that flushes never get a wrong value, and at least 90% of their reads succeed.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
build series
build_on_stock series

# beside READER read|linger FLUSHES MICROSECONDS [LAUNCHER...]
beside() {
    local writer succeeded tried status=0
    rm -f series.h5*
    "${TIMEOUT[@]}" "${@:5}" ./series write series.h5 "$3" "$4" both &
    writer=$!
    until [[ -e series.h5.ready ]] || ! kill -0 $writer 2>/dev/null; do sleep 0.01; done
    "${TIMEOUT[@]}" "$1" "$2" series.h5 >counts || status=$?
    wait $writer
    ((status == 0)) || fail "the reader got a wrong value"
    passes_check series.h5
    read -r succeeded tried <counts
    figure "$succeeded of $tried reads succeeded"
    # The first read can fail, as the writer has not yet met a reader. On a busy machine there may be few others.
    ((10 * (succeeded + 2) >= 9 * tried))
}

for reader in ./series-* ./series; do
    tally "$reader, 1,000 flushes a millisecond apart" beside "$reader" read 1000 1000
    tally "$reader, 3,000 flushes without a pause" beside "$reader" read 3000 0
    tally "$reader, slow" beside "$reader" linger 1000 1000
done
tally "./series-1.10, 100 flushes on 2 ranks" beside ./series-1.10 read 100 1000 "${MPIEXEC[@]}" -n 2
summarize
