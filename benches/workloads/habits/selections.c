/* A selection in a large image is built from n pieces, and then read. */
#include "habits.h"

enum {
    IN_ORDER = OWN_FLAG,           /* The pieces come in row-major order, instead of at random. */
    BOXES = OWN_FLAG << 1,         /* The pieces are 3 by 3 elements, instead of single ones. */
    SUBTRACT = OWN_FLAG << 2,      /* The pieces are taken from the whole image, instead of added to nothing. */
    COUNT_POINTS = OWN_FLAG << 3,  /* Each step asks how many elements are selected. */
    ONE_AT_A_TIME = OWN_FLAG << 4, /* Each point is appended by a call of its own. */
};

enum { SIDE = 2000, ELEMENTS = SIDE * SIDE };

static Store open_image(void) {
    prepare_store((Layout){2, DIMS(SIDE, SIDE), .chunk = DIMS(100, 100)});
    begin_measuring();
    return open_store(H5F_ACC_RDONLY);
}

/* The margin leaves room for a box. */
static void pick_corner(hsize_t corner[2]) {
    corner[0] = pick(SIDE - 4);
    corner[1] = pick(SIDE - 4);
}

/* Returns the selected values, which the caller frees, and closes the selection. */
static int *read_selection(hid_t dataset, hid_t selection) {
    hsize_t count = CHECK(H5Sget_select_npoints(selection));
    int *values = allocate(count, sizeof *values);
    hid_t in_memory = CHECK(H5Screate_simple(1, &count, NULL));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, in_memory, selection, H5P_DEFAULT, values));
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(selection));
    return values;
}

static void combine_hyperslabs(long n, int flags) {
    Store store = open_image();
    hid_t selection = CHECK(H5Dget_space(store.dataset));
    bool *selected = allocate(ELEMENTS, sizeof *selected), adding = !(flags & SUBTRACT);
    if (adding) {
        CHECK(H5Sselect_none(selection));
    } else {
        memset(selected, true, ELEMENTS * sizeof *selected);
        CHECK(H5Sselect_hyperslab(selection, H5S_SELECT_SET, DIMS(0, 0), NULL, DIMS(SIDE, SIDE), NULL));
    }

    H5S_seloper_t operation = adding ? H5S_SELECT_OR : H5S_SELECT_NOTB;
    hsize_t width = flags & BOXES ? 3 : 1, position = 0;
    for (long i = 0; i < n; i++) {
        hsize_t corner[2];
        pick_corner(corner);
        if (flags & IN_ORDER) {
            position += 2 + pick(20);
            /* The image is full at about seventy times the usual scale. */
            if (position >= ELEMENTS) break;
            corner[0] = position / SIDE;
            corner[1] = position % SIDE;
        }
        CHECK(H5Sselect_hyperslab(selection, operation, corner, NULL, DIMS(width, width), NULL));
        if (flags & COUNT_POINTS) EXPECT(H5Sget_select_npoints(selection) == i + 1);
        for (hsize_t y = corner[0]; y < corner[0] + width; y++)
            for (hsize_t x = corner[1]; x < corner[1] + width; x++) selected[y * SIDE + x] = adding;
    }

    int *values = read_selection(store.dataset, selection);
    for (long i = 0, next = 0; i < ELEMENTS; i++)
        if (selected[i]) EXPECT(values[next++] == value(i));
    close_store(store);
    free(values);
    free(selected);
}

static void select_points(long n, int flags) {
    Store store = open_image();
    hid_t selection = CHECK(H5Dget_space(store.dataset));
    hsize_t(*points)[2] = allocate(n, sizeof *points);
    CHECK(H5Sselect_none(selection));
    for (long i = 0; i < n; i++) {
        pick_corner(points[i]);
        if (flags & ONE_AT_A_TIME) CHECK(H5Sselect_elements(selection, H5S_SELECT_APPEND, 1, points[i]));
    }
    if (!(flags & ONE_AT_A_TIME)) CHECK(H5Sselect_elements(selection, H5S_SELECT_SET, n, *points));

    int *values = read_selection(store.dataset, selection);
    for (long i = 0; i < n; i++) EXPECT(values[i] == value(points[i][0] * SIDE + points[i][1]));
    close_store(store);
    free(values);
    free(points);
}

const Habit selection_habits[] = {
    {"or_ordered", combine_hyperslabs, 5000, IN_ORDER},
    {"or_counted", combine_hyperslabs, 5000, IN_ORDER | COUNT_POINTS},
    {"or_random", combine_hyperslabs, 3000},
    {"or_boxes", combine_hyperslabs, 2000, BOXES},
    {"notb", combine_hyperslabs, 2000, SUBTRACT},
    {"points", select_points, 100000},
    {"points_appended", select_points, 20000, ONE_AT_A_TIME},
    {NULL},
};
