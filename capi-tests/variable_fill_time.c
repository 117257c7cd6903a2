/* A dataset of variable-length data with no fill value says that its storage is cleared as it is allocated. Otherwise
 * a later writer would take whatever lay there for elements, and free what they lead to.
 */
#include "check.h"

static void show_fill_time(hid_t file, const char *name, hid_t type, const void *fill)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(4), NULL)), given = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    if (fill) CHECK(H5Pset_fill_value(given, type, fill));
    hid_t dataset = CHECK(H5Dcreate2(file, name, type, space, H5P_DEFAULT, given, H5P_DEFAULT));
    hid_t stored = CHECK(H5Dget_create_plist(dataset));
    H5D_fill_time_t time;
    CHECK(H5Pget_fill_time(stored, &time));
    printf("%s: %d\n", name, time);
    CHECK(H5Pclose(stored));
    CHECK(H5Dclose(dataset));
    CHECK(H5Pclose(given));
    CHECK(H5Sclose(space));
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("fill_time.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t string = CHECK(H5Tcopy(H5T_C_S1)), sequence = CHECK(H5Tvlen_create(H5T_NATIVE_INT));
    hid_t record = CHECK(H5Tcreate(H5T_COMPOUND, sizeof(char *)));
    const char *fill = "none";
    CHECK(H5Tset_size(string, H5T_VARIABLE));
    CHECK(H5Tinsert(record, "name", 0, string));

    show_fill_time(file, "strings", string, NULL);
    show_fill_time(file, "strings with a fill value", string, &fill);
    show_fill_time(file, "sequences", sequence, NULL);
    show_fill_time(file, "records", record, NULL);
    show_fill_time(file, "integers", H5T_NATIVE_INT, NULL);

    CHECK(H5Tclose(record));
    CHECK(H5Tclose(sequence));
    CHECK(H5Tclose(string));
    CHECK(H5Fclose(file));
    return 0;
}
