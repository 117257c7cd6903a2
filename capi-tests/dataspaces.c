/* Extents, every kind of selection, the queries on them, and the refusal of bad arguments. */
#include "describe_space.h"

static void extents(void)
{
    for (H5S_class_t class = H5S_SCALAR; class <= H5S_NULL; class++) {
        hid_t space = CHECK(H5Screate(class));
        describe("created", space);
        describe_new("copy", H5Scopy(space));
        SHOW(H5Sis_simple(space));
        SHOW(H5Sget_simple_extent_npoints(space));
        if (class != H5S_SIMPLE) {
            FAILS(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0), NULL, DIMS(1), NULL));
            FAILS(H5Sselect_elements(space, H5S_SELECT_SET, 1, DIMS(0)));
            FAILS(H5Soffset_simple(space, SIGNED(0)));
        }
        CHECK(H5Sset_extent_simple(space, 2, DIMS(3, 0), DIMS(H5S_UNLIMITED, 4)));
        describe_new("given an extent", space);
    }
    describe_new("rank 0", H5Screate_simple(0, NULL, NULL));

    hid_t space = new_hyperslab(2, DIMS(6, 6), DIMS(1, 1), NULL, DIMS(4, 2), NULL);
    hid_t other = CHECK(H5Screate_simple(2, DIMS(6, 6), DIMS(6, 7)));
    SHOW(H5Sextent_equal(space, other));
    CHECK(H5Soffset_simple(space, SIGNED(1, -1)));
    CHECK(H5Sextent_copy(space, other));
    SHOW(H5Sextent_equal(space, other));
    describe("extent copied", space);
    CHECK(H5Sselect_copy(other, space));
    describe("selection copied", other);
    CHECK(H5Sset_extent_simple(space, 2, DIMS(3, 3), NULL));
    describe("shrunk", space);
    CHECK(H5Sselect_all(space));
    CHECK(H5Sset_extent_none(space));
    SHOW(H5Sget_simple_extent_type(space));
    SHOW(H5Sget_simple_extent_npoints(space));
    describe_new("past 32 bits", H5Screate_simple(2, DIMS(1ull << 33, 1 << 20), NULL));

    FAILS(H5Screate(H5S_NO_CLASS));
    FAILS(H5Screate_simple(-1, DIMS(1), NULL));
    FAILS(H5Screate_simple(H5S_MAX_RANK + 1, (hsize_t[H5S_MAX_RANK + 1]){1}, NULL));
    FAILS(H5Screate_simple(1, NULL, NULL));
    FAILS(H5Screate_simple(1, DIMS(H5S_UNLIMITED), NULL));
    FAILS(H5Screate_simple(1, DIMS(5), DIMS(4)));
    CHECK(H5Sclose(space));
    FAILS(H5Sclose(space));
    FAILS(H5Scopy(space));
    FAILS(H5Sextent_equal(other, H5S_ALL));
    FAILS(H5Sget_simple_extent_ndims(H5E_ERR_CLS));
}

/* Each operator on each kind of selection, with an ordinary, an empty and an unlimited operand. */
static void operators(void)
{
    const hsize_t *dims = DIMS(8, 9), counts[] = {2, 0, H5S_UNLIMITED};
    hid_t from[] = {
        CHECK(H5Screate_simple(2, dims, NULL)),
        new_hyperslab(2, dims, DIMS(0, 0), NULL, DIMS(0, 1), NULL),
        new_points(2, dims, 1, DIMS(2, 2)),
        new_hyperslab(2, dims, DIMS(2, 0), NULL, DIMS(4, 3), NULL),
        new_hyperslab(2, dims, DIMS(0, 1), DIMS(3, 1), DIMS(H5S_UNLIMITED, 1), DIMS(2, 3)),
    };
    for (int f = 0; f < 5; f++)
        for (int c = 0; c < 3; c++)
            for (H5S_seloper_t op = H5S_SELECT_SET; op <= H5S_SELECT_NOTA; op++) {
                hid_t space = CHECK(H5Scopy(from[f]));
                herr_t status;
                H5E_BEGIN_TRY
                {
                    status = H5Sselect_hyperslab(space, op, DIMS(1, 2), DIMS(3, 1), DIMS(counts[c], 1), DIMS(2, 4));
                }
                H5E_END_TRY
                printf("from %d, count %d, operator %d ", f, c, op);
                if (status < 0) puts("fails");
                else describe_new("gives", space);
            }

    hid_t space = from[3], other = new_hyperslab(2, dims, DIMS(3, 2), NULL, DIMS(5, 5), NULL);
    for (H5S_seloper_t op = H5S_SELECT_OR; op <= H5S_SELECT_NOTA; op++) {
        describe_new("with a hyperslab", H5Scombine_hyperslab(space, op, DIMS(3, 1), NULL, DIMS(1, 1), DIMS(4, 6)));
        describe_new("with a selection", H5Scombine_select(space, op, other));
        hid_t copy = CHECK(H5Scopy(space));
        CHECK(H5Smodify_select(copy, op, other));
        describe_new("modified", copy);
    }
    FAILS(H5Scombine_select(space, H5S_SELECT_SET, other));
    FAILS(H5Scombine_select(space, H5S_SELECT_OR, from[0]));
    FAILS(H5Smodify_select(from[2], H5S_SELECT_OR, space));
    FAILS(H5Smodify_select(space, H5S_SELECT_OR, new_hyperslab(1, dims, DIMS(0), NULL, DIMS(1), NULL)));
    FAILS(H5Sselect_hyperslab(space, H5S_SELECT_APPEND, DIMS(0, 0), NULL, DIMS(1, 1), NULL));
    FAILS(H5Sselect_hyperslab(space, H5S_SELECT_SET, NULL, NULL, DIMS(1, 1), NULL));
    FAILS(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0, 0), NULL, NULL, NULL));
    FAILS(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0, 0), DIMS(1, 0), DIMS(1, 1), NULL));
    FAILS(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0, 0), DIMS(2, 2), DIMS(2, 2), DIMS(2, 3)));
    FAILS(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0, 0), NULL, DIMS(H5S_UNLIMITED, H5S_UNLIMITED), NULL));
    describe("after refusals", space);
}

static void points_and_offsets(void)
{
    hsize_t list[8] = {0};
    hid_t space = new_points(2, DIMS(5, 5), 2, DIMS(3, 1, 1, 4));
    CHECK(H5Sselect_elements(space, H5S_SELECT_PREPEND, 2, DIMS(2, 2, 4, 3)));
    CHECK(H5Sselect_elements(space, H5S_SELECT_APPEND, 1, DIMS(3, 1)));
    CHECK(H5Sget_select_elem_pointlist(space, 1, 3, list));
    print_list("some", list, 8);
    FAILS(H5Sselect_elements(space, H5S_SELECT_OR, 1, DIMS(0, 0)));
    FAILS(H5Sselect_elements(space, H5S_SELECT_SET, 0, DIMS(0, 0)));
    FAILS(H5Sselect_elements(space, H5S_SELECT_SET, 1, NULL));
    FAILS(H5Sget_select_elem_pointlist(space, 0, 1, NULL));
    FAILS(H5Sget_select_hyper_blocklist(space, 0, 1, list));
    FAILS(H5Sget_select_bounds(space, list, NULL));

    hid_t slab = new_hyperslab(2, DIMS(5, 5), DIMS(1, 1), DIMS(2, 2), DIMS(2, 2), DIMS(1, 2));
    CHECK(H5Sget_select_hyper_blocklist(slab, 1, 2, list));
    print_list("some", list, 8);
    for (int i = 0; i < 2; i++, space = slab) {
        /* An offset of 1 is left out: stock takes a point just past the end for valid. */
        for (hssize_t by = -2; by <= 2; by += by == 0 ? 2 : 1) {
            CHECK(H5Soffset_simple(space, SIGNED(0, by)));
            describe("offset", space);
        }
        CHECK(H5Soffset_simple(space, SIGNED(0, 0)));
        FAILS(H5Sselect_adjust(space, SIGNED(2, 0)));
        FAILS(H5Sselect_adjust(space, NULL));
        CHECK(H5Sselect_adjust(space, SIGNED(1, -3)));
        printf("adjusted:");
        CHECK(H5Sget_select_bounds(space, list, list + 2));
        print_list("bounds", list, 4);
        SHOW(H5Sselect_intersect_block(space, DIMS(0, 0), DIMS(9, 3)));
        SHOW(H5Sselect_intersect_block(space, DIMS(2, 4), DIMS(2, 4)));
        FAILS(H5Sselect_intersect_block(space, DIMS(2, 4), DIMS(1, 4)));
    }
}

static void shapes(void)
{
    hid_t spaces[] = {
        CHECK(H5Screate(H5S_SCALAR)),
        CHECK(H5Screate_simple(1, DIMS(6), NULL)),
        CHECK(H5Screate_simple(2, DIMS(2, 3), NULL)),
        CHECK(H5Screate_simple(2, DIMS(6, 1), NULL)),
        new_hyperslab(3, DIMS(4, 4, 9), DIMS(2, 1, 3), NULL, DIMS(1, 2, 3), NULL),
        new_hyperslab(2, DIMS(4, 9), DIMS(2, 1), NULL, DIMS(1, 6), NULL),
        new_hyperslab(1, DIMS(9), DIMS(1), DIMS(2), DIMS(3), NULL),
        new_points(2, DIMS(4, 9), 3, DIMS(1, 2, 1, 4, 1, 6)),
        new_points(1, DIMS(9), 3, DIMS(0, 2, 4)),
        new_points(1, DIMS(9), 3, DIMS(4, 2, 0)),
        new_points(2, DIMS(4, 9), 1, DIMS(3, 3)),
    };
    int count = sizeof spaces / sizeof *spaces;
    for (int i = 0; i < count; i++) {
        printf("shape %d:", i);
        for (int j = 0; j < count; j++) printf(" %d", H5Sselect_shape_same(spaces[i], spaces[j]));
        printf("\n");
    }
    hid_t endless = new_hyperslab(1, DIMS(9), DIMS(1), DIMS(3), DIMS(H5S_UNLIMITED), DIMS(2));
    SHOW(H5Sselect_shape_same(endless, CHECK(H5Scopy(endless))));
    SHOW(H5Sselect_shape_same(endless, new_hyperslab(1, DIMS(9), DIMS(2), DIMS(3), DIMS(H5S_UNLIMITED), DIMS(2))));
    SHOW(H5Sselect_shape_same(endless, new_hyperslab(1, DIMS(9), DIMS(1), DIMS(4), DIMS(H5S_UNLIMITED), DIMS(2))));
}

int main(void)
{
    extents();
    operators();
    points_and_offsets();
    shapes();
    return 0;
}
