/* H5LD follows a dataset as it grows. */
#include "check.h"
#include <hdf5_hl.h>

typedef struct { char tag; struct { short a; double b; } inner; int odd; char *text; } record_t;

static void show_growth(hid_t dataset, const hsize_t *before, const hsize_t *now)
{
    int found[16] = {0};
    CHECK(H5LDget_dset_elmts(dataset, before, now, NULL, found));
    for (int i = 0; i < 16; i++) printf("%d%c", found[i], i < 15 ? ' ' : '\n');
}

static void watch_fields(hid_t file)
{
    record_t records[3] = {{'x', {1, 1.5}, 10, "one"}, {'y', {2, 2.5}, 20, "two"}, {'z', {3, 3.5}, 30, "three"}};
    hid_t inner = H5Tcreate(H5T_COMPOUND, sizeof records->inner), type = H5Tcreate(H5T_COMPOUND, sizeof(record_t));
    hid_t text = H5Tcopy(H5T_C_S1);
    CHECK(H5Tset_size(text, H5T_VARIABLE));
    CHECK(H5Tinsert(inner, "a", 0, H5T_NATIVE_SHORT)), CHECK(H5Tinsert(inner, "b", 8, H5T_NATIVE_DOUBLE));
    CHECK(H5Tinsert(type, "tag", HOFFSET(record_t, tag), H5T_NATIVE_CHAR));
    CHECK(H5Tinsert(type, "inner", HOFFSET(record_t, inner), inner));
    CHECK(H5Tinsert(type, "o.d,d", HOFFSET(record_t, odd), H5T_NATIVE_INT));
    CHECK(H5Tinsert(type, "text", HOFFSET(record_t, text), text));
    hid_t space = H5Screate_simple(1, DIMS(3), NULL);
    hid_t table = CHECK(H5Dcreate2(file, "table", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(table, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, records));

    const char *lists[] = {NULL, "tag", "inner", "inner.b,tag", "o\\.d\\,d", "tag,", ".tag", "inner.c", "tag.a", "tag\\"};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) H5E_BEGIN_TRY {
        SHOW(H5LDget_dset_type_size(table, lists[i]));
    } H5E_END_TRY

    struct __attribute__((packed)) { double b; char tag; int odd; char *text; } found[2];
    CHECK(H5LDget_dset_elmts(table, DIMS(1), DIMS(3), "inner.b,tag,o\\.d\\,d,text", found));
    for (int i = 0; i < 2; i++) {
        printf("%g %c %d %s\n", found[i].b, found[i].tag, found[i].odd, found[i].text);
        CHECK(H5free_memory(found[i].text));
    }
    CHECK(H5LDget_dset_elmts(table, DIMS(2), DIMS(3), "inner.b", found)), printf("%g\n", found->b);
    FAILS(H5LDget_dset_elmts(table, DIMS(1), DIMS(3), "absent", found));
    CHECK(H5Dclose(table));
}

int main(void)
{
    hsize_t dims[3] = {0, 0, 99};
    hid_t file = CHECK(H5Fcreate("watched.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = H5Screate_simple(2, DIMS(1, 3), DIMS(H5S_UNLIMITED, 3)), creation = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_chunk(creation, 2, DIMS(2, 3)));
    hid_t series = CHECK(H5Dcreate2(file, "series", H5T_STD_I32LE, space, H5P_DEFAULT, creation, H5P_DEFAULT));

    CHECK(H5Dset_extent(series, DIMS(5, 3)));
    CHECK(H5LDget_dset_dims(series, dims));
    for (int i = 0; i < 3; i++) SHOW(dims[i]);
    FAILS(H5LDget_dset_dims(series, NULL));
    FAILS(H5LDget_dset_dims(file, dims));

    int values[15];
    for (int i = 0; i < 15; i++) values[i] = i + 1;
    CHECK(H5Dwrite(series, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    SHOW(H5LDget_dset_type_size(series, NULL));
    show_growth(series, DIMS(1, 3), DIMS(5, 3));
    show_growth(series, DIMS(2, 1), DIMS(4, 3));
    show_growth(series, DIMS(2, 3), DIMS(4, 2));
    FAILS(H5LDget_dset_elmts(series, DIMS(5, 3), DIMS(5, 3), NULL, values));
    FAILS(H5LDget_dset_elmts(series, DIMS(5, 3), DIMS(6, 3), NULL, values));
    FAILS(H5LDget_dset_elmts(series, NULL, DIMS(5, 3), NULL, values));
    FAILS(H5LDget_dset_elmts(series, DIMS(1, 3), DIMS(5, 3), "member", values));
    watch_fields(file);

    CHECK(H5Dclose(series));
    return CHECK(H5Fclose(file));
}
