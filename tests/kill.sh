#!/usr/bin/env bash
# Kills and power losses, on a shorter job.
exec "$(dirname "$0")/large/kill.sh" quick
