/* piecewise_floor: what it costs just to write many small datasets' bytes, one collective call at a time.
 *
 *   mpiexec -n P piecewise_floor FILE MB BYTES PIECES
 *
 * The ranks write MB megabytes in all, to files that each hold PIECES pieces of BYTES bytes from every rank. A barrier
 * before and after each write stands for the two agreements. A file's space is reserved at once, and its pieces begin
 * in the middle of a page, as h5keel's do. There is no format, no object and no attribute.
 */
#define _GNU_SOURCE
#include <fcntl.h>

#define NO_MEMORY_WATCH
#include "job.h"

enum { START = 2064 };

static void write_file(const char *path, const char *data, long bytes, long pieces) {
    int fd = me == 0 ? CHECK(open(path, O_CREAT | O_TRUNC | O_RDWR, 0644)) : -1;
    if (me == 0) CHECK(fallocate(fd, 0, START, pieces * ranks * bytes));
    MPI_Barrier(MPI_COMM_WORLD);
    if (me != 0) fd = CHECK(open(path, O_RDWR));
    for (long piece = 0; piece < pieces; piece++) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (pwrite(fd, data, bytes, START + (piece * ranks + me) * bytes) != bytes) die("pwrite");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    CHECK(close(fd));
}

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    if (argc != 5) die("the arguments are FILE MB BYTES PIECES");
    long bytes = atol(argv[3]), most = atol(argv[4]), left = lround(atof(argv[2]) * 1e6 / ranks / bytes);
    char *data = malloc(bytes), path[4096];
    if (!data) die("malloc");
    memset(data, me + 1, bytes);

    double began = begin_timing();
    for (int number = 0; left > 0; number++, left -= most) {
        snprintf(path, sizeof path, "%s%06d", argv[1], number);
        write_file(path, data, bytes, left < most ? left : most);
    }
    return finish(argv, atof(argv[2]), MPI_Wtime() - began, 0);
}
