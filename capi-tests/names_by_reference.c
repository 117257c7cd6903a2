/* The name of an object that a reference has led to follows moves, further links and deletions.
 * stock: 2 */
#include "check.h"

#define P H5P_DEFAULT

static hobj_ref_t add(hid_t file, const char *name)
{
    hobj_ref_t reference;
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, name, P, P, P))));
    CHECK(H5Rcreate(&reference, file, name, H5R_OBJECT, -1));
    return reference;
}

static void show(hid_t file, hobj_ref_t reference)
{
    char name[64] = "";
    CHECK(H5Rget_name(file, H5R_OBJECT, &reference, name, sizeof name));
    puts(name);
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("names.h5", H5F_ACC_TRUNC, P, P));
    add(file, "a");
    hobj_ref_t outer = add(file, "m"), inner = add(file, "m/inner");
    show(file, inner);
    show(file, outer);
    show(file, add(file, "m/inner/late"));
    CHECK(H5Lmove(file, "m", file, "n", P, P));
    show(file, inner);
    CHECK(H5Lcreate_hard(file, "n/inner", file, "a/second", P, P));
    CHECK(H5Lcreate_hard(file, "n/inner", file, "z", P, P));
    show(file, inner);
    CHECK(H5Ldelete(file, "z", P));
    CHECK(H5Ldelete(file, "a/second", P));
    show(file, inner);
    CHECK(H5Lcreate_hard(file, "n", file, "a/above", P, P));
    show(file, inner);
    CHECK(H5Ldelete(file, "a", P));
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    show(file, inner);
    CHECK(H5Fclose(file));
    return 0;
}
