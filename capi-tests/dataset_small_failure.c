/* The disk is full when the values of a small new dataset are to be stored. No rank may take the fill value for them,
 * and a flush or a close must fail on all ranks until there is room. Stock writes them at once.
 * ranks: 2
 * only: h5keel
 */
#include "parallel.h"

#include <signal.h>
#include <sys/resource.h>

static hid_t file, collective;

/* Returns a negative number if the write has failed. */
static hid_t fill(const char *name)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(2), NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(rank), NULL, DIMS(1), NULL));
    herr_t status = H5Dwrite(dataset, H5T_NATIVE_INT, space, space, collective, (int[]){7, 8});
    CHECK(H5Sclose(space));
    if (status < 0) CHECK(H5Dclose(dataset));
    return status < 0 ? status : dataset;
}

static void set_full(int is_full)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &limit));
    limit.rlim_cur = is_full ? 0 : limit.rlim_max;
    CHECK(setrlimit(RLIMIT_FSIZE, &limit));
}

static int reads_right(hid_t dataset, hid_t dxpl)
{
    int found[2] = {0};
    if (H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, found) < 0) return 0;
    EXPECT(found[0] == 7 && found[1] == 8);
    return 1;
}

/* A write fails because the values that were waiting cannot be stored before it. The close must report that too. */
static void lose_another_write(int is_virtual)
{
    file = open_together("full.h5", H5F_ACC_TRUNC);
    hid_t type = H5T_NATIVE_INT, space = CHECK(H5Screate_simple(1, DIMS(2), NULL));
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), datasets[2];
    datasets[0] = CHECK(H5Dcreate2(file, "a", type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    if (is_virtual) CHECK(H5Pset_virtual(dcpl, space, ".", "a", space));
    datasets[1] = CHECK(H5Dcreate2(file, "b", type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Dclose(CHECK(fill("waiting"))));
    /* Space is freed only once nothing waits. */
    CHECK(H5Dclose(CHECK(fill("deleted"))));
    CHECK(H5Ldelete(file, "deleted", H5P_DEFAULT));

    const int values[] = {7, 8};
    hid_t spaces[] = {space, space};
    set_full(1);
    if (is_virtual) FAILS(H5Dwrite(datasets[1], type, space, space, collective, values));
    else FAILS(H5Dwrite_multi(2, datasets, (hid_t[]){type, type}, spaces, spaces, collective, (const void *[]){values, values}));
    set_full(0);
    for (int n = 0; n < 2; n++) CHECK(H5Dclose(datasets[n]));
    FAILS(H5Fclose(file));
    CHECK(H5Pclose(dcpl));
    CHECK(H5Sclose(space));
}

int main(void)
{
    start_ranks();
    signal(SIGXFSZ, SIG_IGN);
    CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    collective = check_transfer(H5FD_MPIO_COLLECTIVE);
    file = open_together("full.h5", H5F_ACC_TRUNC);

    /* Rank 1 alone has no room. If it fails to store the values, rank 0 must not think that it has. */
    hid_t first = CHECK(fill("first"));
    if (rank == 1) set_full(1), reads_right(first, H5P_DEFAULT), set_full(0);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(reads_right(first, H5P_DEFAULT));
    CHECK(H5Dclose(first));
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));

    /* Where nothing is held, as on a shared file system, these find the values in the file already. */
    hid_t second = CHECK(fill("second"));
    set_full(1);
    reads_right(second, collective), reads_right(second, collective);
    set_full(0);
    EXPECT(reads_right(second, collective));
    CHECK(H5Dclose(second));
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));

    /* There the write itself fails. */
    set_full(1);
    hid_t third = fill("third");
    if (third >= 0) {
        FAILS(H5Fflush(file, H5F_SCOPE_LOCAL));
        set_full(0);
        EXPECT(reads_right(third, collective));
        CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        CHECK(H5Dclose(third));
        CHECK(H5Dclose(CHECK(fill("fourth"))));
        set_full(1);
    }
    FAILS(H5Fclose(file));
    set_full(0);

    file = open_together("full.h5", H5F_ACC_RDONLY);
    first = CHECK(H5Dopen2(file, "first", H5P_DEFAULT));
    EXPECT(reads_right(first, collective));
    CHECK(H5Dclose(first));
    CHECK(H5Fclose(file));
    lose_another_write(0);
    lose_another_write(1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) CHECK(remove("full.h5"));
    CHECK(H5Pclose(collective));
    MPI_Finalize();
    return 0;
}
