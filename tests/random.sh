#!/usr/bin/env bash
# Random programs against a model, on a few seeds.
exec "$(dirname "$0")/large/random.sh" quick
