/* A restart opens its checkpoint, moves it aside, creates the next under the same name, and then reads the old one.
 * Every rank must read the old one, and write to the new one.
 */
#include "ranges.h"

enum { EACH = 1 << 20, OLD = 1, NEW = 1 << 28 };

static hid_t write_checkpoint(int base)
{
    hid_t file = open_together("checkpoint.h5", H5F_ACC_TRUNC);
    hid_t dataset = create_line(file, ranks * EACH, H5Pcreate(H5P_DATASET_CREATE));
    write_range(H5FD_MPIO_COLLECTIVE, dataset, rank * EACH, EACH, base + rank * EACH);
    CHECK(H5Dclose(dataset));
    return file;
}

/* Each rank reads the part of the next one. It closes the file. */
static void expect_checkpoint(hid_t file, int base)
{
    int first = (rank + 1) % ranks * EACH;
    hid_t dataset = CHECK(H5Dopen2(file, "line", H5P_DEFAULT));
    expect_range(H5FD_MPIO_COLLECTIVE, dataset, first, EACH, base + first);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
}

int main(void)
{
    start_ranks();
    CHECK(H5Fclose(write_checkpoint(OLD)));
    hid_t old = open_together("checkpoint.h5", H5F_ACC_RDONLY);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) EXPECT(rename("checkpoint.h5", "old.h5") == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    hid_t next = write_checkpoint(NEW);
    expect_checkpoint(old, OLD);
    CHECK(H5Fclose(next));
    expect_checkpoint(open_together("checkpoint.h5", H5F_ACC_RDONLY), NEW);
    expect_checkpoint(open_together("old.h5", H5F_ACC_RDONLY), OLD);
    return MPI_Finalize();
}
