/* Mounted files: paths into them, absolute paths from within, names, and what is refused. */
#include "check.h"

static hid_t file_with(const char *name, const char *group)
{
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, group, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    return file;
}

static void show(hid_t from, const char *path)
{
    char name[64], file[64];
    hid_t group = CHECK(H5Gopen2(from, path, H5P_DEFAULT));
    CHECK(H5Iget_name(group, name, sizeof name));
    CHECK(H5Fget_name(group, file, sizeof file));
    printf("%s is %s in %s\n", path, name, file);
    CHECK(H5Gclose(group));
}

int main(void)
{
    hid_t top = file_with("top.h5", "a"), middle = file_with("middle.h5", "b"), bottom = file_with("bottom.h5", "c");
    CHECK(H5Gclose(CHECK(H5Gcreate2(top, "a/covered", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    CHECK(H5Fmount(top, "a", middle, H5P_DEFAULT));
    CHECK(H5Fmount(top, "a", bottom, H5P_DEFAULT));
    show(top, "a/c");
    CHECK(H5Funmount(top, "a"));
    FAILS(H5Fmount(top, "a/b", middle, H5P_DEFAULT));
    FAILS(H5Fmount(top, "a/b", top, H5P_DEFAULT));
    FAILS(H5Fmount(top, "absent", bottom, H5P_DEFAULT));
    CHECK(H5Fmount(top, "a/b", bottom, H5P_DEFAULT));
    CHECK(H5Fclose(bottom));

    SHOW(H5Lexists(top, "a/covered", H5P_DEFAULT));
    show(top, "a");
    show(top, "a/b/c");
    hid_t deep = CHECK(H5Gcreate2(top, "a/b/c/new", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    show(deep, "/a/b");
    FAILS(H5Lcreate_hard(deep, ".", top, "across", H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Fflush(deep, H5F_SCOPE_GLOBAL));
    CHECK(H5Gclose(deep));

    CHECK(H5Funmount(top, "a"));
    FAILS(H5Funmount(top, "a"));
    show(top, "a/covered");
    show(middle, "/b/c/new");
    CHECK(H5Fclose(middle));
    SHOW(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE));
    CHECK(H5Fclose(CHECK(H5Fopen("bottom.h5", H5F_ACC_RDONLY, H5P_DEFAULT))));
    CHECK(H5Fclose(top));
    return 0;
}
