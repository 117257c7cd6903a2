/* Writes parts of filtered chunks, closes the dataset, unregisters the filter, and only then closes the file. */
#include "check.h"

enum { INVERT = 300, EACH = 10, MOST_RANKS = 4 };

static size_t invert(unsigned flags, size_t count, const unsigned *values, size_t len, size_t *room, void **bytes)
{
    for (size_t i = 0; i < len; i++) ((unsigned char *)*bytes)[i] ^= 0xff;
    return len;
}

static const H5Z_class2_t inverter = {H5Z_CLASS_T_VERS, INVERT, 1, 1, "invert", NULL, NULL, invert};

static void write_and_unregister(hid_t fapl, unsigned flags, int me, int ranks)
{
    /* The name hides the file from h5dump, which lacks the filter. */
    const char *name = "inverted.dat";
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, fapl)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(EACH * ranks), NULL));
    CHECK(H5Zregister(&inverter));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(EACH * ranks)));
    CHECK(H5Pset_filter(dcpl, INVERT, flags, 0, NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, "data", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    int values[EACH * MOST_RANKS];
    for (int i = 0; i < EACH * ranks; i++) values[i] = i + 1;
    for (int half = 0; half < 2; half++) {
        if (half) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(EACH * me + half), DIMS(2), DIMS(EACH / 2), NULL));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, values));
    }
    CHECK(H5Dclose(dataset));
    CHECK(H5Zunregister(INVERT));
    CHECK(H5Fclose(file));

    CHECK(H5Zregister(&inverter));
    file = CHECK(H5Fopen(name, H5F_ACC_RDONLY, fapl));
    dataset = CHECK(H5Dopen2(file, "data", H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, memset(values, 0, sizeof values)));
    for (int i = 0; i < EACH * ranks; i++) EXPECT(values[i] == i + 1);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
}
