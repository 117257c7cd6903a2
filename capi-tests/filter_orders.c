/* Every order of two built-in filters gives back what was written, for integers, floats and a narrow precision. Where
 * a filter would garble what an earlier one made, the chunk skips it. Stock applies it, and loses the values.
 * only: h5keel
 */
#include "check.h"

enum { DEFLATE, SHUFFLE, FLETCHER, SZIP, NBIT, SCALE_OFFSET, FILTERS, COUNT = 2010 };

static void add(hid_t dcpl, int filter, hid_t type)
{
    int is_float = H5Tget_class(type) == H5T_FLOAT;
    if (filter == DEFLATE) CHECK(H5Pset_deflate(dcpl, 1));
    if (filter == SHUFFLE) CHECK(H5Pset_shuffle(dcpl));
    if (filter == FLETCHER) CHECK(H5Pset_fletcher32(dcpl));
    if (filter == SZIP) CHECK(H5Pset_szip(dcpl, H5_SZIP_NN_OPTION_MASK, 8));
    if (filter == NBIT) CHECK(H5Pset_nbit(dcpl));
    if (filter == SCALE_OFFSET) CHECK(H5Pset_scaleoffset(dcpl, is_float ? H5Z_SO_FLOAT_DSCALE : H5Z_SO_INT, 0));
}

int main(void)
{
    int values[COUNT], back[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = 1 + i / 9 % 101;
    hid_t narrow = CHECK(H5Tcopy(H5T_STD_I16LE)), space = CHECK(H5Screate_simple(1, DIMS(COUNT), NULL));
    CHECK(H5Tset_precision(narrow, 12));
    hid_t types[] = {H5T_STD_I16LE, H5T_STD_I64BE, H5T_IEEE_F32LE, narrow};
    hid_t file = CHECK(H5Fcreate("orders.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    for (int n = 0; n < FILTERS * FILTERS * 4; n++) {
        int first = n / 4 / FILTERS, second = n / 4 % FILTERS;
        if (first == second) continue;
        hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), type = types[n % 4];
        CHECK(H5Pset_chunk(dcpl, 1, DIMS(COUNT / 2)));
        add(dcpl, first, type);
        add(dcpl, second, type);
        char name[32];
        snprintf(name, sizeof name, "%d then %d, type %d", first, second, n % 4);
        hid_t dataset = CHECK(H5Dcreate2(file, name, type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
        CHECK(H5Dflush(dataset));
        CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, memset(back, 0, sizeof back)));
        puts(name);
        EXPECT(!memcmp(values, back, sizeof back));
        CHECK(H5Dclose(dataset));
    }
    CHECK(H5Fclose(file));
    return 0;
}
