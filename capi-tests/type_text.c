/* Datatypes to and from the text that h5dump prints. */
#include "check.h"
#include <hdf5_hl.h>

static const char *const good[] = {
    "H5T_STD_I16BE",
    "H5T_NATIVE_ULLONG",
    " H5T_NATIVE_CHAR\n",
    "H5T_IEEE_F64BE",
    "H5T_STRING { STRSIZE H5T_VARIABLE; STRPAD H5T_STR_NULLPAD; CSET H5T_CSET_ASCII; CTYPE H5T_C_S1; }",
    "H5T_STRING { STRSIZE 13; STRPAD H5T_STR_NULLTERM; CSET H5T_CSET_ASCII; CTYPE H5T_C_S1; }",
    "H5T_STRING { STRSIZE 4; STRPAD H5T_STR_SPACEPAD; CSET H5T_CSET_ASCII; CTYPE H5T_FORTRAN_S1; }",
    "H5T_OPAQUE { OPQ_SIZE 19; OPQ_TAG \"a tag\"; }",
    "H5T_ENUM { H5T_STD_I32BE; \"RED\" 5; \"a much longer name\" 6; \"BLUE\" 1; }",
    "H5T_VLEN { H5T_VLEN { H5T_STD_I32BE } }",
    "H5T_ARRAY { [5][7] H5T_ARRAY { [2] H5T_COMPOUND { H5T_STD_I8BE \"a\"; H5T_STD_I32BE \"b\"; } } }",
    "H5T_COMPOUND { H5T_STD_I16BE \"one\" : 2; H5T_COMPOUND { H5T_STD_U8LE \"in\" : 3; } \"two\" : 8; H5T_IEEE_F32LE \"three\"; }",
};

static void show(hid_t type)
{
    size_t length = 0;
    CHECK(H5LTdtype_to_text(type, NULL, H5LT_DDL, &length));
    char *text = calloc(length, 1);
    CHECK(H5LTdtype_to_text(type, text, H5LT_DDL, &length));
    printf("%zu bytes, in %zu characters: %s\n", H5Tget_size(type), length, text);
    free(text);
}

int main(void)
{
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        hid_t type = CHECK(H5LTtext_to_dtype(good[i], H5LT_DDL));
        show(type);
        CHECK(H5Tclose(type));
    }
    show(H5T_STD_B16BE);
    show(H5T_STD_REF_OBJ);
    show(H5T_STD_REF_DSETREG);
    hid_t odd = CHECK(H5Tcopy(H5T_STD_I32LE));
    CHECK(H5Tset_precision(odd, 17));
    show(odd);

    char cut[8];
    CHECK(H5LTdtype_to_text(H5T_STD_I16BE, cut, H5LT_DDL, &(size_t){sizeof cut}));
    puts(cut);
#ifdef H5_HAVE_H5KEEL
    /* Stock HDF5 prints a message and returns the last type that it made. */
    FAILS(H5LTtext_to_dtype("H5T_STD_I17BE", H5LT_DDL));
    FAILS(H5LTtext_to_dtype("H5T_ARRAY { [2] }", H5LT_DDL));
    FAILS(H5LTtext_to_dtype("H5T_COMPOUND { H5T_STD_I8BE \"a\";", H5LT_DDL));
#endif
    return 0;
}
