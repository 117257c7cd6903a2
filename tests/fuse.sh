#!/usr/bin/env bash
# The quicker trials of tests/filesystems, on a real GlusterFS. Its FUSE clients keep stale pages, sizes and names.

exec "$(dirname "$0")/filesystems/run" gluster -- coherence independent turns handover peers renamed large_chunk \
    second_serial reader:parallel lose_close
