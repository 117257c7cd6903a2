/* Selection iterators list the same byte ranges as stock's, under each limit.
 * stock: 2 */
#include "describe_space.h"

static void list(hid_t iterator, size_t most_runs, size_t most_elements)
{
    hsize_t offsets[64];
    size_t lengths[64], runs, elements;
    do {
        CHECK(H5Ssel_iter_get_seq_list(iterator, most_runs, most_elements, &runs, &elements, offsets, lengths));
        printf(" [%zu:", elements);
        for (size_t i = 0; i < runs; i++) printf(" %llu+%zu", (unsigned long long)offsets[i], lengths[i]);
        printf("]");
    } while (runs > 0);
    printf("\n");
}

int main(void)
{
    const hsize_t *dims = DIMS(6, 7);
    hid_t spaces[] = {
        CHECK(H5Screate(H5S_SCALAR)),
        CHECK(H5Screate_simple(2, dims, NULL)),
        new_hyperslab(2, dims, DIMS(0, 0), NULL, DIMS(0, 0), NULL),
        new_hyperslab(2, dims, DIMS(1, 0), DIMS(3, 1), DIMS(2, 7), DIMS(2, 1)),
        new_hyperslab(2, dims, DIMS(0, 0), DIMS(2, 3), DIMS(2, 2), DIMS(1, 2)),
        new_hyperslab(2, dims, DIMS(1, 1), NULL, DIMS(3, 3), NULL),
        new_points(2, dims, 5, DIMS(4, 4, 4, 5, 1, 1, 3, 0, 0, 2)),
    };
    CHECK(H5Soffset_simple(spaces[4], SIGNED(1, 1)));
    CHECK(H5Sselect_hyperslab(spaces[5], H5S_SELECT_XOR, DIMS(2, 2), NULL, DIMS(3, 4), NULL));
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++)
        for (unsigned flags = 0; flags <= H5S_SEL_ITER_GET_SEQ_LIST_SORTED; flags++) {
            hid_t iterator = CHECK(H5Ssel_iter_create(spaces[i], 4, flags));
            list(iterator, 0, 100);
            list(iterator, 64, 100);
            CHECK(H5Ssel_iter_reset(iterator, spaces[i]));
            list(iterator, 64, 5);
            CHECK(H5Ssel_iter_reset(iterator, spaces[3]));
            list(iterator, 1, 100);
            CHECK(H5Ssel_iter_close(iterator));
            FAILS(H5Ssel_iter_close(iterator));
        }

    size_t count;
    FAILS(H5Ssel_iter_create(spaces[1], 0, 0));
    FAILS(H5Ssel_iter_create(spaces[1], 4, 0xff));
    FAILS(H5Ssel_iter_close(spaces[1]));
    hid_t iterator = CHECK(H5Ssel_iter_create(spaces[1], 4, H5S_SEL_ITER_SHARE_WITH_DATASPACE));
    FAILS(H5Ssel_iter_get_seq_list(iterator, 1, 1, &count, &count, NULL, &count));
    FAILS(H5Ssel_iter_reset(iterator, H5S_ALL));
    CHECK(H5Ssel_iter_close(iterator));
    return 0;
}
