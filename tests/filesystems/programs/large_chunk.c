/* The ranks take turns to write a large filtered chunk, and all read each one at once. A client's cached idea of the
 * file's size must not make a good chunk look damaged.
 */
#include "ranges.h"

/* A chunk takes 9 MiB, in the file too. */
enum { EACH = 9 << 18, TURNS = 2 };

int main(void)
{
    start_ranks();
    hid_t file = open_together("chunks.h5", H5F_ACC_TRUNC), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(EACH)));
    CHECK(H5Pset_deflate(dcpl, 0));
    hid_t dataset = create_line(file, TURNS * EACH, dcpl);
    for (int turn = 0; turn < TURNS; turn++) {
        write_range(H5FD_MPIO_COLLECTIVE, dataset, turn * EACH, rank == turn % ranks ? EACH : 0, 1 + turn);
        expect_range(H5FD_MPIO_INDEPENDENT, dataset, turn * EACH, EACH, 1 + turn);
    }
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    return MPI_Finalize();
}
