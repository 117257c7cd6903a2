#!/usr/bin/env bash
# A kill at each write to files of the family, split and multi drivers.
exec "$(dirname "$0")/../members.sh" kills
