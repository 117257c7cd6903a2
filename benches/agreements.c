/* What safety costs a successful call: the two agreements of a collective write.
 *
 *   h5pcc -O2 -o agreements benches/agreements.c && mpiexec -n 2 ./agreements /dev/shm/agreements.h5
 *
 * Each rank writes 8 bytes to a chunk of its own, so a collective H5Dwrite is an independent one between an opening
 * and a closing agreement. Times are the slowest rank's, in the best of several batches.
 */
#include "../capi-tests/check.h"

enum { CALLS = 20000, BATCHES = 7 };

static hid_t dataset, in_file, in_memory;

static void write_value(hid_t dxpl) { CHECK(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, dxpl, &(double){1})); }

static void reduce_twice(hid_t unused)
{
    (void)unused;
    int64_t ballot[8] = {0};
    for (int i = 0; i < 2; i++) MPI_Allreduce(MPI_IN_PLACE, ballot, 8, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
}

static double microseconds(void (*call)(hid_t), hid_t dxpl)
{
    double best = 1e30;
    for (int batch = 0; batch < BATCHES; batch++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double time = -MPI_Wtime();
        for (int i = 0; i < CALLS; i++) call(dxpl);
        time += MPI_Wtime();
        MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        if (time < best) best = time;
    }
    return 1e6 * best / CALLS;
}

int main(int argc, char **argv)
{
    int me, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    EXPECT(argc == 2);
    hid_t file = CHECK(H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, check_parallel_access(MPI_COMM_WORLD)));
    in_file = CHECK(H5Screate_simple(1, DIMS(ranks), NULL));
    in_memory = CHECK(H5Screate(H5S_SCALAR));
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(1)));
    dataset = CHECK(H5Dcreate2(file, "values", H5T_NATIVE_DOUBLE, in_file, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(me), NULL, DIMS(1), NULL));

    double together = microseconds(write_value, check_transfer(H5FD_MPIO_COLLECTIVE));
    double apart = microseconds(write_value, H5P_DEFAULT), reductions = microseconds(reduce_twice, H5P_DEFAULT);
    if (me == 0) {
        printf("collective H5Dwrite   %6.2f us\nindependent H5Dwrite  %6.2f us\n", together, apart);
        printf("the two agreements    %6.2f us\ntwo MPI_Allreduce     %6.2f us\n", together - apart, reductions);
    }
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    if (me == 0) remove(argv[1]);
    return MPI_Finalize();
}
