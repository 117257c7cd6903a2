/* Groups and links: creating, listing in each order, moving, copying and deleting them, with the counts and the
 * names that follow. */
#include "walk.h"

#define P H5P_DEFAULT

static void name_of(hid_t id)
{
    char name[64] = "";
    ssize_t length = H5Iget_name(id, name, sizeof name);
    printf("named \"%s\" (%zd)\n", name, length);
}

static unsigned count_of(hid_t start, const char *path)
{
    H5G_stat_t stat;
    CHECK(H5Gget_objinfo(start, path, 1, &stat));
    return stat.nlink;
}

static herr_t print_link(hid_t group, const char *name, const H5L_info_t *info, void *left)
{
    printf(" %s:%d:%d", name, info->type, info->corder_valid ? (int)info->corder : -1);
    return left && --*(int *)left == 0 ? 5 : 0;
}

static herr_t print_name(hid_t group, const char *name, void *unused) { return printf(" %s", name) < 0; }

static herr_t replace_link(hid_t group, const char *name, const H5L_info_t *info, void *other)
{
    CHECK(H5Gclose(H5Gcreate2(*(hid_t *)other, name, P, P, P)));
    return H5Literate(group, H5_INDEX_NAME, H5_ITER_DEC, NULL, print_link, &(int){1}) < 0;
}

static void list(hid_t group)
{
    char name[16];
    H5G_info_t info;
    CHECK(H5Gget_info(group, &info));
    printf("%d links, next %d\n", (int)info.nlinks, (int)info.max_corder);
    for (H5_index_t index = H5_INDEX_NAME; index <= H5_INDEX_CRT_ORDER; index++)
        for (H5_iter_order_t order = H5_ITER_INC; order <= H5_ITER_DEC; order++) {
            hsize_t next = 1;
            SHOW(H5Literate(group, index, order, &next, print_link, &(int){2}));
            SHOW(next);
            SHOW(H5Literate(group, index, order, &next, print_link, NULL));
            for (hsize_t n = 0; n < info.nlinks; n++)
                CHECK(H5Lget_name_by_idx(group, ".", index, order, n, name, sizeof name, P)), printf(" %s", name);
        }
}

static void orders(hid_t file, const char *path, int links)
{
    char name[16];
    int next = 2;
    hid_t gcpl = H5Pcreate(H5P_GROUP_CREATE);
    CHECK(H5Pset_link_creation_order(gcpl, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    hid_t group = CHECK(H5Gcreate2(file, path, P, gcpl, P)), twin = CHECK(H5Gcreate_anon(file, P, P));
    for (int i = 0; i < links; i++) {
        sprintf(name, "n%d", i * 37 % 101);
        CHECK(i % 3 ? H5Gclose(H5Gcreate1(group, name, 0)) : H5Lcreate_soft("/a//b/", group, name, P, P));
        if (i == links / 2) list(group), CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
    list(group);
    CHECK(H5Ldelete_by_idx(group, ".", H5_INDEX_CRT_ORDER, H5_ITER_DEC, 1, P));
    CHECK(H5Ldelete_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, 2, P));
    CHECK(H5Lmove(group, "n0", H5L_SAME_LOC, "last", P, P));
    list(group);
    SHOW(H5Giterate(file, path, &next, print_name, NULL));
    SHOW(next);
    SHOW(H5Gget_objname_by_idx(group, 1, name, 3)), puts(name);
    SHOW(H5Gget_objtype_by_idx(file, 0));
    CHECK(H5Gget_linkval(group, "last", sizeof name, name)), puts(name);
    hid_t third = CHECK(H5Oopen_by_idx(file, path, H5_INDEX_CRT_ORDER, H5_ITER_INC, 1, P));
    name_of(third), H5Oclose(third);

    SHOW(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, replace_link, &twin));
    name_of(twin);
    CHECK(H5Olink(twin, group, "twin", P, P));
    name_of(twin);
    SHOW(H5Lvisit(group, H5_INDEX_CRT_ORDER, H5_ITER_DEC, print_link, NULL));
    H5Gclose(twin), H5Gclose(group), H5Pclose(gcpl);
}

static void names(hid_t file, hid_t lcpl)
{
    hid_t deep = CHECK(H5Gcreate2(file, "a//b/./c/", lcpl, P, P));
    CHECK(H5Lcreate_soft("b", file, "a/soft", P, P));
    CHECK(H5Lcreate_hard(file, "a", deep, "cycle", P, P));
    hid_t through = CHECK(H5Gopen2(file, "a/soft/c", P)), root = CHECK(H5Gopen1(deep, "/"));
    name_of(file), name_of(root), name_of(deep), name_of(through);
    H5Gclose(through), H5Gclose(root);
    CHECK(H5Gmove(file, "a/b", "a/moved"));
    name_of(deep);
    CHECK(H5Lcopy(file, "a/moved/c", file, "x/y/second", lcpl, P));
    CHECK(H5Lcopy(file, "a/soft", file, "x/soft", P, P));
    CHECK(H5Gunlink(file, "a/moved/c"));
    name_of(deep);
    CHECK(H5Gset_comment(file, "x/y", "a remark"));
    CHECK(H5Oset_comment(deep, "to be removed")), CHECK(H5Oset_comment(deep, NULL));
    H5Gclose(deep);
}

/* What a deleted group held loses a link, at any depth. */
static void counts(hid_t file, hid_t lcpl)
{
    hid_t type = H5Tcopy(H5T_STD_I32LE), space = H5Screate(H5S_SCALAR);
    CHECK(H5Tcommit2(file, "type", type, P, P, P));
    CHECK(H5Gclose(H5Gcreate2(file, "kept", P, P, P)));
    for (int committed = 0; committed < 2; committed++) {
        hid_t dataset = CHECK(H5Dcreate2(file, "doomed/inner/data", type, space, lcpl, P, P));
        CHECK(H5Aclose(H5Acreate2(dataset, "typed", type, space, P, P)));
        CHECK(H5Aclose(H5Acreate2(file, "typed", type, space, P, P)));
        CHECK(H5Dclose(dataset));
        CHECK(H5Glink(file, H5G_LINK_HARD, "kept", "doomed/inner/link"));
        if (committed) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        SHOW(count_of(file, "type")), SHOW(count_of(file, "kept"));
        CHECK(H5Adelete(file, "typed"));
        SHOW(count_of(file, "type"));

        hid_t held = CHECK(H5Gopen2(file, "doomed", P));
        CHECK(H5Ldelete(file, "doomed", P));
        name_of(held);
        if (committed) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        CHECK(H5Olink(held, file, "back", P, P));
        CHECK(H5Gclose(held));
        SHOW(count_of(file, "type")), SHOW(count_of(file, "kept")), SHOW(count_of(file, "back/inner/data"));
        CHECK(H5Ldelete(file, "back", P));
        SHOW(count_of(file, "type")), SHOW(count_of(file, "kept"));
    }
    CHECK(H5Oincr_refcount(type)), SHOW(count_of(file, "type")), CHECK(H5Odecr_refcount(type));
    H5Tclose(type), H5Sclose(space);
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("groups.h5", H5F_ACC_TRUNC, P, P)), lcpl = H5Pcreate(H5P_LINK_CREATE);
    CHECK(H5Pset_create_intermediate_group(lcpl, 1));
    orders(file, "compact", 7);
    orders(file, "dense", 30);
    names(file, lcpl);
    counts(file, lcpl);
    walk(file);
    CHECK(H5Fclose(file));
    walk(file = CHECK(H5Fopen("groups.h5", H5F_ACC_RDONLY, P)));
    FAILS(H5Gcreate2(file, "new", P, P, P));
    FAILS(H5Ldelete(file, "kept", P));
    return H5Fclose(file);
}
