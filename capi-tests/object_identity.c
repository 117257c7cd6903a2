/* Which object a call arrives at: merged datatypes, equal references, deleted targets, and links that a class guards.
 * stock: 2
 */
#include "check.h"
#include <hdf5_hl.h>

#define P H5P_DEFAULT

static int is_same(hid_t file, const char *first, const char *second)
{
    int order;
    H5O_info2_t infos[2];
    CHECK(H5Oget_info_by_name3(file, first, &infos[0], H5O_INFO_BASIC, P));
    CHECK(H5Oget_info_by_name3(file, second, &infos[1], H5O_INFO_BASIC, P));
    CHECK(H5Otoken_cmp(file, &infos[0].token, &infos[1].token, &order));
    return order == 0;
}

static void name_a_type(hid_t file, const char *name, const char *attribute)
{
    hid_t type = CHECK(H5Tcopy(H5T_NATIVE_INT));
    CHECK(H5Tcommit2(file, name, type, P, P, P));
    if (attribute) CHECK(H5Aclose(CHECK(H5Acreate2(type, attribute, H5T_NATIVE_INT, H5Screate(H5S_SCALAR), P, P))));
    CHECK(H5Tclose(type));
}

static void merging(hid_t file)
{
    hid_t other = CHECK(H5Fcreate("merged.hdf", H5F_ACC_TRUNC, P, P)), list = CHECK(H5Pcreate(H5P_OBJECT_COPY));
    CHECK(H5Pset_copy_object(list, H5O_COPY_MERGE_COMMITTED_DTYPE_FLAG));
    name_a_type(file, "first", NULL), name_a_type(file, "second", NULL), name_a_type(other, "own", "note");
    CHECK(H5Ocopy(file, "first", file, "copy of first", list, P)), CHECK(H5Ocopy(file, "second", file, "copy of second", list, P));
    SHOW(is_same(file, "first", "copy of first")), SHOW(is_same(file, "second", "copy of second"));
    CHECK(H5Ocopy(file, "first", other, "copy", list, P));
    SHOW(is_same(other, "own", "copy"));
    CHECK(H5Fclose(other));
}

static herr_t accept_scale(hid_t dataset, unsigned axis, hid_t scale, void *data) { return 0; }

static void references(hid_t file)
{
    H5R_ref_t one, two;
    hid_t again = CHECK(H5Fopen("./objects.hdf", H5F_ACC_RDWR, P)), space = CHECK(H5Screate_simple(1, DIMS(2), NULL));
    hid_t data = CHECK(H5Dcreate2(file, "data", H5T_NATIVE_INT, space, P, P, P));
    hid_t scale = CHECK(H5Dcreate2(file, "scale", H5T_NATIVE_INT, space, P, P, P));
    CHECK(H5DSattach_scale(data, scale, 0)), CHECK(H5Dclose(scale));
    CHECK(H5Rcreate_object(file, "scale", P, &one)), CHECK(H5Rcreate_object(again, "scale", P, &two));
    SHOW(H5Requal(&one, &two));
    CHECK(H5DSiterate_scales(data, 0, NULL, accept_scale, NULL));
    CHECK(H5Ldelete(file, "scale", P));
    FAILS(H5Ropen_object(&one, P, P));
    FAILS(H5DSiterate_scales(data, 0, NULL, accept_scale, NULL));
    CHECK(H5Rdestroy(&one)), CHECK(H5Rdestroy(&two)), CHECK(H5Dclose(data)), CHECK(H5Fclose(again));
}

static hid_t to_root(const char *name, hid_t group, const void *data, size_t size, hid_t lapl, hid_t dxpl)
{
    return H5Oopen(group, "/", lapl);
}

static herr_t refuse(const char *name, hid_t place, const void *data, size_t size) { return -1; }

static void guarded_links(hid_t file)
{
    H5L_class_t class = {.version = H5L_LINK_CLASS_T_VERS, .id = (H5L_type_t)200, .trav_func = to_root, .move_func = refuse};
    CHECK(H5Lregister(&class));
    CHECK(H5Lcreate_ud(file, "guarded", class.id, "value", 5, P, P));
    FAILS(H5Lmove(file, "guarded", file, "elsewhere", P, P));
    SHOW(H5Lexists(file, "guarded", P));
    class.move_func = NULL, class.del_func = refuse;
    CHECK(H5Lregister(&class));
    FAILS(H5Lmove(file, "guarded", file, "further", P, P));
    CHECK(H5Lunregister(class.id));
    FAILS(H5Lmove(file, "guarded", file, "furthest", P, P));
    FAILS(H5Ldelete(file, "guarded", P));
    SHOW(H5Lexists(file, "guarded", P));
    class.del_func = NULL;
    CHECK(H5Lregister(&class));
    CHECK(H5Lmove(file, "guarded", file, "free", P, P));
    SHOW(H5Lexists(file, "guarded", P)), SHOW(H5Lexists(file, "free", P));
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("objects.hdf", H5F_ACC_TRUNC, P, P));
    merging(file), references(file), guarded_links(file);
    CHECK(H5Fclose(file));
    return 0;
}
