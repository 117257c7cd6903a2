/* A parallel file that was left open is created again by the same ranks, and by no others.
 * ranks: 1 2 3
 * only: h5keel */
#include "cause.h"
#include "parallel.h"

static hid_t write_step(hid_t file, int step)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(ranks), NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, "x", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Sselect_elements(space, H5S_SELECT_SET, 1, DIMS(rank)));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_BLOCK, space, H5P_DEFAULT, &(int){10 * step + rank}));
    return dataset;
}

static void expect_step(const char *name, int step)
{
    int found[3];
    hid_t file = open_together(name, H5F_ACC_RDONLY), dataset = CHECK(H5Dopen2(file, "x", H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    for (int i = 0; i < ranks; i++) EXPECT(found[i] == 10 * step + i);
    CHECK(H5Dclose(dataset)), CHECK(H5Fclose(file));
}

int main(void)
{
    start_ranks();
    hid_t all = check_parallel_access(MPI_COMM_WORLD), self = check_parallel_access(MPI_COMM_SELF);
    hid_t other = open_together("other.h5", H5F_ACC_TRUNC), kept = write_step(other, 7);
    hid_t first = open_together("again.h5", H5F_ACC_TRUNC), stale = write_step(first, 1);

    /* None of these may close it. */
    FAILS(H5Fcreate("again.h5", H5F_ACC_EXCL, H5P_DEFAULT, all));
    FAILS(H5Fcreate(rank == ranks - 1 ? NULL : "again.h5", H5F_ACC_TRUNC, H5P_DEFAULT, all));
    FAILS_WITH("already open", H5Fcreate("again.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    if (ranks > 1) FAILS_WITH("already open", H5Fcreate("again.h5", H5F_ACC_TRUNC, H5P_DEFAULT, self));
    if (ranks > 1) FAILS(H5Fcreate(rank ? "elsewhere" : "again.h5", H5F_ACC_TRUNC, H5P_DEFAULT, all));
    publish(first);
    expect_step("again.h5", 1);

    hid_t reading = open_together("again.h5", H5F_ACC_RDONLY);
    hid_t second = open_together("./again.h5", H5F_ACC_TRUNC);
    CHECK(H5Dclose(write_step(second, 2)));
    FAILS_WITH("closed", H5Dwrite(stale, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, (int[3]){-1, -1, -1}));
    CHECK(H5Dclose(stale)), CHECK(H5Fclose(first)), CHECK(H5Fclose(reading));
    publish(second);
    expect_step("again.h5", 2);

    hid_t third = open_together("again.h5", H5F_ACC_TRUNC);
    CHECK(H5Dclose(write_step(third, 3))), CHECK(H5Fclose(third));
    expect_step("again.h5", 3);

    CHECK(H5Dflush(kept)), CHECK(H5Dclose(kept)), CHECK(H5Fclose(other));
    expect_step("other.h5", 7);
    CHECK(H5Pclose(all)), CHECK(H5Pclose(self));
    return MPI_Finalize();
}
