/* The references of HDF5 1.12, within a file and across files; the older ones read as those; tokens; and the
 * _async forms of the calls on objects. stock: 2 */
#include "walk.h"

#define P H5P_DEFAULT

static void describe(H5R_ref_t *reference)
{
    char name[64] = "";
    H5O_type_t kind;
    SHOW(H5Rget_type(reference));
    CHECK(H5Rget_file_name(reference, name, sizeof name)), puts(name);
    SHOW(H5Rget_obj_name(reference, P, name, sizeof name)), puts(name);
    CHECK(H5Rget_obj_type3(reference, P, &kind)), SHOW(kind);
    if (H5Rget_type(reference) == H5R_DATASET_REGION2) walk_target(CHECK(H5Ropen_region(reference, P, P)));
    if (H5Rget_type(reference) != H5R_ATTR) return;
    SHOW(H5Rget_attr_name(reference, name, sizeof name)), puts(name);
    walk_target(CHECK(H5Ropen_attr(reference, P, P)));
}

static hid_t make(const char *name, hid_t space)
{
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, P, P));
    CHECK(H5Dclose(H5Dcreate2(file, "data", H5T_STD_I8LE, space, P, P, P)));
    CHECK(H5Aclose(H5Acreate_by_name(file, "data", "note", H5T_STD_I8LE, space, P, P, P)));
    return file;
}

static void put(hid_t file, const char *name, hid_t type, hsize_t count, const void *values)
{
    hid_t space = H5Screate_simple(1, &count, NULL), dataset = CHECK(H5Dcreate2(file, name, type, space, P, P, P));
    hid_t attribute = CHECK(H5Acreate2(file, name, type, space, P, P));
    CHECK(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, P, values)), CHECK(H5Awrite(attribute, type, values));
    H5Aclose(attribute), H5Dclose(dataset), H5Sclose(space);
}

static void read_back(hid_t file, const char *name, int count)
{
    H5R_ref_t stored[7], noted[7];
    hid_t dataset = CHECK(H5Dopen2(file, name, P)), attribute = CHECK(H5Aopen(file, name, P));
    hid_t space = H5Dget_space(dataset);
    CHECK(H5Dread(dataset, H5T_STD_REF, H5S_ALL, H5S_ALL, P, stored)), CHECK(H5Aread(attribute, H5T_STD_REF, noted));
    for (int i = 0; i < count; i++) describe(stored + i), describe(noted + i);
    CHECK(H5Treclaim(H5T_STD_REF, space, P, stored)), CHECK(H5Treclaim(H5T_STD_REF, space, P, noted));
    H5Aclose(attribute), H5Dclose(dataset), H5Sclose(space);
}

static void tokens_and_events(hid_t file)
{
    H5O_info2_t info;
    H5L_info2_t link;
    H5O_token_t parsed;
    char *text;
    int order;
    bool exists, failed;
    size_t pending;
    hid_t events = H5EScreate(), group = CHECK(H5Gcreate_async(file, "group", P, P, P, events));
    CHECK(H5Ocopy_async(file, "data", group, "copy", P, P, events));
    CHECK(H5Arename_by_name_async(group, "copy", "note", "renamed", P, events));
    CHECK(H5Aexists_by_name_async(group, "copy", "renamed", &exists, P, events)), SHOW(exists);
    CHECK(H5Lexists_async(group, "absent", &exists, P, events)), SHOW(exists);
    CHECK(H5Oget_info_by_name_async(group, "copy", &info, H5O_INFO_ALL, P, events));
    CHECK(H5Lget_info2(group, "copy", &link, P)), CHECK(H5Gclose_async(group, events));
    CHECK(H5ESwait(events, H5ES_WAIT_FOREVER, &pending, &failed)), CHECK(H5ESclose(events));
    CHECK(H5Otoken_to_str(file, &link.u.token, &text)), CHECK(H5Otoken_from_str(file, text, &parsed));
    CHECK(H5Otoken_cmp(file, &parsed, &info.token, &order)), SHOW(order), SHOW(info.num_attrs);
    SHOW(H5O_TOKEN_UNDEF.__data[0]);
    walk_target(CHECK(H5Oopen_by_token(file, parsed)));
    H5free_memory(text);
}

int main(void)
{
    H5R_ref_t made[7] = {0}, copy;
    hobj_ref_t old_object;
    hdset_reg_ref_t old_region;
    hid_t space = H5Screate_simple(2, DIMS(4, 5), NULL), files[] = {make("here.hdf", space), make("there.h5", space)};
    CHECK(H5Sselect_elements(space, H5S_SELECT_SET, 2, DIMS(3, 1, 0, 4)));
    for (int i = 0; i < 2; i++) {
        CHECK(H5Rcreate_object(files[i], i ? "/" : "data", P, made + 3 * i));
        CHECK(H5Rcreate_region(files[i], "data", space, P, made + 3 * i + 1));
        CHECK(H5Rcreate_attr(files[i], "data", "note", P, made + 3 * i + 2));
    }
    CHECK(H5Rcopy(made + 2, &copy));
    SHOW(H5Requal(&copy, made + 2)), SHOW(H5Requal(made, made + 1));
    CHECK(H5Rdestroy(&copy));
    CHECK(H5Rcreate(&old_object, *files, "data", H5R_OBJECT, -1));
    CHECK(H5Rcreate(&old_region, *files, "data", H5R_DATASET_REGION, space));
    put(*files, "new", H5T_STD_REF, 7, made), put(files[1], "own", H5T_STD_REF, 3, made + 3);
    put(*files, "old object", H5T_STD_REF_OBJ, 1, &old_object), put(*files, "old region", H5T_STD_REF_DSETREG, 1, &old_region);
    read_back(*files, "new", 6), read_back(*files, "old region", 1);
    tokens_and_events(*files);

    /* A reference keeps its file open. */
    CHECK(H5Fclose(files[0])), CHECK(H5Fclose(files[1]));
    for (int i = 0; i < 6; i++) describe(made + i), CHECK(H5Rdestroy(made + i));
    hid_t file = CHECK(H5Fopen("here.hdf", H5F_ACC_RDONLY, P));
    read_back(file, "new", 6), read_back(file, "old object", 1), read_back(file, "old region", 1);
    return H5Fclose(file);
}
