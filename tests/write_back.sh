#!/usr/bin/env bash
# Two FUSE mounts of one directory, each with the kernel's write-back cache and its own locks. No file system of the lab
# in filesystems/ is like that, and some that users have are.

# shellcheck source=tests/faults/build.bash
source "$(dirname "$0")/faults/build.bash"
{ pkg-config --exists fuse3 && command -v fusermount3 >/dev/null; } || skip "libfuse 3 is absent"
read -ra fuse < <(pkg-config --cflags --libs fuse3)
cc -Wall -Werror -o caching_mount "$FAULTS/caching_mount.c" "${fuse[@]}"
mkdir server client0 client1
./caching_mount server client0 || skip "FUSE does not mount here"
trap 'fusermount3 -uz client0; fusermount3 -uz client1; rm -rf "$SCRATCH"' EXIT
./caching_mount server client1
build outputs
build every_rank_returns
build external
build atomic
build outgrown
build_on_stock outputs
build_preload own_host

# on_clients FIRST SECOND PROGRAM ARGUMENT...: two ranks. A % in an argument is the rank's mount point.
on_clients() {
    local command=("${@:3}") preload=LD_PRELOAD=$PWD/own_host.so
    "${MPIEXEC[@]}" -n 1 env "$preload" CLIENT="$1" "${command[@]/\%/$1}" : -n 1 env "$preload" CLIENT="$2" "${command[@]/\%/$2}"
}

naive() {
    printf '........' >server/naive
    /usr/bin/python3 -c '
import os
left, right = os.open("client0/naive", os.O_RDWR), os.open("client1/naive", os.O_RDWR)
os.pread(left, 8, 0), os.pread(right, 8, 0)
os.pwrite(left, b"LLLL", 0), os.pwrite(right, b"RRRR", 4)
os.close(left), os.close(right)'
    [[ $(<server/naive) == LLLL.... || $(<server/naive) == ....RRRR ]]
}

# sound FIRST SECOND
sound() {
    local judge
    on_clients "$1" "$2" ./outputs write "%/$2.h5" default 10
    passes_check "server/$2.h5"
    for judge in ./outputs-*; do
        cp "server/$2.h5" judged.h5 && "$judge" judge <<<"judged.h5 10"
    done
}

# full FIRST SECOND
full() {
    trap 'rm -f server/quota' EXIT
    truncate -s 40M server/quota
    on_clients "$1" "$2" ./every_rank_returns "%/full-$2.h5" >told 2>errors
    appears 1 'ranks=2 write_failed=[02] close_failed=2' told
    grep 'errno = 28' errors
    h5dump -H "server/full-$2.h5"
    # The commit saves nothing, since on FUSE it must write the file's last byte, for which there is no room either.
    was_never_flushed "server/full-$2.h5"
}

# external QUOTA FAILURES FIRST SECOND
external() {
    trap 'rm -f server/quota' EXIT
    truncate -s "$1" server/quota
    on_clients "$3" "$4" ./external % >told
    appears 1 "^$2\$" told
}

# Each mount has its own locks, and the server's directory has one set for all.
atomic() {
    on_clients client0 client1 ./atomic %/atomic.h5 >told 2>errors
    appears 1 '^2$' told
    grep 'locks do not reach other nodes' errors
    on_clients client0 client1 ./atomic server/atomic.h5 >told
    appears 1 '^0$' told
}

foreground() {
    H5KEEL_BACKGROUND=16KiB on_clients client0 client1 ./outputs write %/later.h5 default 2 2>errors
    appears 1 'not written in the background, because not all ranks see' errors
    passes_check server/later.h5
    ./outputs-1.10 judge <<<"server/later.h5 2"
}

# The second client's kernel remembers the length that the file had when it last wrote to it.
outgrown() {
    on_clients client0 client1 ./outgrown %
    passes_check server/outgrown-*.h5
}

tally "buffered writes from two clients undo each other" naive
tally "a job on two clients" sound client0 client1
tally "a client opens files that have outgrown what it remembers" outgrown
tally "a job on one client" sound client0 client0
tally "a full server, two clients" full client0 client1
tally "a full server, one client, which hears late" full client0 client0
tally "an external file, two clients" external 2M 0 client0 client1
tally "an external file on a full server" external 1M 2 client0 client0
tally "atomic transfers are refused where locks stay on their node" atomic
tally "writes stay in the foreground where locks stay on their node" foreground
summarize
