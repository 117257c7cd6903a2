/* Prints what the H5S queries say about a dataspace, and draws selections that are alike on every library. */
#ifndef DESCRIBE_SPACE_H
#define DESCRIBE_SPACE_H

#include "check.h"

#define SIGNED(...) ((const hssize_t[]){__VA_ARGS__})

/* A number below `limit`. */
static inline hsize_t draw(hsize_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % limit;
}

/* Applies a hyperslab that lies in the extent and is not empty. */
static inline void draw_hyperslab(hid_t space, H5S_seloper_t op)
{
    hsize_t dims[4], start[4], stride[4], count[4], block[4];
    int rank = CHECK(H5Sget_simple_extent_dims(space, dims, NULL));
    for (int d = 0; d < rank; d++) {
        start[d] = draw(dims[d] / 2 + 1) % dims[d];
        block[d] = 1 + draw(dims[d] - start[d]) % 4;
        stride[d] = block[d] + draw(3);
        count[d] = 1 + draw((dims[d] - start[d] - block[d]) / stride[d] + 1);
    }
    CHECK(H5Sselect_hyperslab(space, op, start, stride, count, block));
}

static inline void print_list(const char *name, const hsize_t *values, hsize_t count)
{
    printf(" %s", name);
    for (hsize_t i = 0; i < count; i++) printf("%c%lld", i ? ',' : '=', (long long)values[i]);
}

static inline void describe(const char *name, hid_t space)
{
    static hsize_t a[H5S_MAX_RANK], b[H5S_MAX_RANK], c[H5S_MAX_RANK], d[H5S_MAX_RANK], list[1 << 14];
    int rank = CHECK(H5Sget_simple_extent_dims(space, a, b));
    printf("%s: class=%d", name, H5Sget_simple_extent_type(space));
    print_list("dims", a, rank);
    print_list("max", b, rank);
    printf(" type=%d selected=%lld valid=%d", H5Sget_select_type(space), (long long)H5Sget_select_npoints(space),
           H5Sselect_valid(space));
    H5E_BEGIN_TRY
    {
        if (H5Sget_select_bounds(space, a, b) >= 0) print_list("low", a, rank), print_list("high", b, rank);
        if (H5Sis_regular_hyperslab(space) > 0) {
            CHECK(H5Sget_regular_hyperslab(space, a, b, c, d));
            print_list("start", a, rank), print_list("stride", b, rank);
            print_list("count", c, rank), print_list("block", d, rank);
        }
        hssize_t blocks = H5Sget_select_hyper_nblocks(space), points = H5Sget_select_elem_npoints(space);
        printf(" blocks=%lld points=%lld", (long long)blocks, (long long)points);
        if (blocks > 0 && blocks < 1000) {
            CHECK(H5Sget_select_hyper_blocklist(space, 0, blocks, list));
            print_list("corners", list, blocks * 2 * rank);
        } else if (points > 0) {
            CHECK(H5Sget_select_elem_pointlist(space, 0, points, list));
            print_list("list", list, points * rank);
        }
    }
    H5E_END_TRY
    printf("\n");
}

/* Describes a dataspace that a call has just returned, and closes it. */
static inline void describe_new(const char *name, hid_t space)
{
    describe(name, CHECK(space));
    CHECK(H5Sclose(space));
}

static inline hid_t new_hyperslab(int rank, const hsize_t *dims, const hsize_t *start, const hsize_t *stride,
                                  const hsize_t *count, const hsize_t *block)
{
    hid_t space = CHECK(H5Screate_simple(rank, dims, NULL));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, count, block));
    return space;
}

static inline hid_t new_points(int rank, const hsize_t *dims, size_t count, const hsize_t *coords)
{
    hid_t space = CHECK(H5Screate_simple(rank, dims, NULL));
    CHECK(H5Sselect_elements(space, H5S_SELECT_SET, count, coords));
    return space;
}

#endif
