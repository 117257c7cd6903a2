/* A fixed number of small things is done to a dataset that has n chunks. Their cost should hardly depend on n. */
#include "habits.h"

enum {
    SHRINK = OWN_FLAG,      /* Each step drops the last chunk. */
    APPEND = OWN_FLAG << 1, /* Each step adds a chunk, after any shrink. */
};

enum { CHUNK = 16, STEPS = 300, RANDOM_READS = 30000 };

static Store open_indexed(long chunks) {
    prepare_store((Layout){1, DIMS(chunks * CHUNK), DIMS(H5S_UNLIMITED), DIMS(CHUNK), .deflate = true});
    begin_measuring();
    return open_store(H5F_ACC_RDWR);
}

static void verify_and_close(Store store, long chunks) {
    verify(store.dataset, chunks * CHUNK);
    close_store(store);
}

static void resize(long chunks, int flags) {
    Store store = open_indexed(chunks);
    for (long step = 0; step < STEPS; step++) {
        /* A small scale has fewer chunks than there are steps. */
        if (flags & SHRINK && chunks > 1) CHECK(H5Dset_extent(store.dataset, DIMS(--chunks * CHUNK)));
        if (flags & APPEND) {
            int values[CHUNK];
            long start = chunks++ * CHUNK;
            for (long i = 0; i < CHUNK; i++) values[i] = value(start + i);
            CHECK(H5Dset_extent(store.dataset, DIMS(start + CHUNK)));
            put(store.dataset, DIMS(start), DIMS(CHUNK), values);
        }
        end_step(&store, flags);
    }
    verify_and_close(store, chunks);
}

static void read_at_random(long chunks, int flags) {
    Store store = open_indexed(chunks);
    for (long step = 0; step < RANDOM_READS; step++) {
        int values[CHUNK];
        long start = pick(chunks) * CHUNK;
        get(store.dataset, DIMS(start), DIMS(CHUNK), values);
        EXPECT(values[3] == value(start + 3));
    }
    verify_and_close(store, chunks);
}

static void ask_for_size(long chunks, int flags) {
    Store store = open_indexed(chunks);
    for (long step = 0; step < STEPS; step++) EXPECT(H5Dget_storage_size(store.dataset) > 0);
    verify_and_close(store, chunks);
}

const Habit index_habits[] = {
    {"index_append", resize, 20000, APPEND | REOPEN},
    {"index_shrink", resize, 20000, SHRINK | FLUSH},
    {"index_shrink_append", resize, 20000, SHRINK | APPEND | REOPEN},
    {"index_random", read_at_random, 20000},
    {"index_size", ask_for_size, 20000},
    {NULL},
};
