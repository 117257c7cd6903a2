/* External links, with each way to find their files, and a class of link that the program defines. */
#include "walk.h"
#include <sys/stat.h>

#define P H5P_DEFAULT
#define OWN_CLASS ((H5L_type_t)100)

static void make(const char *name)
{
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, P, P));
    CHECK(H5Gclose(H5Gcreate2(file, "target", P, P, P)));
    CHECK(H5Gclose(H5Gcreate2(file, "target/inner", P, P, P)));
    CHECK(H5Oset_comment_by_name(file, "target/inner", name, P));
    CHECK(H5Fclose(file));
}

static void reach(hid_t file, const char *path, hid_t lapl)
{
    char name[64], comment[64] = "";
    unsigned intent;
    hid_t object = CHECK(H5Oopen(file, path, lapl)), own = CHECK(H5Iget_file_id(object));
    CHECK(H5Iget_name(object, name, sizeof name)), CHECK(H5Oget_comment(object, comment, sizeof comment));
    CHECK(H5Fget_intent(own, &intent));
    printf("%s is %s in %s, intent %u\n", path, name, comment, intent);
    CHECK(H5Fclose(own)), CHECK(H5Oclose(object));
}

static herr_t crossing(const char *from, const char *group, const char *to, const char *object, unsigned *flags,
                       hid_t fapl, void *verdict)
{
    printf("from %s %s to %s %s with %u\n", from, group, to, object, *flags);
    *flags = H5F_ACC_RDONLY;
    return *(int *)verdict;
}

static herr_t created(const char *name, hid_t group, const void *value, size_t size, hid_t lcpl)
{
    return printf("created %s\n", name) < 0;
}

static herr_t told(const char *name, hid_t id, const void *value, size_t size)
{
    return printf("told of %s, %s, with a %s\n", name, (char *)value, H5Iget_type(id) == H5I_FILE ? "file" : "group") < 0;
}

static hid_t traverse(const char *name, hid_t group, const void *value, size_t size, hid_t lapl, hid_t dxpl)
{
    return H5Oopen(group, value, lapl);
}

static ssize_t query(const char *name, const void *value, size_t size, void *out, size_t room)
{
    return snprintf(out, room, "<%s>", (char *)value) + 1;
}

static void own_class(hid_t file)
{
    H5L_class_t class = {H5L_LINK_CLASS_T_VERS, OWN_CLASS, "own", created, told, told, traverse, told, query};
    H5L_info_t info;
    char value[32];
    FAILS(H5Lcreate_ud(file, "own", OWN_CLASS, "near", 5, P, P));
    CHECK(H5Lregister(&class));
    SHOW(H5Lis_registered(OWN_CLASS)), SHOW(H5Lis_registered(H5L_TYPE_EXTERNAL));
    CHECK(H5Lcreate_ud(file, "own", OWN_CLASS, "near", 5, P, P));
    CHECK(H5Lcopy(file, "own", file, "copied", P, P)), CHECK(H5Lmove(file, "copied", file, "moved", P, P));
    CHECK(H5Lget_info(file, "own", &info, P)), CHECK(H5Lget_val(file, "own", value, sizeof value, P));
    printf("%d %zu %s\n", info.type, info.u.val_size, value);
    reach(file, "moved/inner", P);
    CHECK(H5Ldelete(file, "moved", P)), CHECK(H5Ldelete(file, "own", P));
    CHECK(H5Lunregister(OWN_CLASS));
    SHOW(H5Lis_registered(OWN_CLASS));

    /* An external link whose value is nonsense leads nowhere, and does the rest of its group no harm. */
    CHECK(H5Lcreate_ud(file, "nonsense", H5L_TYPE_EXTERNAL, "nowhere", 8, P, P)), CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    SHOW(H5Lexists(file, "nonsense", P));
    FAILS(H5Oopen(file, "nonsense", P));
    CHECK(H5Lget_name_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, 0, value, sizeof value, P)), puts(value);
    CHECK(H5Ldelete(file, "nonsense", P));
}

int main(void)
{
    mkdir("home", 0777), mkdir("prefix", 0777), mkdir("variable", 0777);
    make("near.h5"), make("home/both.h5"), make("both.h5"), make("prefix/both.h5"), make("variable/both.h5");
    hid_t file = CHECK(H5Fcreate("home/links.h5", H5F_ACC_TRUNC, P, P)), lapl = H5Pcreate(H5P_LINK_ACCESS);
    CHECK(H5Lcreate_external("near.h5", "target", file, "near", P, P));
    CHECK(H5Lcreate_external("/no/such/directory/both.h5", "//target/", file, "both", P, P));
    CHECK(H5Lcreate_external("links.h5", "near", file, "self", P, P));
    CHECK(H5Lcreate_external("links.h5", "loop", file, "loop", P, P));
    reach(file, "near/inner", P), reach(file, "self/inner", P), reach(file, "both/inner", P);
    FAILS(H5Oopen(file, "loop", P));
    CHECK(H5Ldelete(file, "loop", P));
    CHECK(H5Pset_elink_prefix(lapl, "prefix")), CHECK(H5Pset_elink_acc_flags(lapl, H5F_ACC_RDONLY));
    reach(file, "both/inner", lapl);
    FAILS(H5Gcreate2(file, "near/new", P, P, lapl));
    setenv("HDF5_EXT_PREFIX", "nowhere:variable", 1);
    reach(file, "both/inner", lapl);

    int verdict = 0;
    CHECK(H5Pset_elink_acc_flags(lapl, H5F_ACC_RDWR)), CHECK(H5Pset_elink_cb(lapl, crossing, &verdict));
    reach(file, "near/inner", lapl);
    verdict = -1;
    FAILS(H5Oopen(file, "near", lapl));
    CHECK(H5Pset_elink_cb(lapl, NULL, NULL)), CHECK(H5Pset_nlinks(lapl, 1));
    FAILS(H5Oopen(file, "self", lapl));

    hid_t space = H5Screate(H5S_SCALAR), dataset = CHECK(H5Dcreate2(file, "near/data", H5T_STD_I32LE, space, P, P, P));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, &(int){42})), CHECK(H5Dclose(dataset));
    CHECK(H5Aclose(H5Acreate_by_name(file, "near/data", "note", H5T_STD_I8LE, space, P, P, P)));
    FAILS(H5Lcreate_hard(file, "near/data", file, "across", P, P));
    own_class(file);
    walk(file);
    CHECK(H5Fclose(file));
    SHOW(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE));
    return 0;
}
