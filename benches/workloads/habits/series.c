/* A dataset grows a little at each step. */
#include "habits.h"

static Layout empty_series(const hsize_t *chunk, int flags) {
    static const hsize_t empty[] = {0}, unlimited[] = {H5S_UNLIMITED};
    return (Layout){1, empty, unlimited, chunk, .deflate = flags & DEFLATE};
}

/* Each step adds ten values to a much larger chunk. */
static void append(long n, int flags) {
    enum { STEP = 10 };
    Store store = create_store(empty_series(DIMS(16384), flags));
    int *values = first_values(n * STEP);
    for (long step = 0; step < n; step++) {
        CHECK(H5Dset_extent(store.dataset, DIMS((step + 1) * STEP)));
        put_together(store.dataset, DIMS(step * STEP), DIMS(STEP), values + step * STEP);
        end_step(&store, flags);
    }
    verify(store.dataset, n * STEP);
    close_store(store);
    free(values);
}

/* Each step adds a value and reads it back, as a logger with a live plot does. */
static void append_and_read_back(long n, int flags) {
    Store store = create_store(empty_series(DIMS(65536), flags));
    for (long step = 0; step < n; step++) {
        int stored = -1;
        CHECK(H5Dset_extent(store.dataset, DIMS(step + 1)));
        put(store.dataset, DIMS(step), DIMS(1), &(int){value(step)});
        get(store.dataset, DIMS(step), DIMS(1), &stored);
        EXPECT(stored == value(step));
    }
    verify(store.dataset, n);
    close_store(store);
}

/* Time runs along the last axis, so each step adds a chunk to every channel, in the middle of the index. */
static void append_sideways(long n, int flags) {
    enum { CHANNELS = 16, WIDTH = 64 };
    Store store = create_store(
        (Layout){2, DIMS(CHANNELS, 0), DIMS(CHANNELS, H5S_UNLIMITED), DIMS(1, WIDTH), .deflate = flags & DEFLATE});
    int samples[CHANNELS * WIDTH];
    for (long step = 0; step < n; step++) {
        CHECK(H5Dset_extent(store.dataset, DIMS(CHANNELS, (step + 1) * WIDTH)));
        for (long channel = 0; channel < CHANNELS; channel++)
            for (long i = 0; i < WIDTH; i++) samples[channel * WIDTH + i] = value((channel * n + step) * WIDTH + i);
        put_together(store.dataset, DIMS(0, step * WIDTH), DIMS(CHANNELS, WIDTH), samples);
        end_step(&store, flags);
    }
    verify(store.dataset, CHANNELS * n * WIDTH);
    close_store(store);
}

/* Each step adds a row and a column, as to a matrix of distances. The data grows as the square of n. */
static void grow_square(long n, int flags) {
    Store store = create_store((Layout){2, DIMS(0, 0), DIMS(H5S_UNLIMITED, H5S_UNLIMITED), DIMS(4, 4)});
    int *line = allocate(n, sizeof *line);
    for (long last = 0; last < n; last++) {
        CHECK(H5Dset_extent(store.dataset, DIMS(last + 1, last + 1)));
        for (long column = 0; column <= last; column++) line[column] = value(last * n + column);
        put_together(store.dataset, DIMS(last, 0), DIMS(1, last + 1), line);
        for (long row = 0; row <= last; row++) line[row] = value(row * n + last);
        put_together(store.dataset, DIMS(0, last), DIMS(last + 1, 1), line);
    }
    verify(store.dataset, n * n);
    close_store(store);
    free(line);
}

/* Each step adds one value to each of many open series. */
static void append_to_many(long n, int flags) {
    enum { SERIES = 200 };
    hid_t file = create_file(), series[SERIES];
    for (int i = 0; i < SERIES; i++)
        series[i] = create_dataset(file, numbered(i), H5T_NATIVE_INT, empty_series(DIMS(8192), flags));
    for (long step = 0; step < n; step++) {
        for (int i = 0; i < SERIES; i++) {
            CHECK(H5Dset_extent(series[i], DIMS(step + 1)));
            put_together(series[i], DIMS(step), DIMS(1), &(int){value(step)});
        }
        if (flags & FLUSH) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
    for (int i = 0; i < SERIES; i++) {
        verify(series[i], n);
        CHECK(H5Dclose(series[i]));
    }
    CHECK(H5Fclose(file));
}

const Habit series_habits[] = {
    {"append", append, 10000},
    {"append_deflate", append, 10000, DEFLATE},
    {"append_flush", append, 2000, FLUSH},
    {"append_flush_deflate", append, 2000, FLUSH | DEFLATE},
    {"append_reopen", append, 1000, REOPEN},
    {"append_reopen_deflate", append, 2000, REOPEN | DEFLATE},
    {"append_read_back_deflate", append_and_read_back, 3000, DEFLATE},
    {"sideways", append_sideways, 2000},
    {"sideways_flush", append_sideways, 300, FLUSH},
    {"sideways_flush_deflate", append_sideways, 200, FLUSH | DEFLATE},
    {"sideways_reopen", append_sideways, 300, REOPEN},
    {"square", grow_square, 400},
    {"many_series", append_to_many, 300, DEFLATE},
    {"many_series_flush", append_to_many, 8, DEFLATE | FLUSH},
    {NULL},
};
