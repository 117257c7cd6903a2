/* The ways in which a parallel file comes to be closed. None may hang, and none may lose what was written.
 * ranks: 1 2 3
 * only: h5keel */
#include "cause.h"
#include "parallel.h"

/* A new file with a dataset, in which each rank has written its own number. */
static hid_t begin(const char *name, H5F_close_degree_t degree, hid_t *dataset)
{
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD), space = CHECK(H5Screate_simple(1, DIMS(ranks), NULL));
    CHECK(H5Pset_fclose_degree(fapl, degree));
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    *dataset = CHECK(H5Dcreate2(file, "ranks", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Sselect_elements(space, H5S_SELECT_SET, 1, DIMS(rank)));
    CHECK(H5Dwrite(*dataset, H5T_NATIVE_INT, H5S_BLOCK, space, H5P_DEFAULT, &(int){rank + 1}));
    CHECK(H5Pclose(fapl));
    return file;
}

/* Reads without MPI. */
static void verify(const char *name)
{
    int found[3];
    hid_t file = CHECK(H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT));
    hid_t dataset = CHECK(H5Dopen2(file, "ranks", H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    for (int i = 0; i < ranks; i++) EXPECT(found[i] == i + 1);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
}

int main(void)
{
    start_ranks();
    int found[3];
    MPI_File *handle;
    MPI_Offset size;
    hid_t dataset, other, file = begin("leaked.h5", H5F_CLOSE_DEFAULT, &dataset);
    if (rank == ranks - 1) {
        CHECK(H5Fclose(CHECK(H5Freopen(file))));
        CHECK(H5Fclose(CHECK(H5Iget_file_id(dataset))));
        CHECK(H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&handle));
        EXPECT(MPI_File_get_size(*handle, &size) == MPI_SUCCESS && size > 0);
    } else {
        CHECK(H5Dclose(dataset));
    }
    CHECK(H5Fclose(file));
    verify("leaked.h5");
    if (rank == ranks - 1) {
        FAILS_WITH("the file is closed", H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
        CHECK(H5Dclose(dataset));
    }

    CHECK(H5Fclose(begin("strong.h5", H5F_CLOSE_STRONG, &dataset)));
    EXPECT(!H5Iis_valid(dataset));
    verify("strong.h5");

    CHECK(H5Fclose(begin("weak.h5", H5F_CLOSE_WEAK, &dataset)));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    EXPECT(found[rank] == rank + 1 && H5Idec_ref(dataset) == 0);
    verify("weak.h5");

    if (ranks > 1) {
        hid_t dxpl = check_transfer(H5FD_MPIO_COLLECTIVE);
        file = begin("torn_down.h5", H5F_CLOSE_DEFAULT, &dataset);
        FAILS_WITH("the ranks disagree",
                   rank == 0 ? H5Fclose(file) : H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, found));
        CHECK(H5Dclose(dataset));
        if (rank > 0) CHECK(H5Fclose(file));
        verify("torn_down.h5");
    }

    begin("left_at_close.h5", H5F_CLOSE_DEFAULT, &dataset);
    CHECK(H5close());
    verify("left_at_close.h5");

    file = begin("left_first.h5", H5F_CLOSE_DEFAULT, &dataset);
    begin("left_second.h5", H5F_CLOSE_DEFAULT, &other);
    MPI_Finalize();
    verify("left_first.h5");
    verify("left_second.h5");
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    return 0;
}
