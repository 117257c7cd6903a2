/* With H5Fset_mpi_atomicity, no rank sees a part of another's write, and overlapping writes do not mix.
 * ranks: 2 3
 * only: h5keel
 */
#include "parallel.h"

enum { RUNS = 200, TURNS = 100 };

static void expect_one_value(hid_t dataset, hid_t in_memory, hid_t in_file)
{
    int values[RUNS];
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, in_memory, in_file, H5P_DEFAULT, values));
    for (int at = 0; at < RUNS; at++) EXPECT(values[at] == values[0]);
}

/* Each element is a write of its own. */
static void race(hid_t dataset, hid_t in_file)
{
    hid_t collective = check_transfer(H5FD_MPIO_COLLECTIVE), in_memory = CHECK(H5Screate_simple(1, DIMS(RUNS), NULL));
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(0), DIMS(2), DIMS(RUNS), NULL));
    for (int turn = 0; turn < TURNS; turn++) {
        int values[RUNS];
        for (int at = 0; at < RUNS; at++) values[at] = 1 + turn * ranks + rank;
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, turn % 10 ? H5P_DEFAULT : collective, values));
        expect_one_value(dataset, in_memory, in_file);
    }
    CHECK(H5Sclose(in_memory));
    CHECK(H5Pclose(collective));
}

static hid_t create(hid_t file, const char *name, hid_t space, hid_t dcpl)
{
    return CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
}

int main(void)
{
    start_ranks();
    hid_t file = open_together("atomic", H5F_ACC_TRUNC), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t whole = CHECK(H5Screate_simple(1, DIMS(2 * RUNS), NULL)), half = CHECK(H5Screate_simple(1, DIMS(RUNS), NULL));
    CHECK(H5Fset_mpi_atomicity(file, 1));
    race(create(file, "plain", whole, H5P_DEFAULT), whole);

    for (hsize_t part = 0; part < 2; part++) {
        CHECK(H5Dclose(create(file, part ? "right" : "left", half, H5P_DEFAULT)));
        CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(part * RUNS), NULL, DIMS(RUNS), NULL));
        CHECK(H5Pset_virtual(dcpl, whole, ".", part ? "right" : "left", half));
    }
    race(create(file, "virtual", whole, dcpl), whole);
    CHECK(H5Fclose(file));
    return MPI_Finalize();
}
