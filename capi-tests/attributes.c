/* Attributes: values of several types, each order, renaming, and identifiers that see each other's writes. */
#include "walk.h"

#define P H5P_DEFAULT

static herr_t print_info(hid_t object, const char *name, const H5A_info_t *info, void *left)
{
    printf(" %s:%d:%u:%d", name, info->corder_valid, info->corder, (int)info->data_size);
    return --*(int *)left == 0;
}

static herr_t print_name(hid_t object, const char *name, void *unused) { return printf(" %s", name) < 0; }

static void put(hid_t object, const char *name, hid_t type, hid_t space, hid_t given, const void *values)
{
    hid_t attribute = CHECK(H5Acreate2(object, name, type, space, P, P));
    if (values) CHECK(H5Awrite(attribute, given, values));
    CHECK(H5Aclose(attribute)), CHECK(H5Sclose(space));
}

static void list(hid_t group)
{
    char name[16];
    H5A_info_t info;
    for (H5_index_t index = H5_INDEX_NAME; index <= H5_INDEX_CRT_ORDER; index++)
        for (H5_iter_order_t order = H5_ITER_INC; order <= H5_ITER_DEC; order++) {
            hsize_t next = 0;
            SHOW(H5Aiterate2(group, index, order, &next, print_info, &(int){2}));
            SHOW(H5Aiterate_by_name(group, ".", index, order, &next, print_info, &(int){0}, P));
            SHOW(next);
            SHOW(H5Aget_name_by_idx(group, ".", index, order, 2, name, sizeof name, P));
            CHECK(H5Aget_info_by_idx(group, ".", index, order, 2, &info, P));
            print_info(group, name, &info, &(int){0});
        }
}

static void orders(hid_t file, const char *path, int count)
{
    char name[16];
    hid_t gcpl = H5Pcreate(H5P_GROUP_CREATE);
    CHECK(H5Pset_attr_creation_order(gcpl, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    hid_t group = CHECK(H5Gcreate2(file, path, P, gcpl, P));
    for (int i = 0; i < count; i++) {
        sprintf(name, "n%d", i * 37 % 101);
        put(group, name, H5T_STD_I16BE, H5Screate(H5S_SCALAR), H5T_NATIVE_INT, &i);
        if (i == count / 2) list(group), CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
    CHECK(H5Adelete_by_idx(group, ".", H5_INDEX_CRT_ORDER, H5_ITER_INC, 2, P));
    CHECK(H5Adelete_by_name(file, path, "n0", P));
    if (count < 8) CHECK(H5Arename_by_name(file, path, "n37", "z37", P));
    list(group);
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    list(group);
    SHOW(H5Aiterate1(group, &(unsigned){1}, print_name, NULL));
    H5Gclose(group), H5Pclose(gcpl);
}

static void values(hid_t file)
{
    static double large[20000];
    struct pair { int number; const char *text; } pairs[] = {{1, "one"}, {2, NULL}};
    hid_t text = H5Tcopy(H5T_C_S1), pair = H5Tcreate(H5T_COMPOUND, sizeof *pairs), part = H5Tcreate(H5T_COMPOUND, 4);
    H5Tset_size(text, H5T_VARIABLE);
    H5Tinsert(pair, "number", 0, H5T_NATIVE_INT), H5Tinsert(pair, "text", offsetof(struct pair, text), text);
    H5Tinsert(part, "number", 0, H5T_NATIVE_INT);
    large[19999] = 7;
    put(file, "null", H5T_STD_I8LE, H5Screate(H5S_NULL), H5T_NATIVE_INT, large);
    put(file, "empty", H5T_STD_I8LE, H5Screate_simple(2, DIMS(3, 0), NULL), H5T_NATIVE_INT, large);
    put(file, "unwritten", text, H5Screate(H5S_SCALAR), text, NULL);
    put(file, "large", H5T_IEEE_F32BE, H5Screate_simple(1, DIMS(20000), NULL), H5T_NATIVE_DOUBLE, large);
    put(file, "pairs", pair, H5Screate_simple(1, DIMS(2), NULL), pair, pairs);

    char name[8];
    int numbers[2];
    hid_t first = CHECK(H5Aopen_name(file, "pairs")), second = CHECK(H5Aopen_by_name(file, "/", "pairs", P, P));
    CHECK(H5Awrite(first, pair, (struct pair[]){{8, NULL}, {9, "nine"}}));
    CHECK(H5Aread(second, part, numbers));
    SHOW(numbers[1]);
    SHOW(H5Aget_name(second, 5, name)), puts(name);
    SHOW(H5Iget_name(second, name, sizeof name)), puts(name);
    SHOW(H5Aget_storage_size(second));
    H5Aclose(first), H5Aclose(second), H5Tclose(text), H5Tclose(pair), H5Tclose(part);
    CHECK(H5Arename(file, "pairs", "records"));
    SHOW(H5Aexists(file, "pairs")), SHOW(H5Aexists_by_name(file, ".", "records", P));

    H5T_cset_t charset;
    hid_t acpl = H5Pcreate(H5P_ATTRIBUTE_CREATE), space = H5Screate(H5S_SCALAR);
    CHECK(H5Pset_char_encoding(acpl, H5T_CSET_UTF8));
    first = CHECK(H5Acreate_by_name(file, "few", "\xc3\xa9", H5T_STD_I8LE, space, acpl, P, P));
    CHECK(H5Pget_char_encoding(CHECK(H5Aget_create_plist(first)), &charset));
    SHOW(charset);
    CHECK(H5Aclose(first));
}

int main(void)
{
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
    hid_t file = CHECK(H5Fcreate("attributes.h5", H5F_ACC_TRUNC, P, fapl));
    orders(file, "few", 7);
    orders(file, "many", 25);
    values(file);
    walk(file);
    CHECK(H5Fclose(file));
    walk(file = CHECK(H5Fopen("attributes.h5", H5F_ACC_RDONLY, P)));
    FAILS(H5Adelete(file, "null"));
    return H5Fclose(file);
}
