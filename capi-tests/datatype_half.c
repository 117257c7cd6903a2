/* _Float16 is a native type, and converts as the compiler casts it. Neither stock of these tests was built with it.
 * only: h5keel */
#include "datatypes.h"
#include <hdf5_hl.h>

#if defined(__FLT16_MANT_DIG__) && (!defined(H5_HAVE__FLOAT16) || H5_SIZEOF__FLOAT16 != 2)
#error "the headers do not offer _Float16"
#endif

#ifdef H5_HAVE__FLOAT16
enum { FINITE = 0x7c00 };

static _Float16 half_of(unsigned short bits)
{
    _Float16 value;
    memcpy(&value, &bits, 2);
    return value;
}

/* Every positive half, and the ties between neighbours, which go to the even one. */
static void cast_all(void)
{
    static union {
        _Float16 halves[FINITE];
        double doubles[FINITE];
    } buffer;
    for (int n = 0; n < FINITE; n++) buffer.halves[n] = half_of(n);
    CHECK(H5Tconvert(H5T_NATIVE_FLOAT16, H5T_NATIVE_DOUBLE, FINITE, &buffer, NULL, H5P_DEFAULT));
    for (int n = 0; n < FINITE; n++) EXPECT(buffer.doubles[n] == (double)half_of(n));
    for (int n = 0; n < FINITE - 1; n++) buffer.doubles[n] = -(buffer.doubles[n] + buffer.doubles[n + 1]) / 2;
    CHECK(H5Tconvert(H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT16, FINITE - 1, &buffer, NULL, H5P_DEFAULT));
    for (int n = 0; n < FINITE - 1; n++) EXPECT(buffer.halves[n] == -half_of(n + n % 2));
}
#endif

int main(void)
{
    EXPECT(H5Tequal(H5Tget_native_type(H5T_IEEE_F16BE, H5T_DIR_ASCEND), H5T_NATIVE_FLOAT16) > 0);
    EXPECT(H5Tequal(H5LTtext_to_dtype("H5T_NATIVE_FLOAT16", H5LT_DDL), H5T_NATIVE_FLOAT16) > 0);
    hid_t record = with(with(compound(3), "flag", 0, H5T_STD_I8LE), "value", 1, H5T_IEEE_F16BE);
    EXPECT(H5Tget_size(H5Tget_native_type(record, H5T_DIR_DESCEND)) == 4);
    EXPECT(H5Tcompiler_conv(H5T_NATIVE_FLOAT16, H5T_NATIVE_INT) > 0);
    EXPECT(H5Tcompiler_conv(H5T_IEEE_F16BE, H5T_NATIVE_INT) == 0);
#ifdef H5_HAVE__FLOAT16
    cast_all();
#endif
#if H5_VERS_MAJOR >= 2
    EXPECT(H5Tequal(H5Tget_native_type(H5T_FLOAT_BFLOAT16BE, H5T_DIR_ASCEND), H5T_NATIVE_FLOAT) > 0);
    EXPECT(H5Tget_size(H5Tget_native_type(H5T_COMPLEX_IEEE_F16BE, H5T_DIR_ASCEND)) == 4);
#endif

    const int given[] = {2049, 2051, -65504, 70000};
    const unsigned short expected[] = {0x6800, 0x6802, 0xfbff, 0x7c00};
    unsigned short found[4];
    hid_t file = CHECK(H5Fcreate("half.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(4), NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, "halves", H5T_NATIVE_FLOAT16, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, given));
    CHECK(H5LTread_dataset(file, "halves", H5T_NATIVE_FLOAT16, found));
    EXPECT(memcmp(found, expected, sizeof found) == 0);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    return 0;
}
