/* A selection in a file dataspace of another shape picks the elements of an unchunked dataset by their row-major places
 * in that dataspace. In a chunked dataset it picks them by their coordinates. */
#include "check.h"

enum { ROWS = 6, COLUMNS = 8 };

static hid_t shaped(int rank, const hsize_t *dims)
{
    return CHECK(H5Screate_simple(rank, dims, NULL));
}

static hid_t slab(hid_t space, const hsize_t *start, const hsize_t *stride, const hsize_t *count)
{
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, count, NULL));
    return space;
}

/* Shows what the selection reads, and where a write through it lands. */
static void try(hid_t dataset, hid_t in_file)
{
    int values[ROWS * COLUMNS], count = (int)CHECK(H5Sget_select_npoints(in_file));
    for (int i = 0; i < ROWS * COLUMNS; i++) values[i] = i;
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    hid_t in_memory = shaped(1, DIMS(count));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, in_memory, in_file, H5P_DEFAULT, values));
    for (int i = 0; i < count; i++) printf("%d ", values[i]), values[i] = -1 - i;
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, H5P_DEFAULT, values));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        if (values[i] != i) printf(" [%d] %d", i, values[i]);
    puts("");
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("parts.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const char *names[] = {"contiguous", "compact", "chunked"};
    for (int kind = 0; kind < 3; kind++) {
        hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = shaped(2, DIMS(ROWS, COLUMNS));
        if (kind == 1) CHECK(H5Pset_layout(dcpl, H5D_COMPACT));
        if (kind == 2) CHECK(H5Pset_chunk(dcpl, 2, DIMS(2, 3)));
        hid_t dataset = CHECK(H5Dcreate2(file, names[kind], H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
        puts(names[kind]);
        hid_t points = shaped(2, DIMS(5, 5)), moved = slab(shaped(2, DIMS(4, 6)), DIMS(0, 0), NULL, DIMS(2, 2));
        CHECK(H5Sselect_elements(points, H5S_SELECT_SET, 3, DIMS(4, 1, 0, 2, 2, 2)));
        CHECK(H5Soffset_simple(moved, (const hssize_t[]){1, 3}));
        try(dataset, points);
        try(dataset, moved);
        try(dataset, slab(shaped(2, DIMS(8, 6)), DIMS(1, 1), DIMS(2, 2), DIMS(3, 2)));
        try(dataset, slab(shaped(2, DIMS(20, COLUMNS)), DIMS(4, 2), NULL, DIMS(2, 3)));
        if (kind < 2) {
            try(dataset, shaped(2, DIMS(3, 5)));
            try(dataset, slab(shaped(1, DIMS(ROWS * COLUMNS)), DIMS(5), NULL, DIMS(22)));
            try(dataset, slab(shaped(3, DIMS(2, 3, 4)), DIMS(0, 1, 1), NULL, DIMS(2, 2, 2)));
            try(dataset, CHECK(H5Screate(H5S_SCALAR)));
        }
        CHECK(H5Dclose(dataset));
    }
    CHECK(H5Fclose(file));
    return 0;
}
