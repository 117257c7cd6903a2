/* The types that HDF5 2 added: complex numbers, narrow floats and H5R_ref_t.
 * stock: 2 */
#include "datatypes.h"

static void convert(struct named src, struct named dst)
{
    long double buffer[4];
    herr_t status;
    memcpy(buffer, (double[]){1.5, -2.25, 300, 0.125}, 4 * sizeof(double));
    if (H5Tget_class(src.id) == H5T_COMPOUND || H5Tget_class(src.id) == H5T_ARRAY)
        CHECK(H5Tconvert(H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT, 4, buffer, NULL, H5P_DEFAULT));
    else
        CHECK(H5Tconvert(H5T_NATIVE_DOUBLE_COMPLEX, src.id, 2, buffer, NULL, H5P_DEFAULT));
    H5E_BEGIN_TRY { status = H5Tconvert(src.id, dst.id, 2, buffer, NULL, H5P_DEFAULT); } H5E_END_TRY
    printf("%s to %s:", src.name, dst.name);
    if (status >= 0) print_bytes(buffer, 2 * H5Tget_size(dst.id));
    putchar('\n');
}

static hid_t pair(const char *first, const char *second)
{
    return with(with(compound(8), first, 0, H5T_NATIVE_FLOAT), second, 4, H5T_NATIVE_FLOAT);
}

int main(void)
{
    CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    struct named types[] = {
        NAMED(H5T_NATIVE_FLOAT_COMPLEX), NAMED(H5T_NATIVE_DOUBLE_COMPLEX), NAMED(H5T_COMPLEX_IEEE_F32BE),
        NAMED(H5T_COMPLEX_IEEE_F16LE), NAMED(H5T_IEEE_F16BE), NAMED(H5T_FLOAT_BFLOAT16LE), NAMED(H5T_FLOAT_F8E4M3),
        NAMED(H5T_FLOAT_F8E5M2), NAMED(H5T_FLOAT_F6E2M3), NAMED(H5T_FLOAT_F6E3M2), NAMED(H5T_FLOAT_F4E2M1),
        NAMED(H5T_NATIVE_FLOAT), NAMED(H5T_NATIVE_SCHAR), NAMED(H5T_STD_I32BE)};
    for (size_t from = 0; from < COUNT(types); from++) {
        report(types[from]);
        for (size_t to = 0; to < COUNT(types); to++) convert(types[from], types[to]);
    }

    struct named spellings[] = {NAMED(pair("r", "i")), NAMED(pair("Real", "Imag")), NAMED(pair("re", "imaginary")),
                                NAMED(pair("i", "r")), NAMED(pair("x", "y")), NAMED(array(H5T_NATIVE_FLOAT, 2))};
    for (size_t i = 0; i < 2 * COUNT(spellings); i++) {
        convert(spellings[i / 2], types[i % 2]);
        convert(types[i % 2], spellings[i / 2]);
    }

    report((struct named)NAMED(H5T_STD_REF));
    report((struct named)NAMED(H5T_NATIVE_LDOUBLE_COMPLEX));
    report((struct named)NAMED(with(with(compound(40), "c", 0, H5T_NATIVE_CHAR), "z", 1, H5T_COMPLEX_IEEE_F64BE)));
    SHOW(H5Tequal(H5Tcomplex_create(H5T_IEEE_F32BE), H5T_COMPLEX_IEEE_F32BE));
    SHOW(H5Tdetect_class(array(H5T_NATIVE_FLOAT_COMPLEX, 2), H5T_COMPLEX));
    FAILS(H5Tcomplex_create(H5T_NATIVE_INT));
    FAILS(H5Tset_size(copy(H5T_NATIVE_FLOAT_COMPLEX), 16));
    FAILS(H5Tset_size(array(H5T_NATIVE_INT, 2), 16));
    SHOW(H5Tget_precision(H5T_STD_REF_OBJ));

    /* The encoding is stock's own, and every shorter prefix of it is refused. */
    unsigned char bytes[256];
    hid_t record = with(with(compound(30), "list", 0, array(H5T_STD_I16BE, 3)), "text", 8,
                        string(H5T_VARIABLE, H5T_STR_SPACEPAD));
    size_t size = 0;
    CHECK(H5Tencode(record, NULL, &size));
    CHECK(H5Tencode(record, bytes, &size));
    for (size_t len = 0; len < size - 2; len++) FAILS(H5Tdecode2(bytes, len));
    SHOW(H5Tequal(H5Tdecode1(bytes), record));
    print_bytes(bytes, size);
    putchar('\n');
    return 0;
}
