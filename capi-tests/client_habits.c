/* What netCDF and h5py count on, beyond what the reference manual promises. */
#include "check.h"

/* Both tell objects apart by asking about ".". */
static void identity(hid_t file)
{
    H5G_stat_t by_identifier, by_name;
    hid_t space = CHECK(H5Screate(H5S_SCALAR));
    hid_t dataset = CHECK(H5Dcreate2(file, "z", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Gget_objinfo(dataset, ".", 0, &by_identifier));
    CHECK(H5Gget_objinfo(file, "z", 1, &by_name));
    EXPECT(by_identifier.objno[0] == by_name.objno[0] && by_identifier.fileno[0] == by_name.fileno[0]);
    SHOW(by_identifier.type);
    CHECK(H5Dclose(dataset));
}

static void deleted_object(hid_t file)
{
    hobj_ref_t reference;
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, "gone", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    CHECK(H5Rcreate(&reference, file, "gone", H5R_OBJECT, -1));
    CHECK(H5Ldelete(file, "gone", H5P_DEFAULT));
    FAILS(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &reference));
}

static herr_t print_name(hid_t group, const char *name, const H5L_info_t *info, void *data)
{
    return puts(name) < 0;
}

/* h5py asks a file's creation list in which order to list the root group. */
static void root_order(void)
{
    unsigned links, attributes;
    hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_link_creation_order(fcpl, H5P_CRT_ORDER_TRACKED));
    CHECK(H5Pset_attr_creation_order(fcpl, H5P_CRT_ORDER_TRACKED));
    for (int opened = 0; opened < 2; opened++) {
        hid_t file = CHECK(opened ? H5Fopen("order.h5", H5F_ACC_RDONLY, H5P_DEFAULT)
                                  : H5Fcreate("order.h5", H5F_ACC_TRUNC, fcpl, H5P_DEFAULT));
        hid_t list = CHECK(H5Fget_create_plist(file));
        CHECK(H5Pget_link_creation_order(list, &links));
        CHECK(H5Pget_attr_creation_order(list, &attributes));
        SHOW(links);
        SHOW(attributes);
        CHECK(H5Fclose(file));
    }
}

int main(void)
{
    root_order();
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
    hid_t file = CHECK(H5Fcreate("habits.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    identity(file);
    CHECK(H5Lcreate_hard(file, "z", file, "a", H5P_DEFAULT, H5P_DEFAULT));
    deleted_object(file);

    CHECK(H5Pset_file_locking(fapl, 0, 0));
    FAILS(H5Fopen("habits.h5", H5F_ACC_RDONLY, fapl));
    CHECK(H5Fclose(file));

    /* A reader finds an object's name, and so a reference's target, in the order in which the links are stored. */
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    file = CHECK(H5Fopen("habits.h5", H5F_ACC_RDONLY, fapl));
    CHECK(H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, print_name, NULL));
    return CHECK(H5Fclose(file));
}
