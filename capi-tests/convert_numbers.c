/* H5Tconvert between every pair of integer and floating-point layouts gives stock's bytes, at the edges of each
 * range, at ties, for subnormals, infinities and NaN. */
#include "datatypes.h"

#include <float.h>
#include <math.h>

static const long double edges[] = {
    0, 0.5, 1, 1.5, 2.5, 127, 128, 255, 256, 2049, 2051, 32767, 32768, 65504, 65519, 65520, 65535, 65536, 1e5, 2e5,
    0x1p24 + 1, 0x1p24 + 3, 0x1p31 - 1, 0x1p31, 0x1p32 - 1, 0x1p32, 0x1p53L + 1, 0x1p53L + 3, 0x1p63L - 1, 0x1p63,
    0x1p64L - 1, 0x1p64, 1e30, FLT_MAX, FLT_MAX * (1 + 0x1p-30), 1e39, DBL_MAX, 1 + 0x1p-24, 1 + 0x1p-11, 1 + 0x1p-8,
    2 - 0x1p-30, INFINITY, NAN};

static const long double tiny[] = {
    0.3, FLT_MIN, FLT_MIN * (1 - 0x1p-30), 0x1p-149, 0x1.8p-149, 0x1.cp-148, 0x1p-150, 0x1.8p-150, 0x1p-151, 0x1p-24,
    0x1.8p-24, 0x1p-25, 0x1.ffcp-15, 0x1.6p-20, 0x1p-1074, 0x1.8p-1074L};

static void convert(struct named src, struct named dst, long double value)
{
    long double element = value;
    size_t size = H5Tget_size(dst.id), used = (H5Tget_precision(dst.id) + 7) / 8;
    CHECK(H5Tconvert(H5T_NATIVE_LDOUBLE, src.id, 1, &element, NULL, H5P_DEFAULT));
    CHECK(H5Tconvert(src.id, dst.id, 1, &element, NULL, H5P_DEFAULT));
    /* Stock leaves the unused bytes of a long double unset. */
    print_bytes(&element, dst.id == H5T_NATIVE_LDOUBLE ? used : size);
}

/* Leaves most exceptions to the library, gives 42 for a low value, and stops at 13.5. */
static H5T_conv_ret_t decide(H5T_conv_except_t exception, hid_t src, hid_t dst, void *from, void *to, void *seen)
{
    *(int *)seen = exception;
    if (H5Tequal(src, H5T_NATIVE_DOUBLE) > 0 && *(double *)from == 13.5) return H5T_CONV_ABORT;
    if (exception != H5T_CONV_EXCEPT_RANGE_LOW) return H5T_CONV_UNHANDLED;
    memset(to, 42, H5Tget_size(dst));
    return H5T_CONV_HANDLED;
}

static void exceptions(void)
{
    int seen;
    hid_t transfer = CHECK(H5Pcreate(H5P_DATASET_XFER));
    hid_t pairs[][2] = {{H5T_NATIVE_INT, H5T_NATIVE_UCHAR},    {H5T_NATIVE_INT, H5T_STD_I16BE},
                        {H5T_NATIVE_LLONG, H5T_NATIVE_FLOAT},  {H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT},
                        {H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE}, {H5T_IEEE_F64BE, H5T_NATIVE_FLOAT},
                        {H5T_NATIVE_DOUBLE, H5T_NATIVE_SHORT}, {H5T_NATIVE_FLOAT, H5T_NATIVE_UINT}};
    CHECK(H5Pset_type_conv_cb(transfer, decide, &seen));
    for (size_t pair = 0; pair < COUNT(pairs); pair++) {
        for (size_t i = 0; i < 2 * COUNT(edges); i++) {
            long double element = i % 2 ? -edges[i / 2] : edges[i / 2];
            /* Stock counts the ones of a two's complement as precision, so it finds even -1 inexact. */
            if (i % 2 && pairs[pair][0] == H5T_NATIVE_LLONG) continue;
            CHECK(H5Tconvert(H5T_NATIVE_LDOUBLE, pairs[pair][0], 1, &element, NULL, H5P_DEFAULT));
            seen = -1;
            CHECK(H5Tconvert(pairs[pair][0], pairs[pair][1], 1, &element, NULL, transfer));
            printf(" %d", seen);
            print_bytes(&element, H5Tget_size(pairs[pair][1]));
        }
        putchar('\n');
    }
    FAILS(H5Tconvert(H5T_NATIVE_DOUBLE, H5T_NATIVE_INT, 1, (double[]){13.5}, NULL, transfer));
}

int main(void)
{
    hid_t three_bytes = part_of(H5T_STD_I32BE, 17, 0);
    CHECK(H5Tset_size(three_bytes, 3));
    struct named types[] = {
        NAMED(H5T_STD_I8LE), NAMED(H5T_STD_U8LE), NAMED(H5T_STD_I16LE), NAMED(H5T_STD_U16LE), NAMED(H5T_STD_I32LE),
        NAMED(H5T_STD_U32LE), NAMED(H5T_STD_I64LE), NAMED(H5T_STD_U64LE), NAMED(H5T_STD_I8BE), NAMED(H5T_STD_I16BE),
        NAMED(H5T_STD_U32BE), NAMED(H5T_STD_I64BE), NAMED(H5T_IEEE_F32LE), NAMED(H5T_IEEE_F64LE),
        NAMED(H5T_NATIVE_LDOUBLE), NAMED(H5T_IEEE_F32BE), NAMED(H5T_IEEE_F64BE),
        NAMED(small_float(H5T_IEEE_F32BE, 5, 10)), NAMED(small_float(H5T_IEEE_F32LE, 8, 7)),
        NAMED(three_bytes), NAMED(part_of(H5T_STD_U16LE, 11, 2))};

    for (size_t from = 0; from < COUNT(types); from++) {
        for (size_t to = 0; to < COUNT(types); to++) {
            struct named src = types[from], dst = types[to];
            int are_floats = H5Tget_class(src.id) == H5T_FLOAT && H5Tget_class(dst.id) == H5T_FLOAT;
            printf("%s to %s:", src.name, dst.name);
            for (size_t i = 0; i < COUNT(edges); i++) {
                convert(src, dst, edges[i]);
                /* Stock 1.10 loses high bits of a negative 16-bit float that becomes a 64-bit integer. */
                if (H5Tget_size(dst.id) < 8 || H5Tget_size(src.id) != 2 || H5Tget_class(src.id) == H5Tget_class(dst.id))
                    convert(src, dst, -edges[i]);
            }
            for (size_t i = 0; i < COUNT(tiny); i++) {
                convert(src, dst, tiny[i]);
                /* Stock 2.2.0 turns a small negative number into the least integer, where 1.10 gives zero. */
                if (are_floats) convert(src, dst, -tiny[i]);
            }
            putchar('\n');
        }
    }

    unsigned char vax[8] = {0x49, 0x41, 0xdb, 0x0f, 0x80, 0xc0, 0, 0};
    CHECK(H5Tconvert(H5T_VAX_F32, H5T_IEEE_F32BE, 2, vax, NULL, H5P_DEFAULT));
    print_bytes(vax, sizeof vax);

    hid_t bitfields[] = {H5T_STD_B8LE, H5T_STD_B16BE, H5T_STD_B64LE, part_of(H5T_STD_B32LE, 11, 6)};
    for (size_t i = 0; i < COUNT(bitfields) * COUNT(bitfields); i++) {
        unsigned char bits[8] = {0x81, 0x92, 0xa3, 0xb4, 0xc5, 0xd6, 0xe7, 0xf8};
        hid_t dst = bitfields[i % COUNT(bitfields)];
        CHECK(H5Tconvert(bitfields[i / COUNT(bitfields)], dst, 1, bits, NULL, H5P_DEFAULT));
        print_bytes(bits, H5Tget_size(dst));
    }
    putchar('\n');

    /* A long buffer grows and shrinks in place. */
    enum { MANY = 50001 };
    void *buffer = malloc(MANY * sizeof(double));
    for (int i = 0; i < MANY; i++) ((short *)buffer)[i] = (short)(i - MANY / 2);
    CHECK(H5Tconvert(H5T_NATIVE_SHORT, H5T_IEEE_F64BE, MANY, buffer, NULL, H5P_DEFAULT));
    CHECK(H5Tconvert(H5T_IEEE_F64BE, H5T_NATIVE_INT, MANY, buffer, NULL, H5P_DEFAULT));
    for (int i = 0; i < MANY; i++) EXPECT(((int *)buffer)[i] == i - MANY / 2);
    free(buffer);
    exceptions();
    return 0;
}
