/* What the programs on parallel files share. */
#ifndef PARALLEL_H
#define PARALLEL_H

#include "check.h"

static int rank, ranks;

static inline void start_ranks(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    /* A line at a time, so that those of different ranks do not mix. */
    static char line[BUFSIZ];
    setvbuf(stdout, line, _IOLBF, sizeof line);
}

/* Creates the file if `flags` is H5F_ACC_TRUNC. */
static inline hid_t open_together(const char *name, unsigned flags)
{
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD);
    hid_t file = CHECK(flags == H5F_ACC_TRUNC ? H5Fcreate(name, flags, H5P_DEFAULT, fapl) : H5Fopen(name, flags, fapl));
    CHECK(H5Pclose(fapl));
    return file;
}

/* After this, each rank reads what all have written. */
static inline void publish(hid_t object)
{
    CHECK(H5Fflush(object, H5F_SCOPE_GLOBAL));
    MPI_Barrier(MPI_COMM_WORLD);
}

#endif
