#!/usr/bin/env bash
# `h5keel selftest`: it passes where all is well, and fails by name on file systems that a preload makes faulty.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
h5keel=$H5KEEL_PREFIX/bin/h5keel

cat >faulty.c <<'END'
/* Puts each rank on a node of its own. FAULT names what is wrong with rank 1's file system. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int rank(void) { return atoi(getenv("PMI_RANK") ?: getenv("OMPI_COMM_WORLD_RANK") ?: "0"); }

static int strikes(const char *fault, int fd, const char *name)
{
    char link[32], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", fd);
    if (rank() != 1 || !strstr(getenv("FAULT") ?: "", fault)) return 0;
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/h5keel-selftest-") && strstr(strrchr(path, '/'), name);
}

int MPI_Get_processor_name(char *name, int *length) { return *length = sprintf(name, "node%d", rank()), 0; }

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t offset)
{
    if (strikes("hangs", fd, "plain")) for (;;) pause();
    if (strikes("drops", fd, "")) return count;
    return NEXT(pwrite64)(fd, bytes, count, offset);
}

ssize_t pread64(int fd, void *bytes, size_t count, off64_t offset)
{
    ssize_t got = NEXT(pread64)(fd, bytes, count, offset);
    if (got > 4096 && strikes("flips", fd, "large.h5")) ((char *)bytes)[got / 2] ^= 1;
    return got;
}

ssize_t read(int fd, void *bytes, size_t count)
{
    return strikes("apart", fd, "token") ? errno = ENOENT, -1 : NEXT(read)(fd, bytes, count);
}

int flock(int fd, int how) { return strikes("unlocked", fd, "flock") ? 0 : NEXT(flock)(fd, how); }
END
cc -Wall -Werror -shared -fPIC -o faulty.so faulty.c -ldl
mkdir disk

# selftest STATUS ARGUMENT..., alone; on_two_nodes STATUS FAULT ARGUMENT...; says PATTERN...
selftest() { exits_with "$1" "${TIMEOUT[@]}" "$h5keel" selftest "${@:2}" 2>&1 | tee said; }
on_two_nodes() {
    rm -f report
    exits_with "$1" "${MPIEXEC[@]}" -n 2 env LD_PRELOAD="$PWD/faulty.so" FAULT="$2" \
        "$h5keel" selftest disk --size 128K --report report "${@:3}" 2>&1 | tee said
    [[ -z $(ls -A disk) ]] || fail "it left files behind"
}
says() { for pattern; do grep -qE -- "$pattern" said || fail "it does not say: $pattern"; done; }

passes_on_two_nodes() {
    A_TOKEN=hunter2 H5KEEL_SYNC=yes on_two_nodes 0 none
    says '^Job +2 ranks on 2 nodes' '^Settings +H5KEEL_SYNC=on' '^Mount +\w+ at /' '^Verdict +PASSED on 2 nodes' \
        'ok +Plain calls' 'ok +flock' 'ok +Record locks' 'untried A saved length' 'small +F1 .*--size 2100M' \
        'ok +F5 .*fail on every rank' '^Write .*/s, which is [0-9.]+ times'
    tr -d '\r' <said | grep -v '^Report ' | diff - report
    ! grep hunter2 report
}

alone_from_a_moved_installation() {
    local odd=$'-a "dir": with\n\e[2J \xff $(x) %s' h5keel="$PWD/new place/bin/h5keel"
    mkdir -p "new place/lib" "./$odd/h5keel-selftest-theirs"
    cp -r "$H5KEEL_PREFIX"/{bin,libexec} "new place" && cp "$H5KEEL_PREFIX/lib/libh5keel.so" "new place/lib"
    echo mine | tee "./$odd/"{large.h5,token,h5keel-selftest-theirs/floor}
    find "./$odd" -type f -printf '%p %s %T@\n' -o -print >before
    selftest 0 --size 64k -- "$odd"
    find "./$odd" -type f -printf '%p %s %T@\n' -o -print | diff before -
    says '^Installation .*new place' '^Directory .*with\\n\\u\{1b\}' 'untried Plain calls' '^Verdict +PASSED on one node'
    grep -q '^Verdict' h5keel-selftest-*.txt && rm h5keel-selftest-*.txt
}

one_wrong_bit_fails_and_so_does_a_lock() {
    on_two_nodes 1 flips,unlocked
    says 'FAILED +F1 .* 1 of 32768 values .* are wrong. Rank 1, on node1' \
        'FAILED +flock .*does not reach other nodes.*relies on this' '^Verdict +FAILED: flock, F1 Large writes\.'
}

lost_writes_fail() {
    H5KEEL_STORAGE=coherent on_two_nodes 1 drops
    says 'FAILED +Plain calls .*not coherent.*because H5KEEL_STORAGE=coherent' "FAILED +A file's size" \
        'FAILED +Independent writes'
}

only_what_is_relied_on_fails() {
    H5KEEL_STORAGE=careful on_two_nodes 0 unlocked
    says 'note +flock .*does not reach other nodes.*does not rely' 'ok +Past the caches'
}

a_directory_that_is_not_shared() {
    on_two_nodes 1 apart
    says 'FAILED +One file for all .*Rank 1, on node1.*do not share this directory'
}

a_stuck_trial_is_named() {
    on_two_nodes 1 hangs --patience 1.5
    grep '^Verdict  *FAILED: "Plain calls" is stuck' report
}

an_interrupt_leaves_only_the_report() {
    rm -f report
    "$h5keel" selftest disk --size 256M --report report &
    until compgen -G 'disk/*/large.h5' || ! kill -0 $!; do sleep 0.02; done
    kill -TERM $!
    exits_with 143 wait $!
    grep '^Verdict  *INTERRUPTED during' report
    [[ -z $(ls -A disk) ]]
}

refusals() {
    local size
    for size in 0 12 1,5G 65.536 many -1; do
        selftest 2 disk --size="$size"
        says 'a size of 64K or more'
    done
    selftest 2
    selftest 2 disk --patience never
    selftest 2 absent
    says 'cannot create files in absent'
    selftest 2 disk --size 9000T
    says '8.79 PiB a rank needs .* of free space'
    echo mine >taken
    exits_with 2 "${MPIEXEC[@]}" -n 2 "$h5keel" selftest disk --report taken 2>&1 | tee said
    [[ $(grep -c 'cannot create the report taken' said) == 1 && $(<taken) == mine ]]
    SLURM_STEP_NUM_TASKS=4 selftest 2 disk
    says '4 processes were started, but MPI sees only one'
    [[ -z $(ls -A disk) && -z $(compgen -G 'h5keel-selftest-*') ]]
}

for case in passes_on_two_nodes alone_from_a_moved_installation one_wrong_bit_fails_and_so_does_a_lock \
    lost_writes_fail only_what_is_relied_on_fails a_directory_that_is_not_shared a_stuck_trial_is_named \
    an_interrupt_leaves_only_the_report refusals; do
    tally "${case//_/ }" "$case"
done
summarize
