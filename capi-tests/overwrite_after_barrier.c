/* Rank 0 lays a file out serially, so its datasets lack storage. One rank then writes all of each, and after a
 * barrier every rank writes its own part over that. The later writes win, also those of one member.
 * ranks: 2 3
 * only: h5keel
 */
#include "check.h"

enum { EACH = 5, MOST = 3 * EACH };
static const char *const names[] = {"contiguous", "chunked", "half written", "deflated"};

/* The ranks take turns, from `first` on, to write all members of every record, the second, and the second again. */
static void overwrite_members(hid_t file, int me, int ranks, int first)
{
    int pairs[EACH][2], seconds[EACH];
    hid_t pair = CHECK(H5Tcreate(H5T_COMPOUND, sizeof *pairs)), second = CHECK(H5Tcreate(H5T_COMPOUND, sizeof(int)));
    CHECK(H5Tinsert(pair, "first", 0, H5T_NATIVE_INT));
    CHECK(H5Tinsert(pair, "second", sizeof(int), H5T_NATIVE_INT));
    CHECK(H5Tinsert(second, "second", 0, H5T_NATIVE_INT));
    hid_t creation = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = CHECK(H5Screate_simple(1, DIMS(EACH), NULL));
    CHECK(H5Pset_chunk(creation, 1, DIMS(4)));
    CHECK(H5Pset_deflate(creation, 1));
    hid_t dataset = CHECK(H5Dcreate2(file, "records", pair, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    /* In the second round, the write of all members comes last. */
    for (int whole = 0; whole < 3; whole += 2) {
        for (int turn = 0; turn < 3; turn++) {
            for (int i = 0; i < EACH; i++) pairs[i][0] = pairs[i][1] = seconds[i] = 1 + turn;
            if (me == (first + turn) % ranks && turn == whole) CHECK(H5Dwrite(dataset, pair, H5S_ALL, H5S_ALL, H5P_DEFAULT, pairs));
            if (me == (first + turn) % ranks && turn != whole) CHECK(H5Dwrite(dataset, second, H5S_ALL, H5S_ALL, H5P_DEFAULT, seconds));
            MPI_Barrier(MPI_COMM_WORLD);
        }
        CHECK(H5Dread(dataset, pair, H5S_ALL, H5S_ALL, check_transfer(H5FD_MPIO_COLLECTIVE), pairs));
        for (int i = 0; i < EACH; i++) EXPECT(pairs[i][0] == 1 + whole && pairs[i][1] == 3);
    }
    CHECK(H5Dclose(dataset));
}

int main(int argc, char **argv)
{
    int me, ranks, values[MOST];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hid_t access = check_parallel_access(MPI_COMM_WORLD), part = CHECK(H5Screate_simple(1, DIMS(EACH), NULL));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(EACH * ranks), NULL));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(EACH * me), NULL, DIMS(EACH), NULL));
    for (int first = 0; first < ranks; first++) {
        if (me == 0) {
            hid_t file = CHECK(H5Fcreate("late.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
            hid_t creation = CHECK(H5Pcreate(H5P_DATASET_CREATE));
            for (int n = 0; n < 4; n++) {
                if (n == 1) CHECK(H5Pset_chunk(creation, 1, DIMS(4)));
                if (n == 3) CHECK(H5Pset_deflate(creation, 1));
                hid_t dataset = CHECK(H5Dcreate2(file, names[n], H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT));
                if (n == 2) CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, part, space, H5P_DEFAULT, (int[EACH]){0}));
                CHECK(H5Dclose(dataset));
            }
            CHECK(H5Fclose(file));
        }
        MPI_Barrier(MPI_COMM_WORLD);
        hid_t file = CHECK(H5Fopen("late.h5", H5F_ACC_RDWR, access));
        overwrite_members(file, me, ranks, first);
        for (int n = 0; n < 4; n++) {
            hid_t dataset = CHECK(H5Dopen2(file, names[n], H5P_DEFAULT));
            memset(values, 0xff, sizeof values);
            if (me == first) CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
            MPI_Barrier(MPI_COMM_WORLD);
            for (int i = 0; i < EACH; i++) values[i] = EACH * me + i;
            CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, part, space, H5P_DEFAULT, values));
            CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, check_transfer(H5FD_MPIO_COLLECTIVE), values));
            for (int i = 0; i < EACH * ranks; i++) EXPECT(values[i] == i);
            CHECK(H5Dclose(dataset));
        }
        CHECK(H5Fclose(file));
    }
    return MPI_Finalize();
}
