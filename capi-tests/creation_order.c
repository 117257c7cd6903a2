/* An index leads to the same attribute before and after a file is saved, even where creation order is not tracked.
 * Links and attributes are numbered from zero again once all are gone, and an object's times do not depend on the save.
 */
#define H5_USE_110_API
#include "check.h"
#include <unistd.h>

#define P H5P_DEFAULT

static herr_t print_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data)
{
    return printf("%s:%d:%u ", name, (int)info->corder_valid, info->corder) < 0;
}

static void show_attributes(hid_t object, int count)
{
    for (int index = 0; index < count; index++) {
        int value = -1;
        H5A_info_t info;
        hid_t attribute = CHECK(H5Aopen_by_idx(object, ".", H5_INDEX_CRT_ORDER, H5_ITER_INC, index, P, P));
        CHECK(H5Aread(attribute, H5T_NATIVE_INT, &value)), CHECK(H5Aget_info(attribute, &info));
        EXPECT(info.corder_valid && info.corder == index);
        FAILS(H5Aget_name(attribute, 8, NULL));
        CHECK(H5Aclose(attribute));
        CHECK(H5Aget_info_by_idx(object, ".", H5_INDEX_CRT_ORDER, H5_ITER_DEC, index, &info, P));
        printf("%d/%u ", value, info.corder);
    }
    CHECK(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, print_attribute, NULL));
    puts("");
}

static void attributes(void)
{
    char name[16];
    hid_t earliest = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_libver_bounds(earliest, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
    hid_t file = CHECK(H5Fcreate("attributes.h5", H5F_ACC_TRUNC, P, earliest)), space = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, "group", P, P, P))));
    /* The first save finds few attributes, the second too many for the header, and the third adds to those. */
    for (int count = 0, goal = 5; goal < 30; goal += 8) {
        hid_t group = CHECK(H5Gopen2(file, "group", P)), attribute;
        for (; count < goal; count++) {
            snprintf(name, sizeof name, "a%02d", count * 7 % 31);
            attribute = CHECK(H5Acreate2(group, name, H5T_NATIVE_INT, space, P, P));
            CHECK(H5Awrite(attribute, H5T_NATIVE_INT, &count)), CHECK(H5Aclose(attribute));
        }
        CHECK(H5Awrite(attribute = CHECK(H5Aopen(group, "a21", P)), H5T_NATIVE_INT, &goal)), CHECK(H5Aclose(attribute));
        show_attributes(group, count);
        CHECK(H5Gclose(group)), CHECK(H5Fclose(file));
        file = CHECK(H5Fopen("attributes.h5", H5F_ACC_RDWR, count < 20 ? earliest : P));
        show_attributes(group = CHECK(H5Gopen2(file, "group", P)), count);
        CHECK(H5Gclose(group));
    }
    CHECK(H5Fclose(file));
}

/* A copy has no order where the original has none, whatever the format of its own file. */
static void copy_without_order(void)
{
    char name[16];
    H5A_info_t original, copy;
    hid_t latest = CHECK(H5Pcreate(H5P_FILE_ACCESS)), space = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5Pset_libver_bounds(latest, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
    hid_t from = CHECK(H5Fcreate("original.h5", H5F_ACC_TRUNC, P, latest)), to = CHECK(H5Fcreate("copy.h5", H5F_ACC_TRUNC, P, P));
    hid_t group = CHECK(H5Gcreate2(from, "group", P, P, P));
    for (int i = 0; i < 12; i++) {
        snprintf(name, sizeof name, "a%d", i);
        CHECK(H5Aclose(CHECK(H5Acreate2(group, name, H5T_NATIVE_INT, space, P, P))));
    }
    CHECK(H5Gclose(group)), CHECK(H5Fflush(from, H5F_SCOPE_LOCAL)), CHECK(H5Ocopy(from, "group", to, "group", P, P));
    for (int round = 0; round < 2; round++, CHECK(H5Fflush(to, H5F_SCOPE_LOCAL))) {
        CHECK(H5Aget_info_by_name(from, "group", "a5", &original, P)), CHECK(H5Aget_info_by_name(to, "group", "a5", &copy, P));
        SHOW(original.corder_valid), SHOW(copy.corder_valid);
    }
    CHECK(H5Fclose(from)), CHECK(H5Fclose(to));
}

static void links(int count)
{
    char name[16];
    H5G_info_t group_info;
    H5L_info_t info;
    hid_t creation = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    hid_t file = CHECK(H5Fcreate("links.h5", H5F_ACC_TRUNC, creation, P));
    for (int round = 0; round < 3; round++) {
        for (int i = 0; round > 0 && i < count; i++) CHECK(H5Ldelete_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, 0, P));
        CHECK(H5Gget_info(file, &group_info));
        for (int i = 0; i < count; i++) {
            snprintf(name, sizeof name, "l%d", (i + 3 * round) % (count + 2));
            CHECK(H5Lcreate_soft("/", file, name, P, P));
        }
        CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        CHECK(H5Lget_info(file, name, &info, P));
        SHOW(group_info.max_corder), SHOW(info.corder);
    }
    CHECK(H5Fclose(file));
}

static void tracked_attributes(int count)
{
    char name[16];
    H5A_info_t info;
    hid_t creation = CHECK(H5Pcreate(H5P_FILE_CREATE)), space = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    hid_t file = CHECK(H5Fcreate("tracked.h5", H5F_ACC_TRUNC, creation, P));
    for (int round = 0; round < 3; round++, count++) {
        for (int i = 1; round > 0 && i < count; i++) CHECK(H5Adelete_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, 0, P));
        for (int i = 0; i < count; i++) {
            snprintf(name, sizeof name, "a%d", (i + 3 * round) % (count + 2));
            CHECK(H5Aclose(CHECK(H5Acreate2(file, name, H5T_NATIVE_INT, space, P, P))));
        }
        CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        CHECK(H5Aget_info_by_name(file, ".", name, &info, P));
        SHOW(info.corder);
    }
    CHECK(H5Fclose(file));
}

static void times(void)
{
    H5O_info_t before, after;
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS)), creation = CHECK(H5Pcreate(H5P_GROUP_CREATE));
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_V18, H5F_LIBVER_LATEST)), CHECK(H5Pset_obj_track_times(creation, 1));
    hid_t file = CHECK(H5Fcreate("times.h5", H5F_ACC_TRUNC, P, fapl));
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, "group", P, creation, P))));
    CHECK(H5Oget_info_by_name2(file, "group", &before, H5O_INFO_TIME, P));
    usleep(1100000);
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    CHECK(H5Lmove(file, "group", file, "moved", P, P)), CHECK(H5Fclose(file));
    file = CHECK(H5Fopen("times.h5", H5F_ACC_RDONLY, fapl));
    CHECK(H5Oget_info_by_name2(file, "moved", &after, H5O_INFO_TIME, P));
    EXPECT(before.btime > 0 && before.btime == after.btime && before.mtime == after.mtime);
    CHECK(H5Fclose(file));
}

int main(void)
{
    attributes();
    copy_without_order();
    links(3), links(40);
    tracked_attributes(3), tracked_attributes(40);
    times();
    return 0;
}
