#!/usr/bin/env bash
# The large column writes at a thousandth of their size, in rounds small enough that there are still many.
H5KEEL_ROUND_SIZE=65536 exec "$(dirname "$0")/large/columns.sh" 1000
