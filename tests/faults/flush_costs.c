/* flush_costs steps|series: a job flushes 300 times, and rank 0 prints the most syncs that one of the last 200 flushes
 * has made, how many they made in all, and the bytes that their steps have read. */
#include "../../capi-tests/parallel.h"
#include <sys/syscall.h>

enum { WARM_UP = 100, STEPS = 300, EACH = 64 };
static long syncs, bytes_read;

/* These take the place of the C library's. */
int fdatasync(int fd)
{
    syncs++;
    return 0;
}

ssize_t pread64(int fd, void *bytes, size_t len, off_t offset)
{
    long syscall(long, ...), got = syscall(SYS_pread64, fd, bytes, len, offset);
    bytes_read += got;
    return got;
}

static void write_row(hid_t dataset, hsize_t row)
{
    static double values[EACH];
    hid_t space = CHECK(H5Dget_space(dataset)), memory = CHECK(H5Screate_simple(1, DIMS(EACH), NULL));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(row, rank * EACH), NULL, DIMS(1, EACH), NULL));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, check_transfer(H5FD_MPIO_COLLECTIVE), values));
}

static hid_t create(hid_t group, hsize_t most_rows, hid_t dcpl)
{
    hid_t space = CHECK(H5Screate_simple(2, DIMS(1, ranks * EACH), DIMS(most_rows, ranks * EACH)));
    return CHECK(H5Dcreate2(group, "field", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
}

static void add_group(hid_t file, int step)
{
    char name[16];
    snprintf(name, sizeof name, "%d", step);
    hid_t group = CHECK(H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    hid_t dataset = create(group, 1, H5P_DEFAULT);
    write_row(dataset, 0);
    CHECK(H5Dclose(dataset));
    CHECK(H5Gclose(group));
}

int main(int argc, char **argv)
{
    start_ranks();
    hid_t file = open_together("costs.h5", H5F_ACC_TRUNC), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 2, DIMS(1, EACH)));
    hid_t series = create(file, H5S_UNLIMITED, dcpl);
    long most = 0;
    for (int step = 0; step < STEPS; step++) {
        if (step == WARM_UP) most = syncs = bytes_read = 0;
        long before = syncs;
        if (strcmp(argv[1], "steps") == 0) {
            add_group(file, step);
        } else {
            CHECK(H5Dset_extent(series, DIMS(step + 1, ranks * EACH)));
            write_row(series, step);
        }
        CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
        if (syncs - before > most) most = syncs - before;
    }
    if (rank == 0) printf("%ld %ld %ld\n", most, syncs, bytes_read);
    CHECK(H5Dclose(series));
    CHECK(H5Fclose(file));
    MPI_Finalize();
    return 0;
}
