/* A list of each class equals what its encoding decodes to. tests/encoded_lists.sh passes them between libraries. */
#include "encoded_lists.h"

static void round_trip(hid_t list, int is_default)
{
    size_t size;
    unsigned char *bytes = encoded(list, &size);
    hid_t copy = CHECK(H5Pdecode(bytes));
    printf("version %d, class %d, default %d: equal %d\n", bytes[0], bytes[1], is_default, H5Pequal(list, copy));
    CHECK(H5Pclose(copy)), free(bytes);
}

static hid_t decoded(hid_t list)
{
    size_t size;
    unsigned char *bytes = encoded(list, &size);
    hid_t copy = CHECK(H5Pdecode(bytes));
    free(bytes);
    return copy;
}

int main(void)
{
    size_t size = 0;
    H5D_alloc_time_t time;
    for_each_list(round_trip);

    /* A time of allocation that was not chosen still follows the layout. */
    hid_t dcpl = decoded(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(4))), CHECK(H5Pget_alloc_time(dcpl, &time)), SHOW(time);
    CHECK(H5Pset_deflate(dcpl, 3)), CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_SHORT, &(short){-7}));
    hid_t file = CHECK(H5Fcreate("made.h5", H5F_ACC_TRUNC, decoded(H5Pcreate(H5P_FILE_CREATE)), H5P_DEFAULT));
    hid_t space = H5Screate_simple(1, DIMS(6), NULL);
    hid_t first = CHECK(H5Dcreate2(file, "first", H5T_STD_I32BE, space, H5P_DEFAULT, decoded(dcpl), H5P_DEFAULT));
    dcpl = decoded(H5Dget_create_plist(first));
    CHECK(H5Dclose(CHECK(H5Dcreate2(file, "second", H5T_STD_I32BE, space, H5P_DEFAULT, dcpl, H5P_DEFAULT))));
    CHECK(H5Dclose(first)), CHECK(H5Fclose(file));

    /* The driver is left out. */
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_fapl_core(fapl, 1024, 0));
    SHOW(H5Pget_driver(decoded(fapl)) == H5FD_SEC2);

    FAILS(ENCODE(space, NULL, &size));
    FAILS(ENCODE(H5P_DEFAULT, NULL, &size));
    FAILS(ENCODE(fapl, NULL, NULL));
    FAILS(H5Pdecode(NULL));
    FAILS(H5Pdecode("\1\5"));
    FAILS(H5Pdecode("\0\100"));
    FAILS(H5Pdecode("\0\0"));
    FAILS(H5Pdecode("\0\5unknown\0\0"));
    return 0;
}
