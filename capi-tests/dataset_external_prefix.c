/* A dataset that is open cannot be opened with another prefix for its external files, so the writes of the first
 * identifier stay in their directory. */
#include "check.h"

#include <sys/stat.h>

static hid_t with_prefix(const char *prefix)
{
    hid_t dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    CHECK(H5Pset_efile_prefix(dapl, prefix));
    return dapl;
}

int main(void)
{
    CHECK(mkdir("first", 0777));
    CHECK(mkdir("second", 0777));
    /* The name hides the file from h5dump, which would look for the raw data elsewhere. */
    hid_t file = CHECK(H5Fcreate("prefix.dat", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = CHECK(H5Screate_simple(1, DIMS(3), NULL));
    CHECK(H5Pset_external(dcpl, "raw", 0, 3 * sizeof(int)));
    hid_t dataset = CHECK(H5Dcreate2(file, "data", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, with_prefix("first")));
    CHECK(H5Dclose(CHECK(H5Dopen2(file, "data", with_prefix("first")))));
    FAILS(H5Dopen2(file, "data", with_prefix("second")));
    FAILS(H5Oopen(file, "data", H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, (int[]){1, 2, 3}));
    CHECK(H5Dclose(dataset));

    struct stat facts;
    EXPECT(!stat("first/raw", &facts) && stat("second/raw", &facts) && stat("raw", &facts));
    CHECK(H5Dclose(CHECK(H5Dopen2(file, "data", with_prefix("second")))));
    CHECK(H5Fclose(file));
    return 0;
}
