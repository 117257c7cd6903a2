/* piecewise_floor: what it costs just to write many small datasets' bytes, one collective call at a time.
 *
 *   mpiexec -n P piecewise_floor FILE BYTES PIECES PIECES_IN_A_FILE PIECES_IN_A_FLUSH
 *
 * Each rank writes PIECES pieces of BYTES bytes. A barrier before and after each write stands for the two agreements.
 * A file's space is reserved at once, and its pieces begin in the middle of a page, as h5keel's do. There is no format,
 * no object and no attribute. A last argument of 0 means no flushes.
 */
#define _GNU_SOURCE
#include <fcntl.h>

#define NO_MEMORY_WATCH
#include "job.h"

enum { START = 2064, COMMIT_STEPS = 3 };

/* The syncs that survive a power loss: one of rank 0 for each step of a commit. On one machine they cover the peers' writes. */
static void flush(int fd) {
    for (long step = 0; step < COMMIT_STEPS && me == 0; step++) {
        CHECK(pwrite(fd, &step, sizeof step, 0));
        CHECK(fdatasync(fd));
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void write_file(const char *path, const char *data, long bytes, long pieces, long in_a_flush) {
    int fd = me == 0 ? CHECK(open(path, O_CREAT | O_TRUNC | O_RDWR, 0644)) : -1;
    if (me == 0) CHECK(fallocate(fd, 0, START, pieces * ranks * bytes));
    MPI_Barrier(MPI_COMM_WORLD);
    if (me != 0) fd = CHECK(open(path, O_RDWR));
    for (long piece = 0; piece < pieces; piece++) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (pwrite(fd, data, bytes, START + (piece * ranks + me) * bytes) != bytes) die("pwrite");
        MPI_Barrier(MPI_COMM_WORLD);
        if (in_a_flush && (piece + 1) % in_a_flush == 0) flush(fd);
    }
    CHECK(close(fd));
}

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    if (argc != 6) die("the arguments are FILE BYTES PIECES PIECES_IN_A_FILE PIECES_IN_A_FLUSH");
    long bytes = atol(argv[2]), pieces = atol(argv[3]), in_a_file = atol(argv[4]);
    char *data = malloc(bytes), path[4096];
    if (!data) die("malloc");
    memset(data, me + 1, bytes);

    double began = begin_timing();
    for (long done = 0; done < pieces; done += in_a_file) {
        snprintf(path, sizeof path, "%s%06ld", argv[1], done / in_a_file);
        write_file(path, data, bytes, pieces - done < in_a_file ? pieces - done : in_a_file, atol(argv[5]));
    }
    return finish(argv, 1e-6 * bytes * pieces * ranks, MPI_Wtime() - began, 0);
}
