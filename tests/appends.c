/* appends write|check FILE STEPS MOST CHUNK DEFLATE: a particle dump that grows each step, by a share that differs
 * by rank and step, from 0 to MOST values. Element i holds i / 7. `check` needs no MPI. */
#include "check.h"

/* Every fourth share is empty, and so is all of step 3. */
static hsize_t share(int rank, int step, hsize_t most)
{
    unsigned mixed = (unsigned)(rank * 31 + step + 1) * 2654435761u >> 8;
    return (rank + step) % 4 == 0 || step == 3 ? 0 : 1 + mixed % most;
}

static int check(const char *path)
{
    hid_t file = CHECK(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT)), dataset = CHECK(H5Dopen2(file, "id", H5P_DEFAULT));
    hssize_t total = CHECK(H5Sget_simple_extent_npoints(CHECK(H5Dget_space(dataset))));
    int *values = malloc(sizeof *values * (size_t)total);
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (hssize_t i = 0; i < total; i++) EXPECT(values[i] == i / 7);
    printf("%lld values\n", (long long)total);
    return 0;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 7);
    if (!strcmp(argv[1], "check")) return check(argv[2]);
    int me, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hsize_t most = strtoull(argv[4], NULL, 10), total = 0;
    int *values = malloc(sizeof *values * most);
    hid_t file = CHECK(H5Fcreate(argv[2], H5F_ACC_TRUNC, H5P_DEFAULT, check_parallel_access(MPI_COMM_WORLD)));
    hid_t creation = CHECK(H5Pcreate(H5P_DATASET_CREATE)), transfer = check_transfer(H5FD_MPIO_COLLECTIVE);
    CHECK(H5Pset_chunk(creation, 1, DIMS(strtoull(argv[5], NULL, 10))));
    if (atoi(argv[6])) CHECK(H5Pset_deflate(creation, 1));
    hid_t empty = CHECK(H5Screate_simple(1, DIMS(0), DIMS(H5S_UNLIMITED)));
    hid_t dataset = CHECK(H5Dcreate2(file, "id", H5T_NATIVE_INT, empty, H5P_DEFAULT, creation, H5P_DEFAULT));

    for (int step = 0; step < atoi(argv[3]); step++) {
        hsize_t first = 0, count = share(me, step, most);
        for (int rank = 0; rank < ranks; total += share(rank++, step, most))
            if (rank == me) first = total;
        for (hsize_t i = 0; i < count; i++) values[i] = (int)((first + i) / 7);
        CHECK(H5Dset_extent(dataset, &total));
        hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(1, &count, NULL));
        CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, transfer, values));
        CHECK(H5Sclose(in_file));
        CHECK(H5Sclose(in_memory));
        if (step % 10 == 9) CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
    }
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    if (me == 0) printf("%llu values\n", (unsigned long long)total);
    return MPI_Finalize();
}
