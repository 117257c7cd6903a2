/* H5Sencode gives stock's bytes in every format version, and H5Sdecode reads them back.
 * stock: 2 */
#include "describe_space.h"

/* With a negative list, this uses H5Sencode1. */
static herr_t encode(hid_t space, void *bytes, size_t *size, hid_t fapl)
{
    herr_t status;
    H5E_BEGIN_TRY { status = fapl < 0 ? H5Sencode1(space, bytes, size) : H5Sencode2(space, bytes, size, fapl); }
    H5E_END_TRY
    return status;
}

static void show(hid_t space, hid_t fapl)
{
    unsigned char bytes[1024] = {0};
    size_t size = 3;
    if (encode(space, bytes, &size, fapl) < 0) {
        puts("refused");
        return;
    }
    EXPECT(size <= sizeof bytes && bytes[0] == 0);
    CHECK(encode(space, bytes, &size, fapl));
    for (size_t i = 0; i < size; i++) printf("%02x", bytes[i]);
    describe_new("\ndecoded", H5Sdecode(bytes));
    bytes[0] = 2;
    FAILS(H5Sdecode(bytes));
}

int main(void)
{
    const hsize_t *small = DIMS(20, 30), *large = DIMS(1ull << 40, 9), far = 1ull << 35;
    hid_t spaces[] = {
        new_hyperslab(2, small, DIMS(1, 1), NULL, DIMS(3, 3), NULL),
        new_hyperslab(2, large, DIMS(70000, 1), NULL, DIMS(3, 3), NULL),
        new_hyperslab(2, large, DIMS(far, 1), NULL, DIMS(3, 3), NULL),
        CHECK(H5Screate(H5S_SCALAR)),
        CHECK(H5Screate(H5S_NULL)),
        CHECK(H5Screate_simple(2, small, DIMS(H5S_UNLIMITED, 40))),
        new_hyperslab(2, small, DIMS(0, 0), NULL, DIMS(0, 0), NULL),
        new_hyperslab(2, small, DIMS(1, 2), DIMS(4, 2), DIMS(2, 3), DIMS(3, 2)),
        new_hyperslab(2, small, DIMS(1, 2), DIMS(4, 5), DIMS(2, 3), DIMS(3, 2)),
        new_hyperslab(2, large, DIMS(0, 0), NULL, DIMS(65535, 1), NULL),
        new_hyperslab(2, large, DIMS(5, 2), DIMS(4, 5), DIMS(far, 1), DIMS(3, 2)),
        new_hyperslab(2, small, DIMS(1, 2), DIMS(4, 1), DIMS(H5S_UNLIMITED, 1), DIMS(3, 2)),
        new_hyperslab(2, small, DIMS(1, 2), NULL, DIMS(1, 1), DIMS(H5S_UNLIMITED, 2)),
        new_hyperslab(2, small, DIMS(1, 2), NULL, DIMS(H5S_UNLIMITED, 1), DIMS(1, 1)),
        new_points(2, small, 3, DIMS(9, 9, 0, 1, 9, 9)),
        new_points(2, large, 2, DIMS(70000, 1, 0, 0)),
        new_points(2, large, 2, DIMS(far, 1, 0, 0)),
    };
    for (int i = 0; i < 3; i++) CHECK(H5Sselect_hyperslab(spaces[i], H5S_SELECT_OR, DIMS(2, 2), NULL, DIMS(4, 5), NULL));

    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++) {
        printf("dataspace %zu\n", i);
        show(spaces[i], -1);
        show(spaces[i], H5P_DEFAULT);
        for (H5F_libver_t low = H5F_LIBVER_V18; low <= H5F_LIBVER_V114; low++)
            for (H5F_libver_t high = low; high <= H5F_LIBVER_V114; high++) {
                CHECK(H5Pset_libver_bounds(fapl, low, high));
                printf("bounds %d to %d: ", low, high);
                show(spaces[i], fapl);
            }
    }
    FAILS(H5Sdecode(NULL));
    return 0;
}
