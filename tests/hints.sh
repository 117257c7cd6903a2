#!/usr/bin/env bash
# What is set for MPI-IO or for stock HDF5 takes effect, or is said once to be ignored.
# The unit tests in crates/engine/src/hints have the spellings, and each case of precedence.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"

cat >opens.c <<'END'
/* opens default|self|world|params NAME...: creates each file, and prints the default driver and that of the last file. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *driver(hid_t list)
{
    hid_t id = H5Pget_driver(list);
    return id == H5FD_SEC2 ? "sec2" : id == H5FD_STDIO ? "stdio" : id == H5FD_CORE ? "core" : id == H5FD_MPIO ? "mpio" : "other";
}

int main(int argc, char **argv)
{
    int rank = 0, is_serial = !strcmp(argv[1], "default"), is_alone = is_serial || !strcmp(argv[1], "self");
    char name[200], configuration[50] = "";
    const char *last = "";
    if (!is_serial) MPI_Init(&argc, &argv);
    hid_t list = H5Pcreate(H5P_FILE_ACCESS), access = is_serial ? H5P_DEFAULT : H5Pcopy(list);
    if (!is_serial) {
        MPI_Info info;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Info_create(&info);
        MPI_Info_set(info, "cb_nodes", "1");
        (strcmp(argv[1], "params") ? H5Pset_fapl_mpio : H5Pset_mpi_params)(access, is_alone ? MPI_COMM_SELF : MPI_COMM_WORLD, info);
    }
    for (int i = 2; i < argc; i++) {
        snprintf(name, sizeof name, is_alone ? "%s.%d" : "%s", argv[i], is_serial ? atoi(getenv("WHO") ?: "0") : rank);
        hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
        last = driver(H5Fget_access_plist(file));
        if (H5Fclose(file) < 0) return 1;
    }
    H5Pget_driver_config_str(list, configuration, sizeof configuration);
    if (rank == 0) printf("%s %s [%s]\n", driver(list), last, configuration);
    return is_serial ? 0 : MPI_Finalize();
}
END
"${H5PCC[@]}" -Wall -Werror -o opens opens.c
export H5KEEL_REPORT=report

# run COMMAND...: keep its output in `out`, and what h5keel says in `log`.
run() {
    rm -f report
    "$@" >out 2>errors || fail "$(<errors)"
    grep '^h5keel:' errors >log || true
}

# said TEXT...: the log has one line for each, and no other.
said() {
    local text
    for text; do [[ $(grep -cF -- "$text" log) == 1 ]] || fail "not said once: $text, in: $(<log)"; done
    [[ $(wc -l <log) == "$#" ]] || fail "more was said: $(<log)"
}

# has FILE SETTING...: the report gives the file these settings, and no others.
has() {
    local found
    found=$(grep -F "\"$1\"" report | tail -n 1 | grep -oE '"H5KEEL_\w+":"[^"]*"' | grep -v REPORT | sed 's/H5KEEL_//; s/:/=/' | xargs) || true
    [[ $found == "${*:2}" ]] || fail "$1 has: $found"
}

sources_and_patterns() {
    mkdir run
    printf '\357\273\277cb_nodes 3\r\nstriping_factor\t-1\r\nromio_ds_write disable\r\ndirect_write true\r\n' >hints
    export ROMIO_HINTS=hints HDF5_DO_MPI_FILE_SYNC=TRUE HDF5_VOL_CONNECTOR='async under_vol=0' HDF5_DRIVER=onion
    export MPICH_MPIIO_HINTS='*dump[0-4].h?:cb_nodes=2:striping_factor=4,*:cray_cb_write_lock_mode=2'
    run "${MPIEXEC[@]}" -n 2 ./opens world run/dump3.h5 run/dump5.h5 plot.h5
    has run/dump3.h5 AGGREGATORS=2 STORAGE=careful STRIPE_COUNT=4
    has run/dump5.h5 AGGREGATORS=1 STORAGE=careful STRIPE_COUNT=-1
    said direct_write cray_cb_write_lock_mode 'HDF5_VOL_CONNECTOR="async"' 'HDF5_DRIVER="onion"'
    passes_check run/dump3.h5 plot.h5

    run "${MPIEXEC[@]}" -n 2 ./opens self a.h5 b.h5
    said direct_write cray_cb_write_lock_mode HDF5_VOL_CONNECTOR HDF5_DRIVER
    run "${MPIEXEC[@]}" -n 1 ./opens default serial.h5 : -n 1 env WHO=1 ./opens default serial.h5
    has serial.h5.0
    said HDF5_VOL_CONNECTOR HDF5_DRIVER
}

# The FIFO has no writer. If rank 1 read its own file, rank 0 would say that it overrules the hint.
only_rank_0_reads_a_file() {
    mkfifo fifo
    echo striping_factor 7 >other
    H5KEEL_LOG=info run "${MPIEXEC[@]}" -n 1 env ROMIO_HINTS=fifo ./opens world a.h5 b.h5 : -n 1 env ROMIO_HINTS=other ./opens world a.h5 b.h5
    said 'ROMIO_HINTS="fifo" is ignored: it is not a regular file' '"a.h5"' '"b.h5"'
    ROMIO_HINTS=fifo run "${TIMEOUT[@]}" ./opens default a.h5
    said
}

drivers_are_those_of_stock() {
    need_stock2
    "${STOCK2_CC[@]}" -o opens-stock opens.c
    export HDF5_DRIVER_CONFIG='a b' HDF5_VOL_CONNECTOR=native HDF5_DRIVER
    for HDF5_DRIVER in '' stdio core family split multi; do
        run "${TIMEOUT[@]}" ./opens default "ours-$HDF5_DRIVER"
        said
        diff out <("${TIMEOUT[@]}" ./opens-stock default theirs)
    done
    passes_check ours-core.0
    HDF5_DRIVER=mpio
    run "${MPIEXEC[@]}" -n 2 ./opens params ours
    said
    diff out <("${STOCK2_MPIEXEC[@]}" -n 2 ./opens-stock params theirs)
    run "${TIMEOUT[@]}" ./opens default a.h5 b.h5
    said 'no communicator'
    [[ $(<out) == 'mpio sec2 [a b]' ]]
}

for case in sources_and_patterns only_rank_0_reads_a_file drivers_are_those_of_stock; do tally "$case" "$case"; done
summarize
