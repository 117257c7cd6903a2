/* What a file takes under each upper version bound.
 * stock: 2 */
#include "check.h"

#define TRY(name, close, call) \
    do { \
        hid_t made; \
        H5E_BEGIN_TRY { made = (call); } H5E_END_TRY \
        printf(" %s %s", name, made < 0 ? "refused" : "made"); \
        if (made >= 0) CHECK(close(made)); \
    } while (0)

static hid_t commit(hid_t group, hid_t type)
{
    hid_t copy = CHECK(H5Tcopy(type));
    if (H5Tcommit2(group, "type", copy, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) >= 0) return copy;
    CHECK(H5Tclose(copy));
    return H5I_INVALID_HID;
}

int main(void)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(2), NULL)), fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    hid_t mapped = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_virtual(mapped, space, "absent", "data", space));
    hid_t types[] = {H5T_NATIVE_INT, H5T_STD_REF, H5T_NATIVE_FLOAT_COMPLEX, CHECK(H5Tvlen_create(H5T_NATIVE_FLOAT_COMPLEX))};
    for (H5F_libver_t high = H5F_LIBVER_V18; high <= H5F_LIBVER_LATEST; high++) {
        /* The bounds are those of the open, or set later. */
        CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_V18, high % 2 ? high : H5F_LIBVER_LATEST));
        hid_t file = CHECK(H5Fcreate("bounds.tmp", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
        if (high % 2 == 0) CHECK(H5Fset_libver_bounds(file, H5F_LIBVER_V18, high));
        printf("bound %d:", high);
        TRY("virtual", H5Dclose, H5Dcreate2(file, "virtual", H5T_NATIVE_INT, space, H5P_DEFAULT, mapped, H5P_DEFAULT));
        for (int n = 0; n < 4; n++) {
            hid_t group = CHECK(H5Gcreate2(file, (char[]){'a' + n, 0}, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
            printf("\nbound %d, type %d:", high, n);
            TRY("dataset", H5Dclose, H5Dcreate2(group, "data", types[n], space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
            TRY("attribute", H5Aclose, H5Acreate2(group, "note", types[n], space, H5P_DEFAULT, H5P_DEFAULT));
            TRY("named", H5Tclose, commit(group, types[n]));
            CHECK(H5Gclose(group));
        }
        putchar('\n');
        CHECK(H5Fclose(file));
    }
    return 0;
}
