/* What H5KEEL_REPORT costs in time.
 *
 *   h5pcc -O2 -o report_cost benches/report_cost.c && mpiexec -n 2 ./report_cost /dev/shm/cost.h5 /dev/shm/cost.jsonl
 *
 * Each job creates a file, writes its datasets collectively and closes it. It runs in pairs, with the report and
 * without, in either order by turns. The figures are medians over the pairs, on the slowest rank.
 */
#include "../capi-tests/check.h"

enum { PAIRS = 301 };

static int me, ranks;

/* Each rank has `count` bytes of each dataset. An empty `report` is none. */
static double job(const char *path, const char *report, int datasets, hsize_t count, const char *bytes)
{
    setenv("H5KEEL_REPORT", *report ? report : "off", 1);
    hid_t access = check_parallel_access(MPI_COMM_WORLD), transfer = check_transfer(H5FD_MPIO_COLLECTIVE);
    hid_t in_file = CHECK(H5Screate_simple(1, DIMS(count * ranks), NULL));
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(count * me), NULL, DIMS(count), NULL));
    if (me == 0) remove(path);
    MPI_Barrier(MPI_COMM_WORLD);
    double time = -MPI_Wtime();
    hid_t file = CHECK(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    for (int n = 0; n < datasets; n++) {
        char name[16];
        snprintf(name, sizeof name, "d%d", n);
        hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_CHAR, in_file, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_BLOCK, in_file, transfer, bytes));
        CHECK(H5Dclose(dataset));
    }
    CHECK(H5Fclose(file));
    time += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    H5Sclose(in_file), H5Pclose(transfer), H5Pclose(access);
    return 1e3 * time;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare(const char *path, const char *report, int datasets, hsize_t count)
{
    double plain[PAIRS], added[PAIRS];
    char *bytes = memset(malloc(count), 1, count);
    for (int pair = 0; pair < PAIRS; pair++) {
        double times[2];
        for (int turn = pair; turn < pair + 2; turn++) times[turn % 2] = job(path, turn % 2 ? report : "", datasets, count, bytes);
        plain[pair] = times[0], added[pair] = times[1] - times[0];
    }
    free(bytes);
    qsort(plain, PAIRS, sizeof *plain, ascending), qsort(added, PAIRS, sizeof *added, ascending);
    /* The true median lies within 17 places of the middle of 301, 19 times out of 20. */
    const double *middle = added + PAIRS / 2, whole = plain[PAIRS / 2];
    if (me == 0)
        printf("%5d x %9llu bytes a rank: %8.2f ms, and %5.2f ms more (%.2f to %.2f), or %.1f%%\n", datasets,
               (unsigned long long)count, whole, *middle, middle[-17], middle[17], 100 * *middle / whole);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    EXPECT(argc == 3);
    compare(argv[1], argv[2], 1, 1 << 10);
    compare(argv[1], argv[2], 8, 8 << 20);
    compare(argv[1], argv[2], 1000, 1 << 10);
    if (me == 0) remove(argv[1]), remove(argv[2]);
    return MPI_Finalize();
}
