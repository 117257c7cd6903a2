/* Types that a program can build, but that the datatype message has no bits for, are not stored as other types.
 * Stock refuses the same ones, but only when it flushes the file.
 * only: h5keel */
#include "cause.h"

#define PLAIN H5P_DEFAULT, H5P_DEFAULT

static void refused(hid_t file, hid_t type)
{
    hid_t space = CHECK(H5Screate(H5S_SCALAR)), array = CHECK(H5Tarray_create2(type, 1, DIMS(2)));
    for (hid_t each = type, turn = 0; turn < 2; turn++, each = array) {
        FAILS_WITH("storing", H5Dcreate2(file, "data", each, space, H5P_DEFAULT, PLAIN));
        FAILS_WITH("storing", H5Acreate2(file, "note", each, space, PLAIN));
        FAILS_WITH("storing", H5Tencode(each, NULL, &(size_t){0}));
        FAILS_WITH("storing", H5Tcommit2(file, "type", each, H5P_DEFAULT, PLAIN));
    }
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("types.h5", H5F_ACC_TRUNC, PLAIN)), type;
    const hid_t bases[] = {H5T_STD_I32LE, H5T_STD_B32LE, H5T_UNIX_D32LE, H5T_IEEE_F32LE};
    for (int n = 0; n < 4; n++) {
        CHECK(H5Tset_order(type = H5Tcopy(bases[n]), H5T_ORDER_VAX));
        if (H5Tget_class(type) != H5T_FLOAT) refused(file, type);
    }
    /* Padding changes no value. */
    hid_t padded = H5Tcopy(H5T_STD_I32LE);
    H5T_pad_t low, high;
    CHECK(H5Tset_pad(padded, H5T_PAD_BACKGROUND, H5T_PAD_ONE));
    CHECK(H5Aclose(H5Acreate2(file, "note", padded, H5Screate(H5S_SCALAR), PLAIN)));
    hid_t note = CHECK(H5Aopen(file, "note", H5P_DEFAULT));
    CHECK(H5Tget_pad(H5Aget_type(note), &low, &high));
    EXPECT(low == H5T_PAD_ZERO && high == H5T_PAD_ONE);
    CHECK(H5Aclose(note));
    CHECK(H5Tcommit2(file, "type", type = H5Tcopy(H5T_VAX_F32), H5P_DEFAULT, PLAIN));
    CHECK(H5Tclose(type));
    CHECK(H5Fclose(file));
    return 0;
}
