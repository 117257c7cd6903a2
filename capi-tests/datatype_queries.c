/* Datatypes of every class answer each query, accept or refuse each change, and encode as stock's do. */
#include "datatypes.h"

#define CHANGE(call) \
    do { \
        hid_t t = copy(type.id); \
        int accepted = (call) >= 0; \
        printf("  %s %s: ", type.name, #call); \
        if (accepted) describe(t); \
        putchar('\n'); \
        CHECK(H5Tclose(t)); \
    } while (0)

static void change(struct named type)
{
    H5T_class_t class = H5Tget_class(type.id);
    int is_variable = H5Tis_variable_str(type.id);
    CHANGE(H5Tset_size(t, 0));
    CHANGE(H5Tset_cset(t, H5T_CSET_UTF8));
    CHANGE(H5Tset_strpad(t, H5T_STR_SPACEPAD));
    CHANGE(H5Tset_tag(t, "other"));
    CHANGE(H5Tset_fields(t, 15, 10, 5, 0, 10));
    CHANGE(H5Tset_fields(t, 12, 10, 5, 0, 10));
    CHANGE(H5Tset_fields(t, 200, 10, 5, 0, 10));
    CHANGE(H5Tset_ebias(t, 7));
    CHANGE(H5Tset_norm(t, H5T_NORM_MSBSET));
    CHANGE(H5Tset_inpad(t, H5T_PAD_ONE));
    CHANGE(H5Tpack(t));
    CHANGE(H5Tset_precision(t, 0));
    CHANGE(H5Tset_order(t, H5T_ORDER_MIXED));
    /* Stock applies the rest to the characters of a variable-length string, and to the bits of a reference. */
    if (is_variable || class == H5T_REFERENCE) return;
    /* Releases differ on resizing an array or a sequence. */
    if (class != H5T_ARRAY && class != H5T_VLEN) {
        CHANGE(H5Tset_size(t, 1));
        CHANGE(H5Tset_size(t, 100));
    }
    CHANGE(H5Tset_size(t, H5T_VARIABLE));
    CHANGE(H5Tset_order(t, H5T_ORDER_NONE));
    CHANGE(H5Tset_precision(t, 7));
    CHANGE(H5Tset_precision(t, 130));
    /* Stock writes an offset over the members of a compound, and over an opaque type's tag. */
    if (class != H5T_OPAQUE && !H5Tdetect_class(type.id, H5T_COMPOUND)) CHANGE(H5Tset_offset(t, 3));
    CHANGE(H5Tset_sign(t, H5T_SGN_NONE));
    if (class == H5T_STRING) return;
    CHANGE(H5Tset_order(t, H5T_ORDER_BE));
    CHANGE(H5Tset_pad(t, H5T_PAD_ONE, H5T_PAD_BACKGROUND));
}

static void bad_arguments(hid_t record, hid_t colours)
{
    char name[8] = "";
    short value = 0;
    hid_t locked = copy(H5T_NATIVE_INT), closed = copy(H5T_NATIVE_INT), pair = with(compound(8), "a", 2, locked);
    CHECK(H5Tlock(locked));
    CHECK(H5Tclose(closed));
    FAILS(H5Tclose(locked));
    FAILS(H5Tclose(closed));
    FAILS(H5Tclose(H5T_NATIVE_INT));
    FAILS(H5Tset_size(locked, 8));
    FAILS(H5Tset_sign(H5T_NATIVE_INT, H5T_SGN_NONE));
    FAILS(H5Tcopy(closed));
    FAILS(H5Tequal(record, H5P_DEFAULT));
    FAILS(H5Tcreate(H5T_ARRAY, 4));
    FAILS(H5Tcreate(H5T_COMPOUND, 0));
    FAILS(H5Tcreate(H5T_ENUM, 3));
    FAILS(H5Tinsert(pair, "a", 0, H5T_NATIVE_CHAR));
    FAILS(H5Tinsert(pair, "b", 1, H5T_NATIVE_SHORT));
    FAILS(H5Tinsert(pair, "b", 7, H5T_NATIVE_SHORT));
    FAILS(H5Tinsert(pair, "", 0, H5T_NATIVE_CHAR));
    FAILS(H5Tinsert(pair, NULL, 0, H5T_NATIVE_CHAR));
    FAILS(H5Tinsert(pair, "b", 0, pair));
    FAILS(H5Tinsert(colours, "b", 0, H5T_NATIVE_CHAR));
    FAILS(H5Tget_member_type(pair, 1));
    FAILS(H5Tget_member_index(pair, "b"));
    FAILS(H5Tget_member_value(pair, 0, &value));
    FAILS(H5Tarray_create2(pair, 0, DIMS(1)));
    FAILS(H5Tarray_create2(pair, H5S_MAX_RANK + 1, DIMS(1)));
    FAILS(H5Tarray_create2(pair, 2, DIMS(1, 0)));
    FAILS(H5Tarray_create2(pair, 1, NULL));
    FAILS(H5Tenum_create(H5T_NATIVE_FLOAT));
    FAILS(H5Tenum_insert(colours, "r", &value));
    FAILS(H5Tenum_valueof(colours, "x", &value));
    FAILS(H5Tenum_nameof(colours, &value, name, sizeof name));
    CHECK(H5Tenum_valueof(colours, "g", &value));
    FAILS(H5Tenum_insert(colours, "x", &value));
    FAILS(H5Tenum_nameof(colours, &value, name, 1));
    CHECK(H5Tenum_nameof(colours, &value, name, 2));
    EXPECT(!strcmp(name, "g"));
    FAILS(H5Tdetect_class(pair, H5T_NO_CLASS));
    FAILS(H5Tget_native_type(pair, 9));
    FAILS(H5Tencode(pair, name, NULL));
    SHOW(H5Tget_nmembers(pair));
    SHOW(H5Tcommitted(pair));
}

int main(void)
{
    CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    hid_t tagged = CHECK(H5Tcreate(H5T_OPAQUE, 5)), text = string(H5T_VARIABLE, H5T_STR_NULLTERM);
    CHECK(H5Tset_tag(tagged, "8 letter"));
    hid_t colours = enumeration(H5T_STD_I16BE, "bgr", (long long[]){-1, 7, 300});
    hid_t record = with(with(with(compound(40), "z", 21, H5T_IEEE_F64BE), "c", 1, H5T_STD_U8LE), "e", 4, colours);
    hid_t nested = with(with(with(compound(120), "s", 0, string(3, H5T_STR_NULLPAD)), "r", 5, array(record, 2)), "t",
                        90, text);
    hid_t sequence = CHECK(H5Tvlen_create(record));

    struct named predefined[] = {
        NAMED(H5T_STD_I8BE), NAMED(H5T_STD_U16LE), NAMED(H5T_STD_U64BE), NAMED(H5T_STD_B32BE), NAMED(H5T_IEEE_F32BE),
        NAMED(H5T_IEEE_F64LE), NAMED(H5T_VAX_F32), NAMED(H5T_VAX_F64), NAMED(H5T_UNIX_D32BE), NAMED(H5T_C_S1),
        NAMED(H5T_FORTRAN_S1), NAMED(H5T_STD_REF_OBJ), NAMED(H5T_STD_REF_DSETREG), NAMED(H5T_NATIVE_CHAR),
        NAMED(H5T_NATIVE_USHORT), NAMED(H5T_NATIVE_LONG), NAMED(H5T_NATIVE_LDOUBLE), NAMED(H5T_NATIVE_OPAQUE),
        NAMED(H5T_NATIVE_HBOOL), NAMED(H5T_NATIVE_HERR), NAMED(H5T_NATIVE_HADDR), NAMED(H5T_NATIVE_HSSIZE),
        NAMED(H5T_NATIVE_INT_FAST8), NAMED(H5T_NATIVE_UINT_FAST16), NAMED(H5T_NATIVE_INT_LEAST32),
        NAMED(H5T_NATIVE_B16)};
    for (size_t i = 0; i < COUNT(predefined); i++) report(predefined[i]);

    struct named types[] = {
        NAMED(H5T_STD_I32LE), NAMED(H5T_IEEE_F32LE), NAMED(H5T_STD_B16LE), NAMED(H5T_STD_REF_OBJ), NAMED(tagged),
        NAMED(text), NAMED(colours), NAMED(record), NAMED(sequence), NAMED(part_of(H5T_STD_I64BE, 17, 30)),
        NAMED(small_float(H5T_IEEE_F32LE, 5, 10)), NAMED(string(9, H5T_STR_NULLPAD)), NAMED(array(H5T_STD_I16BE, 3)),
        NAMED(H5Tarray_create2(record, 2, DIMS(2, 3))), NAMED(H5Tvlen_create(H5T_IEEE_F32BE))};
    for (size_t i = 0; i < COUNT(types); i++) {
        report(types[i]);
        change(types[i]);
    }
    report((struct named)NAMED(nested));
    report((struct named)NAMED(array(text, 2)));
    CHECK(H5Tpack(nested));
    report((struct named)NAMED(nested));

    hid_t reordered = with(with(with(compound(40), "e", 4, colours), "c", 1, H5T_STD_U8LE), "z", 21, H5T_IEEE_F64BE);
    SHOW(H5Tequal(record, reordered));
    SHOW(H5Tequal(colours, enumeration(H5T_STD_I16BE, "rbg", (long long[]){300, -1, 7})));
    SHOW(H5Tequal(colours, enumeration(H5T_STD_I16BE, "rbg", (long long[]){300, 7, -1})));
    SHOW(H5Tequal(text, string(H5T_VARIABLE, H5T_STR_SPACEPAD)));
    SHOW(H5Tequal(text, H5Tcreate(H5T_STRING, H5T_VARIABLE)));
    SHOW(H5Tequal(H5T_NATIVE_LONG, H5T_NATIVE_LLONG));
    SHOW(H5Tequal(H5T_STD_I8LE, H5T_STD_I8BE));
    bad_arguments(record, colours);
    return 0;
}
