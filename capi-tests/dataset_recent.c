/* What releases after 1.10 added: several datasets in one call, event sets, selections in a list, and chunk walks.
 * ranks: 1 2
 * stock: 2 */
#include "parallel.h"

static int show_chunk(const hsize_t *offset, unsigned mask, haddr_t addr, hsize_t size, void *left)
{
    printf("chunk at %d: mask %u, %d bytes, placed %d\n", (int)offset[0], mask, (int)size, addr != HADDR_UNDEF);
    return --*(int *)left == 0;
}

int main(void)
{
    start_ranks();
    hid_t events = CHECK(H5EScreate()), fapl = check_parallel_access(MPI_COMM_WORLD);
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t file = CHECK(H5Fcreate_async("recent.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl, events));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(4 * ranks), NULL)), dxpl = check_transfer(H5FD_MPIO_COLLECTIVE);
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(2)));
    hid_t datasets[] = {CHECK(H5Dcreate_async(file, "whole", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT,
                                              H5P_DEFAULT, events)),
                        CHECK(H5Dcreate2(file, "chunked", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT))};
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(4 * rank), NULL, DIMS(4), NULL));
    hid_t types[] = {H5T_NATIVE_INT, H5T_NATIVE_INT}, memory[] = {H5S_BLOCK, H5S_BLOCK}, spaces[] = {space, space};
    int given[2][4] = {{rank, 1, 2, 3}, {4, 5, 6, rank}}, found[2][4];
    CHECK(H5Dwrite_multi(2, datasets, types, memory, spaces, dxpl, (const void *[]){given[0], given[1]}));
    CHECK(H5Dread_multi(2, datasets, types, memory, spaces, dxpl, (void *[]){found[0], found[1]}));
    EXPECT(memcmp(given, found, sizeof given) == 0);

    H5D_mpio_actual_io_mode_t mode;
    CHECK(H5Pset_dataset_io_hyperslab_selection(dxpl, 1, H5S_SELECT_SET, DIMS(4 * rank), NULL, DIMS(1), NULL));
    CHECK(H5Pset_dataset_io_hyperslab_selection(dxpl, 1, H5S_SELECT_OR, DIMS(4 * rank + 2), NULL, DIMS(2), NULL));
    CHECK(H5Dread_async(datasets[0], H5T_NATIVE_INT, H5S_BLOCK, H5S_PLIST, dxpl, found, events));
    CHECK(H5Pget_mpio_actual_io_mode(dxpl, &mode));
    printf("%d %d %d in mode %d\n", found[0][0], found[0][1], found[0][2], mode);
    publish(file);

    uint32_t mask;
    size_t size = 1;
    CHECK(H5Dchunk_iter(datasets[1], H5P_DEFAULT, show_chunk, &(int){3}));
    FAILS(H5Dchunk_iter(datasets[0], H5P_DEFAULT, show_chunk, &(int){3}));
    CHECK(H5Dread_chunk2(datasets[1], H5P_DEFAULT, DIMS(2), &mask, NULL, &size));
    CHECK(H5Dread_chunk2(datasets[1], H5P_DEFAULT, DIMS(2), &mask, found, &size));
    printf("%zu bytes: %d %d\n", size, found[0][0], found[0][1]);

    H5F_info2_t info;
    unsigned long numbers[2];
    bool atomic;
    hid_t again = CHECK(H5Freopen_async(file, events));
    CHECK(H5Fget_fileno(file, numbers));
    CHECK(H5Fget_fileno(again, numbers + 1));
    CHECK(H5Fget_info2(datasets[0], &info));
    CHECK(H5Fset_mpi_atomicity(file, true));
    CHECK(H5Fget_mpi_atomicity(again, &atomic));
    printf("same %d, superblock %u of %d bytes, atomic %d\n", numbers[0] == numbers[1], info.super.version,
           (int)info.super.super_size, atomic);
    CHECK(H5Fclose(again));
    CHECK(H5Dclose_async(datasets[0], events));
    CHECK(H5Dclose(datasets[1]));
    CHECK(H5Fclose_async(file, events));
    CHECK(H5ESclose(events));
    MPI_Finalize();
    return 0;
}
