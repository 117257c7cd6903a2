/* Raw data in external files: stretches that split elements, a prefix, growth, and what is refused.
 * ranks: 1 2 3 */
#include "parallel.h"
#include <sys/stat.h>

static hid_t create(hid_t file, const char *name, hsize_t size, hsize_t most, hid_t dcpl, hid_t dapl)
{
    return H5Dcreate2(file, name, H5T_NATIVE_INT, CHECK(H5Screate_simple(1, &size, &most)), H5P_DEFAULT, dcpl, dapl);
}

static void verify(hid_t dataset, int count)
{
    int found[12];
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    for (int i = 0; i < count; i++) EXPECT(found[i] == 0x01020304 * i);
}

static void write_interleaved(hid_t dataset, int count, H5FD_mpio_xfer_t mode)
{
    int values[12];
    for (int i = 0; i < 12; i++) values[i] = 0x01020304 * i;
    hid_t space = CHECK(H5Dget_space(dataset));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(rank), DIMS(ranks), DIMS(count / ranks), NULL));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, check_transfer(mode), values));
    publish(dataset);
}

int main(void)
{
    char name[16];
    off_t offset;
    hsize_t size;
    start_ranks();
    hid_t file = open_together("external.h5", H5F_ACC_TRUNC), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_external(dcpl, "first", 3, 10));
    CHECK(H5Pset_external(dcpl, "second", 0, 9));
    FAILS(create(file, "too large", 6, 6, dcpl, H5P_DEFAULT));
    FAILS(create(file, "endless", 2, H5S_UNLIMITED, dcpl, H5P_DEFAULT));
    CHECK(H5Pset_external(dcpl, "first", 40, H5F_UNLIMITED));
    hid_t dataset = CHECK(create(file, "data", 6, H5S_UNLIMITED, dcpl, H5P_DEFAULT));
    FAILS(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, (int[6]){0}));
    MPI_Barrier(MPI_COMM_WORLD);
    write_interleaved(dataset, 6, H5FD_MPIO_INDEPENDENT);
    verify(dataset, 6);
    CHECK(H5Dset_extent(dataset, DIMS(12)));
    write_interleaved(dataset, 12, H5FD_MPIO_INDEPENDENT);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));

    file = open_together("external.h5", H5F_ACC_RDONLY), dataset = CHECK(H5Dopen2(file, "data", H5P_DEFAULT));
    verify(dataset, 12);
    hid_t copy = CHECK(H5Dget_create_plist(dataset));
    for (int n = 0; n < H5Pget_external_count(copy); n++) {
        CHECK(H5Pget_external(copy, n, sizeof name, name, &offset, &size));
        printf("%s from %d for %lld\n", name, (int)offset, (long long)size);
    }
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));

    struct stat facts;
    hid_t dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    if (rank == 0) EXPECT(mkdir("below", 0777) == 0 && mkdir("below/raw", 0777) == 0);
    CHECK(H5Pset_efile_prefix(dapl, "${ORIGIN}/raw"));
    MPI_Barrier(MPI_COMM_WORLD);
    file = open_together("below/prefixed", H5F_ACC_TRUNC), dataset = CHECK(create(file, "data", 6, 6, dcpl, dapl));
    write_interleaved(dataset, 6, H5FD_MPIO_COLLECTIVE);
    verify(dataset, 6);
    EXPECT(stat("below/raw/second", &facts) == 0 && facts.st_size == 9);
    char prefix[4096];
    CHECK(H5Pget_efile_prefix(CHECK(H5Dget_access_plist(dataset)), prefix, sizeof prefix));
    EXPECT(prefix[0] == '/' && stat(prefix, &facts) == 0);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    MPI_Finalize();
    return 0;
}
