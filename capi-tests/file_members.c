/* The family, split and multi drivers: where things go, handles, and what is refused. tests/members.sh has stock and
 * h5keel take turns at one file. stock: 2 */
#define _GNU_SOURCE
#include "members.h"
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

static int holds(const char *path, const void *bytes, size_t len)
{
    static char all[1 << 18];
    FILE *stream = fopen(path, "rb");
    size_t size = fread(all, 1, sizeof all, stream);
    EXPECT(feof(stream)), fclose(stream);
    return memmem(all, size, bytes, len) != NULL;
}

static int is_handle_of(hid_t file, hid_t choice, const char *path)
{
    int *descriptor;
    struct stat opened, named;
    CHECK(H5Fget_vfd_handle(file, choice, (void **)&descriptor));
    CHECK(fstat(*descriptor, &opened)), CHECK(stat(path, &named));
    return opened.st_ino == named.st_ino;
}

static hid_t filled(const char *driver)
{
    hid_t list = member_access(driver), file = CHECK(H5Fcreate(member_name(list), H5F_ACC_TRUNC, P, list));
    for (int step = 0; step < 3; step++) add_step(file, step);
    hid_t again = CHECK(H5Fopen(member_name(list), H5F_ACC_RDWR, list));
    EXPECT(check_steps(again, 3) == 3);
    FAILS(H5Fcreate(member_name(list), H5F_ACC_TRUNC, P, list));
    FAILS(H5Fget_file_image(file, NULL, 0));
    CHECK(H5Fclose(again)), CHECK(H5Fclose(file));
    FAILS(H5Fcreate(member_name(list), H5F_ACC_EXCL, P, list));
    SHOW(H5Fis_accessible(member_name(list), list));
    return list;
}

static void delete(hid_t list)
{
    glob_t left;
    CHECK(H5Fdelete(member_name(list), list)), CHECK(H5Pclose(list));
    EXPECT(glob("x*", 0, NULL, &left) == GLOB_NOMATCH);
}

static void family(void)
{
    hsize_t size;
    struct stat facts;
    hid_t list = filled("odd"), other = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(stat("x002", &facts)), SHOW(facts.st_size);
    FAILS(H5Fopen("x000", H5F_ACC_RDONLY, P));
    FAILS(H5Fcreate("unnumbered", H5F_ACC_TRUNC, P, list));
    CHECK(H5Pset_fapl_family(other, 5000, P));
    FAILS(H5Fopen("x%03d", H5F_ACC_RDONLY, other));

    CHECK(H5Pset_fapl_family(other, H5F_FAMILY_DEFAULT, P));
    hid_t file = CHECK(H5Fopen("x%03d", H5F_ACC_RDONLY, other)), found = CHECK(H5Fget_access_plist(file));
    CHECK(H5Pget_fapl_family(found, &size, NULL)), SHOW(size);
    CHECK(H5Pset_family_offset(other, 2 * 4999 + 1)), SHOW(is_handle_of(file, other, "x002"));
    CHECK(H5Pset_family_offset(other, 1 << 30));
    FAILS(H5Fget_vfd_handle(file, other, &(void *){NULL}));
    SHOW(check_steps(file, 3)), CHECK(H5Fclose(file));

    CHECK(rename("x002", "aside"));
    FAILS(H5Fopen("x%03d", H5F_ACC_RDONLY, list));
    CHECK(rename("aside", "x002"));
    CHECK(H5Fclose(CHECK(H5Fcreate("x%03d", H5F_ACC_TRUNC, P, list))));
    CHECK(stat("x002", &facts)), SHOW(facts.st_size);
    CHECK(H5Pclose(found)), CHECK(H5Pclose(other)), delete(list);
}

static void split(void)
{
    const int values[] = {ROW + 5, ROW + 6, ROW + 7};
    hid_t list = filled("split"), file = CHECK(H5Fopen("x", H5F_ACC_RDONLY, list));
    SHOW(holds("x.raw", values, sizeof values)), SHOW(holds("x.meta", values, sizeof values));
    SHOW(holds("x.raw", "of a step", 9)), SHOW(holds("x.raw", "deflated", 8)), SHOW(holds("x.meta", "deflated", 8));
    SHOW(is_handle_of(file, list, "x.meta"));
    CHECK(H5Pset_multi_type(list, H5FD_MEM_DRAW)), SHOW(is_handle_of(file, list, "x.raw"));
    CHECK(H5Fclose(file));
    FAILS(H5Fopen("x.meta", H5F_ACC_RDONLY, P));

    /* The source of a virtual dataset is opened with the same driver. */
    hid_t row = H5Screate_simple(1, DIMS(ROW), NULL), mapping = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_virtual(mapping, row, "x", "step2/row", row));
    file = CHECK(H5Fcreate("view", H5F_ACC_TRUNC, P, list));
    move_row(CHECK(H5Dcreate2(file, "row", H5T_NATIVE_INT, row, P, mapping, P)), 2, 0);
    CHECK(H5Fclose(file));

    /* The metadata can be read alone. */
    CHECK(rename("x.raw", "aside"));
    FAILS(H5Fopen("x", H5F_ACC_RDWR, list));
    file = CHECK(H5Fopen("x", H5F_ACC_RDONLY, list));
    hid_t dataset = CHECK(H5Dopen2(file, "step1/row", P));
    SHOW(H5Dget_storage_size(dataset)), SHOW(H5Dget_offset(dataset) >= HADDR_MAX / 2);
    CHECK(H5Dclose(dataset)), CHECK(H5Fclose(file)), CHECK(rename("aside", "x.raw"));
    delete(list);
}

int main(void)
{
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    FAILS(H5Pset_fapl_multi(list, NULL, NULL, (const char *[]){"a", "b", "c", NULL, "e", "f", "g"}, NULL, 0));

    /* A driver that keeps nothing on disk deletes nothing there. */
    CHECK(H5Fclose(H5Fcreate("kept.h5", H5F_ACC_TRUNC, P, P)));
    CHECK(H5Pset_fapl_core(list, 4096, 0)), CHECK(H5Fdelete("kept.h5", list)), EXPECT(access("kept.h5", F_OK) == 0);

    family(), split(), delete(filled("multi"));
    return H5Pclose(list);
}
