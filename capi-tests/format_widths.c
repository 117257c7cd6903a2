/* Sizes that a file's narrow lengths cannot hold are refused. Stock cuts them short without a word.
 * only: h5keel */
#include "cause.h"

static hid_t narrow(const char *name, size_t length)
{
    hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_sizes(fcpl, 8, length));
    return CHECK(H5Fcreate(name, H5F_ACC_TRUNC, fcpl, H5P_DEFAULT));
}

static hid_t line(hsize_t size, hsize_t max) { return CHECK(H5Screate_simple(1, &size, &max)); }

static hid_t dataset(hid_t file, hid_t type, hid_t space, hid_t dcpl)
{
    return H5Dcreate2(file, "data", type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT);
}

int main(void)
{
    const hsize_t past = 1ull << 32;
    hid_t file = narrow("four.tmp", 4), chunked = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(chunked, 1, DIMS(4)));
    FAILS_WITH("a dimension", dataset(file, H5T_NATIVE_INT, line(past, past), chunked));
    FAILS_WITH("a dimension", dataset(file, H5T_NATIVE_INT, line(4, past), chunked));
    FAILS_WITH("contiguous dataset", dataset(file, H5T_NATIVE_INT, line(past / 4, past / 4), H5P_DEFAULT));
    hid_t external = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_external(external, "raw", past, 16));
    FAILS_WITH("an offset", dataset(file, H5T_NATIVE_INT, line(4, 4), external));
    hid_t series = CHECK(dataset(file, H5T_NATIVE_INT, line(4, H5S_UNLIMITED), chunked));
    FAILS_WITH("a dimension", H5Dset_extent(series, &past));
    CHECK(H5Dset_extent(series, DIMS(past - 2)));
    CHECK(H5Dclose(series));
    CHECK(H5Fclose(file));
    file = CHECK(H5Fopen("four.tmp", H5F_ACC_RDONLY, H5P_DEFAULT));
    EXPECT(H5Sget_simple_extent_npoints(H5Dget_space(H5Dopen2(file, "data", H5P_DEFAULT))) == (hssize_t)past - 2);

    /* These strings would fill a heap collection of exactly 65,536 bytes. */
    enum { STRINGS = 3000 };
    static char *strings[STRINGS], *found[STRINGS], long_string[70000];
    for (int n = 0; n < STRINGS; n++) strings[n] = "narrow";
    hid_t text = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(text, H5T_VARIABLE));
    file = narrow("two.h5", 2);
    series = CHECK(dataset(file, text, line(STRINGS, STRINGS), H5P_DEFAULT));
    CHECK(H5Dwrite(series, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, strings));
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    CHECK(H5Dread(series, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    for (int n = 0; n < STRINGS; n++) EXPECT(!strcmp(found[n], "narrow")), free(found[n]);
    FAILS_WITH("a dimension", H5Acreate2(file, "wide", H5T_NATIVE_CHAR, line(70000, 70000), H5P_DEFAULT, H5P_DEFAULT));
    hid_t note = CHECK(H5Acreate2(file, "note", text, line(1, 1), H5P_DEFAULT, H5P_DEFAULT));
    strings[0] = memset(long_string, 'x', sizeof long_string - 1);
    FAILS_WITH("global heap object", H5Awrite(note, text, strings));
    CHECK(H5Aclose(note));
    CHECK(H5Dclose(series));
    CHECK(H5Fclose(file));

    /* So many links and attributes are kept in heaps. */
    file = narrow("dense.h5", 2);
    for (int n = 0; n < 200; n++) {
        char name[16];
        snprintf(name, sizeof name, "name%d", n);
        CHECK(H5Lcreate_soft("/", file, name, H5P_DEFAULT, H5P_DEFAULT));
        CHECK(H5Aclose(H5Acreate2(file, name, H5T_NATIVE_INT, line(1, 1), H5P_DEFAULT, H5P_DEFAULT)));
        if (n % 50 == 0) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
    CHECK(H5Fclose(file));

    /* A header past 65,535 bytes fails its commit, and the one before stands. */
    hid_t compact = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_layout(compact, H5D_COMPACT));
    file = CHECK(H5Fopen("dense.h5", H5F_ACC_RDWR, H5P_DEFAULT));
    CHECK(H5Dclose(dataset(file, H5T_NATIVE_CHAR, line(65520, 65520), compact)));
    FAILS_WITH("the size of an object header", H5Fclose(file));
    file = CHECK(H5Fopen("dense.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    EXPECT(H5Lexists(file, "data", H5P_DEFAULT) == 0);
    EXPECT(H5Lexists(file, "name199", H5P_DEFAULT) > 0 && H5Aexists(file, "name199") > 0);
    CHECK(H5Fclose(file));
    return 0;
}
