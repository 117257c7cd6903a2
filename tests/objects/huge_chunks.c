/* huge_chunks make|edit|verify: datasets with chunks of 5 GiB, which only stock 2.x makes.
 * h5keel's edits of their indexes fail at once, and its other edits are kept. */
#include "../../capi-tests/check.h"

#include <sys/resource.h>

#define P H5P_DEFAULT

static const char *const names[] = {"plain", "filtered"};
static const hsize_t LENGTH = 5ull << 30;

static void make(void)
{
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS), dcpl = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    CHECK(H5Pset_chunk(dcpl, 1, &LENGTH));
    hid_t file = CHECK(H5Fcreate("huge.h5", H5F_ACC_TRUNC, P, fapl)), space = H5Screate_simple(1, &LENGTH, DIMS(H5S_UNLIMITED));
    CHECK(H5Dclose(H5Dcreate2(file, names[0], H5T_NATIVE_CHAR, space, P, dcpl, P)));
    CHECK(H5Pset_deflate(dcpl, 1));
    CHECK(H5Dclose(H5Dcreate2(file, names[1], H5T_NATIVE_CHAR, space, P, dcpl, P)));
    hid_t indexed = CHECK(H5Dcreate2(file, "indexed", H5T_NATIVE_CHAR, H5Screate_simple(1, DIMS(9), DIMS(H5S_UNLIMITED)), P, dcpl, P));
    CHECK(H5Dwrite_chunk(indexed, P, 0, DIMS(0), 1, "x"));
    CHECK(H5Dclose(indexed));
    CHECK(H5Fclose(file));
}

static void edit(void)
{
    hid_t file = CHECK(H5Fopen("huge.h5", H5F_ACC_RDWR, P));
    for (int n = 0; n < 2; n++) {
        hid_t dataset = CHECK(H5Dopen2(file, names[n], P)), space = CHECK(H5Dget_space(dataset));
        CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(7), NULL, DIMS(1), NULL));
        FAILS(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_BLOCK, space, P, "x"));
        FAILS(H5Dwrite_chunk(dataset, P, 0, DIMS(0), 1, "x"));
        for (int turn = 0; turn < 2; turn++) {
            CHECK(H5Dset_extent(dataset, DIMS(5)));
            CHECK(H5Dset_extent(dataset, DIMS(2 * LENGTH)));
        }
        CHECK(H5Dclose(dataset));
    }
    /* No room was made for a chunk that does not exist. */
    struct rusage usage;
    EXPECT(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 1 << 20);
    hid_t indexed = CHECK(H5Dopen2(file, "indexed", P));
    FAILS(H5Dset_extent(indexed, DIMS(2 * LENGTH)));
    FAILS(H5Dset_extent(indexed, DIMS(5)));
    CHECK(H5Dset_extent(indexed, DIMS(LENGTH)));
    CHECK(H5Dclose(indexed));
    CHECK(H5Gclose(H5Gcreate2(file, "later", P, P, P)));
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    /* It repeats that a write failed. */
    FAILS(H5Fclose(file));
}

static void verify(void)
{
    hid_t file = CHECK(H5Fopen("huge.h5", H5F_ACC_RDONLY, P));
    EXPECT(H5Lexists(file, "later", P) > 0);
    for (int n = 0; n < 2; n++) {
        hid_t dataset = CHECK(H5Dopen2(file, names[n], P));
        EXPECT(H5Sget_simple_extent_npoints(H5Dget_space(dataset)) == 2 * (hssize_t)LENGTH);
        EXPECT(H5Dget_storage_size(dataset) == 0);
    }
    hid_t indexed = CHECK(H5Dopen2(file, "indexed", P));
    EXPECT(H5Sget_simple_extent_npoints(H5Dget_space(indexed)) == (hssize_t)LENGTH && H5Dget_storage_size(indexed) == 1);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    (!strcmp(argv[1], "make") ? make : !strcmp(argv[1], "edit") ? edit : verify)();
    return 0;
}
