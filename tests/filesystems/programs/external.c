/* The ranks take turns to write small parts of a dataset that lies in two external raw files. Each reads all of it
 * after every turn, so every client has cached the pages that the next writer changes.
 */
#include "ranges.h"

enum { PART = 300, PARTS = 12, HALF_BYTES = PART * PARTS / 2 * sizeof(int) };

int main(void)
{
    start_ranks();
    hid_t file = open_together("external.h5", H5F_ACC_TRUNC), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_external(dcpl, "first.raw", 100, HALF_BYTES));
    CHECK(H5Pset_external(dcpl, "second.raw", 0, HALF_BYTES));
    hid_t dataset = create_line(file, PART * PARTS, dcpl);

    /* The first round extends the raw files, and the second overwrites them. */
    int base = 0;
    for (int round = 0; round < 2; round++) {
        base += 1000000;
        for (int part = 0; part < PARTS; part++) {
            H5FD_mpio_xfer_t mode = part % 4 < 2 ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT;
            write_range(mode, dataset, part * PART, rank == (part + round) % ranks ? PART : 0, base + part * PART);
            MPI_Barrier(MPI_COMM_WORLD);
            expect_range(mode, dataset, 0, (part + 1) * PART, base);
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }

    /* Then all ranks write at once, within the same pages. */
    int first = PART * PARTS * rank / ranks, end = PART * PARTS * (rank + 1) / ranks;
    write_range(H5FD_MPIO_COLLECTIVE, dataset, first, end - first, 1 + first);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));

    file = open_together("external.h5", H5F_ACC_RDONLY);
    dataset = CHECK(H5Dopen2(file, "line", H5P_DEFAULT));
    expect_range(H5FD_MPIO_INDEPENDENT, dataset, 0, PART * PARTS, 1);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    return MPI_Finalize();
}
