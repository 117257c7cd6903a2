/* A packet table moves the bytes of its own type, whether it was created or opened: any byte order, and any padding.
 * stock: 2
 */
#include "check.h"
#include <hdf5_hl.h>

static void log_packets(hid_t file, const char *name, hid_t type)
{
    unsigned char sent[96], got[96];
    size_t size = H5Tget_size(type);
    for (size_t i = 0; i < sizeof sent; i++) sent[i] = (unsigned char)(i + 1);
    hid_t table = CHECK(H5PTcreate(file, name, type, 4, H5P_DEFAULT));
    CHECK(H5PTappend(table, 2, sent));
    CHECK(H5PTclose(table));

    table = CHECK(H5PTopen(file, name));
    EXPECT(CHECK(H5Tequal(H5PTget_type(table), type)));
    CHECK(H5PTappend(table, 1, sent + 2 * size));
    memset(got, 0, sizeof got);
    CHECK(H5PTread_packets(table, 0, 2, got));
    CHECK(H5PTset_index(table, 2));
    CHECK(H5PTget_next(table, 1, got + 2 * size));
    EXPECT(!memcmp(got, sent, 3 * size) && got[3 * size] == 0);
    CHECK(H5PTclose(table));
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("packets.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t packed = CHECK(H5Tcreate(H5T_COMPOUND, 11));
    CHECK(H5Tinsert(packed, "flag", 0, H5T_STD_U8LE));
    CHECK(H5Tinsert(packed, "time", 1, H5T_IEEE_F64LE));
    CHECK(H5Tinsert(packed, "level", 9, H5T_STD_I16BE));
    log_packets(file, "integers", H5T_STD_I32BE);
    log_packets(file, "reals", H5T_IEEE_F64BE);
    log_packets(file, "arrays", CHECK(H5Tarray_create2(H5T_STD_U16BE, 1, DIMS(3))));
    log_packets(file, "packed", packed);
    CHECK(H5Tcommit2(file, "record", packed, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    log_packets(file, "named", packed);
    CHECK(H5Tclose(packed)), CHECK(H5Fclose(file));
    return 0;
}
