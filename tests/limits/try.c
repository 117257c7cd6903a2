/* try NAME: uses the object "x" of a file from craft.py, and exits with 1 after the first error stack.
 * The name "calls" stands for the limits that a program meets without a file to read. */
#include <hdf5_hl.h>

#include "../../capi-tests/cause.h"

static herr_t pass(hid_t group, const char *name, const H5L_info_t *info, void *unused)
{
    return 0;
}

static void try_file(const char *name)
{
    hid_t file = CHECK(H5Fopen(name, H5F_ACC_RDWR, H5P_DEFAULT)), access = CHECK(H5Pcreate(H5P_LINK_ACCESS));
    if (strstr(name, "nlinks")) CHECK(H5Pset_nlinks(access, 1000));
    hid_t x = CHECK(H5Oopen(file, "x", access));
    if (H5Iget_type(x) == H5I_GROUP) {
        CHECK(H5Lvisit(x, H5_INDEX_NAME, H5_ITER_INC, pass, NULL));
        CHECK(H5Ocopy(file, "x", file, "copy", H5P_DEFAULT, H5P_DEFAULT));
        if (strstr(name, "groups")) CHECK(H5Ldelete(x, "g", H5P_DEFAULT));
    } else {
        char element[16];
        hid_t first = CHECK(H5Dget_space(x)), one = CHECK(H5Screate(H5S_SCALAR));
        CHECK(H5Sselect_hyperslab(first, H5S_SELECT_SET, DIMS(0), NULL, DIMS(1), NULL));
        CHECK(H5Dread(x, CHECK(H5Dget_type(x)), one, first, H5P_DEFAULT, element));
    }
    CHECK(H5Oclose(x));
    CHECK(H5Fclose(file));
}

static void try_space(const char *name)
{
    static char bytes[1 << 16];
    EXPECT(fread(bytes, 1, sizeof bytes, fopen(name, "r")) > 0);
    CHECK(H5Sdecode(bytes));
}

/* `middle` inside `count` of each of the others. It lasts until the next call. */
static const char *around(size_t count, const char *before, const char *middle, const char *after)
{
    static char text[2 << 20];
    char *end = text;
    for (size_t n = 0; n < count; n++) end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (size_t n = 0; n < count; n++) end = stpcpy(end, after);
    return text;
}

static void try_calls(void)
{
    hid_t type = H5T_NATIVE_INT, plain = H5P_DEFAULT, transfer = CHECK(H5Pcreate(H5P_DATASET_XFER));
    for (int depth = 0; depth < 128; depth++) type = CHECK(H5Tvlen_create(type));
    FAILS_WITH("past the limit of 128", H5Tvlen_create(type));
    CHECK(H5LTtext_to_dtype(around(64, "H5T_VLEN {", "H5T_STD_I8LE", "}"), H5LT_DDL));
    FAILS_WITH("more than 64 deep", H5LTtext_to_dtype(around(65, "H5T_VLEN {", "H5T_STD_I8LE", "}"), H5LT_DDL));
    CHECK(H5Pset_data_transform(transfer, around(255, "(", "x", ")")));
    FAILS(H5Pset_data_transform(transfer, around(256, "(", "x", ")")));

    hid_t file = CHECK(H5Fcreate("calls", H5F_ACC_TRUNC, plain, plain)), one = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5Lcreate_soft("/", file, around(1 << 20, "n", "", ""), plain, plain));
    FAILS_WITH("the length of a link's name", H5Gcreate2(file, around(1 << 20, "n", "n", ""), plain, plain, plain));
    CHECK(H5Lcreate_soft(around(65535, "v", "", ""), file, "most", plain, plain));
    FAILS_WITH("the size of a link's value", H5Lcreate_soft(around(65536, "v", "", ""), file, "more", plain, plain));
    CHECK(H5Aclose(CHECK(H5Acreate2(file, around(65534, "n", "", ""), H5T_NATIVE_INT, one, plain, plain))));
    FAILS_WITH("an attribute's name", H5Acreate2(file, around(65535, "n", "", ""), H5T_NATIVE_INT, one, plain, plain));
    CHECK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "calls"))
        try_calls();
    else if (strstr(argv[1], "space"))
        try_space(argv[1]);
    else
        try_file(argv[1]);
    return 0;
}
