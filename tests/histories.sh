#!/usr/bin/env bash
# Histories that delete, reuse and reopen, on a few seeds and a sample of the kills and power losses.
exec "$(dirname "$0")/large/histories.sh" quick
