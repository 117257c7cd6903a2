/* Types that few programs make, and conversions without the built-in casts. */
#include "datatypes.h"

static void created(void)
{
    for (H5T_class_t class = H5T_INTEGER; class <= H5T_TIME; class++) {
        hid_t type = CHECK(H5Tcreate(class, 24));
        SHOW(H5Tget_size(type));
        /* Earlier releases make a string. */
        EXPECT(H5Tget_class(type) == class || !H5_VERSION_GE(1, 14, 4));
    }
}

static void encoded(void)
{
    unsigned char bytes[64];
    size_t size = sizeof bytes;
    hid_t text = string(H5T_VARIABLE, H5T_STR_NULLTERM);
    CHECK(H5Tset_order(text, H5T_ORDER_BE));
    SHOW(H5Tget_order(text));
    CHECK(H5Tencode(text, bytes, &size));
#if H5_VERS_MAJOR >= 2
#define decode(bytes) H5Tdecode2(bytes, sizeof bytes)
#else
#define decode H5Tdecode
#endif
    SHOW(H5Tget_order(decode(bytes)));
    CHECK(H5Tencode(compound(4), bytes, &size));
    FAILS(decode(bytes));
}

/* Integers of 20 bytes, of which all but two are padding. */
static void wide(H5T_order_t order)
{
    short values[20] = {-300, 7};
    hid_t type = copy(H5T_NATIVE_SHORT);
    CHECK(H5Tset_size(type, 20));
    type = part_of(type, 12, 3);
    CHECK(H5Tset_order(type, order));
    CHECK(H5Tconvert(H5T_NATIVE_SHORT, type, 2, values, NULL, H5P_DEFAULT));
    print_bytes(values, sizeof values);
    CHECK(H5Tconvert(type, H5T_NATIVE_SHORT, 2, values, NULL, H5P_DEFAULT));
    printf(" %d %d\n", values[0], values[1]);
}

/* A cast rounds a tie to the even neighbour, and the general conversion away from zero. */
static void narrow_tie(void)
{
    union {
        double wide;
        float narrow;
    } value = {1 + 0x1p-24};
    CHECK(H5Tconvert(H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT, 1, &value, NULL, H5P_DEFAULT));
    printf("%a, casts %d and %d\n", value.narrow, H5Tcompiler_conv(H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT),
           H5Tcompiler_conv(H5T_NATIVE_INT, H5T_NATIVE_FLOAT));
}

int main(void)
{
    created();
    encoded();
    wide(H5T_ORDER_LE);
    wide(H5T_ORDER_BE);

    narrow_tie();
    CHECK(H5Tunregister(H5T_PERS_HARD, NULL, H5T_NATIVE_DOUBLE, -1, NULL));
    narrow_tie();
    CHECK(H5Tunregister(H5T_PERS_HARD, NULL, -1, -1, NULL));
    narrow_tie();
    CHECK(H5close());
    narrow_tie();
    return 0;
}
