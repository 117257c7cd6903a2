/* survivors make|delete|use: what must outlive a deletion. Stock makes the file, h5keel deletes, and stock goes on. */
#include "../../capi-tests/check.h"

#define P H5P_DEFAULT

static void add_numbers(hid_t group, const char *name, hsize_t count)
{
    int *numbers = calloc(count, sizeof *numbers);
    hid_t dataset = CHECK(H5Dcreate2(group, name, H5T_NATIVE_INT, H5Screate_simple(1, &count, NULL), P, P, P));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, numbers));
    CHECK(H5Dclose(dataset));
    free(numbers);
}

/* Has all that is free overwritten or spoiled. */
static void churn(hid_t file)
{
    for (int turn = 0; turn < 4; turn++) {
        add_numbers(file, "churn", 300000);
        CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        CHECK(H5Ldelete(file, "churn", P));
        CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
}

/* Stock's index of shared messages leads into the header of the first dataset with each shape. */
static void shared_messages(const char *step, hid_t file)
{
    if (*step == 'm') add_numbers(file, "first", 100), add_numbers(file, "kept", 50);
    if (*step == 'd') CHECK(H5Ldelete(file, "first", P)), churn(file);
    if (*step == 'u') add_numbers(file, "second", 100);
}

/* Stock's copy of references shares their objects in the global heap. */
static void copied_references(const char *step, hid_t file)
{
    H5R_ref_t reference;
    if (*step == 'm') {
        add_numbers(file, "target", 100);
        hid_t region = CHECK(H5Screate_simple(1, DIMS(100), NULL));
        CHECK(H5Sselect_hyperslab(region, H5S_SELECT_SET, DIMS(3), NULL, DIMS(5), NULL));
        CHECK(H5Rcreate_region(file, "target", region, P, &reference));
        hid_t dataset = CHECK(H5Dcreate2(file, "first", H5T_STD_REF, H5Screate(H5S_SCALAR), P, P, P));
        CHECK(H5Dwrite(dataset, H5T_STD_REF, H5S_ALL, H5S_ALL, P, &reference));
        CHECK(H5Rdestroy(&reference));
        CHECK(H5Dclose(dataset));
        CHECK(H5Ocopy(file, "first", file, "copy", P, P));
    } else if (*step == 'd') {
        CHECK(H5Ldelete(file, "first", P));
        churn(file);
    } else {
        hid_t dataset = CHECK(H5Dopen2(file, "copy", P));
        CHECK(H5Dread(dataset, H5T_STD_REF, H5S_ALL, H5S_ALL, P, &reference));
        EXPECT(H5Sget_select_npoints(H5Ropen_region(&reference, P, P)) == 5);
        CHECK(H5Rdestroy(&reference));
        CHECK(H5Dclose(dataset));
    }
}

/* An attribute that is open can be read after its deletion. */
static void open_attribute(const char *step, hid_t file)
{
    char *text = "still here";
    hid_t type = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(type, H5T_VARIABLE));
    if (*step == 'u') return;
    hid_t attribute = CHECK(*step == 'm' ? H5Acreate2(file, "a", type, H5Screate(H5S_SCALAR), P, P) : H5Aopen(file, "a", P));
    if (*step == 'm') CHECK(H5Awrite(attribute, type, &text));
    if (*step == 'd') CHECK(H5Adelete(file, "a")), churn(file);
    CHECK(H5Aread(attribute, type, &text));
    EXPECT(strcmp(text, "still here") == 0);
    CHECK(H5Aclose(attribute));
}

/* A copy has no link until it is whole, and H5KEEL_COMMIT_EVERY can commit meanwhile. */
static void long_copy(const char *step, hid_t file)
{
    if (*step == 'm') {
        hid_t group = CHECK(H5Gcreate2(file, "group", P, P, P));
        for (char name[] = "a"; *name <= 'z'; ++*name) add_numbers(group, name, 100000);
        CHECK(H5Gclose(group));
    }
    if (*step == 'd') CHECK(H5Ocopy(file, "group", file, "copy", P, P));
    if (*step == 'u') CHECK(H5Oclose(CHECK(H5Oopen(file, "copy/z", P))));
}

int main(int argc, char **argv)
{
    void (*cases[])(const char *, hid_t) = {shared_messages, copied_references, open_attribute, long_copy};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char name[] = {'0' + i, '.', 'h', '5', 0};
        hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
        if (cases[i] == shared_messages) {
            CHECK(H5Pset_shared_mesg_nindexes(fcpl, 1));
            CHECK(H5Pset_shared_mesg_index(fcpl, 0, H5O_SHMESG_ALL_FLAG, 1));
        }
        hid_t file = CHECK(*argv[1] == 'm' ? H5Fcreate(name, H5F_ACC_TRUNC, fcpl, P) : H5Fopen(name, H5F_ACC_RDWR, P));
        unsigned indexes;
        CHECK(H5Pget_shared_mesg_nindexes(CHECK(H5Fget_create_plist(file)), &indexes));
        EXPECT(indexes == (cases[i] == shared_messages));
        cases[i](argv[1], file);
        CHECK(H5Fclose(file));
    }
    return 0;
}
