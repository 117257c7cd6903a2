/* Drawn series of hyperslab operators give stock's block lists, regular forms and projections.
 * stock: 2 */
#include "describe_space.h"

static hid_t draw_selection(int rank, const hsize_t *dims)
{
    hid_t space = CHECK(H5Screate_simple(rank, dims, NULL));
    draw_hyperslab(space, H5S_SELECT_SET);
    for (hsize_t more = draw(4); more > 0; more--) draw_hyperslab(space, H5S_SELECT_OR + draw(5));
    return space;
}

int main(void)
{
    for (int round = 0; round < 600; round++) {
        int rank = 1 + round % 3;
        hsize_t dims[3], low[3], high[3];
        for (int d = 0; d < rank; d++) {
            dims[d] = 2 + draw(30 / rank);
            low[d] = draw(dims[d]);
            high[d] = low[d] + draw(3);
        }
        hid_t space = draw_selection(rank, dims), part = draw_selection(rank, dims);
        printf("round %d ", round);
        describe("drawn", space);
        SHOW(H5Sselect_intersect_block(space, low, high));

        hsize_t count = CHECK(H5Sget_select_npoints(space));
        hid_t line = new_hyperslab(2, DIMS(count + 1, 3), DIMS(1, 1), NULL, DIMS(count, 1), NULL);
        describe_new("onto a line", H5Sselect_project_intersection(space, line, part));
        CHECK(H5Sclose(line));
        CHECK(H5Sclose(part));
        CHECK(H5Sclose(space));
    }

    hid_t points = new_points(1, DIMS(9), 4, DIMS(7, 1, 4, 2)), all = CHECK(H5Screate_simple(1, DIMS(4), NULL));
    hid_t slab = new_hyperslab(1, DIMS(9), DIMS(1), NULL, DIMS(4), NULL);
    hid_t kinds[] = {points, all, slab};
    for (int i = 0; i < 27; i++) {
        /* Stock finds nothing in common with a list of points. */
        if (i % 3 == 0) continue;
        printf("kinds %d %d %d ", i / 9, i / 3 % 3, i % 3);
        describe_new("project", H5Sselect_project_intersection(kinds[i / 9], kinds[i / 3 % 3], kinds[i % 3]));
    }
    FAILS(H5Sselect_project_intersection(points, CHECK(H5Screate(H5S_SCALAR)), slab));
    FAILS(H5Sselect_project_intersection(points, all, CHECK(H5Screate_simple(2, DIMS(2, 2), NULL))));
    return 0;
}
