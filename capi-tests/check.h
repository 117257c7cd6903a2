/* Helpers for the programs in this directory. A failed check prints its place and exits with 1. */
#ifndef CHECK_H
#define CHECK_H

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The call must not be negative. Yields its result. */
#define CHECK(call) check_result((call), #call, __FILE__, __LINE__)

/* The condition must hold. */
#define EXPECT(truth) ((truth) ? (void)0 : check_stop("is false", #truth, __FILE__, __LINE__))

/* The call must be negative. Its error stack is not printed. */
#define FAILS(call) \
    do { \
        int64_t check_outcome; \
        H5E_BEGIN_TRY { check_outcome = (call); } H5E_END_TRY \
        if (check_outcome >= 0) check_stop("did not fail", #call, __FILE__, __LINE__); \
    } while (0)

/* Prints an integer expression and its value, for comparison with stock's. */
#define SHOW(expression) printf("%s = %lld\n", #expression, (long long)(expression))

#define DIMS(...) ((const hsize_t[]){__VA_ARGS__})

static inline void check_stop(const char *what, const char *text, const char *file, int line)
{
    int started, finished;
    fflush(stdout);
    fprintf(stderr, "%s:%d: %s %s\n", file, line, text, what);
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (started && !finished) MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static inline int64_t check_result(int64_t result, const char *text, const char *file, int line)
{
    if (result < 0) check_stop("failed", text, file, line);
    return result;
}

/* A file access list for a parallel file. The caller closes it. */
static inline hid_t check_parallel_access(MPI_Comm comm)
{
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fapl_mpio(fapl, comm, MPI_INFO_NULL));
    return fapl;
}

/* A transfer list, H5FD_MPIO_COLLECTIVE or H5FD_MPIO_INDEPENDENT. The caller closes it. */
static inline hid_t check_transfer(H5FD_mpio_xfer_t mode)
{
    hid_t dxpl = CHECK(H5Pcreate(H5P_DATASET_XFER));
    CHECK(H5Pset_dxpl_mpio(dxpl, mode));
    return dxpl;
}

#endif
