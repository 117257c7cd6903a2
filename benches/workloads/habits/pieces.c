/* A dataset of a fixed size is read or written in small pieces. */
#include "habits.h"

enum {
    BY_COLUMNS = OWN_FLAG, /* The table is read a column at a time, instead of a row at a time. */
};

/* A chunk of this many integers, 400 KB, fits in stock's default cache. */
enum { ELEMENT_CHUNK = 100000 };

static void read_elements(long n, int flags) {
    enum { LENGTH = 1000000 };
    prepare_store((Layout){1, DIMS(LENGTH), .chunk = flags & CHUNKED ? DIMS(ELEMENT_CHUNK) : NULL,
                           .deflate = flags & DEFLATE});
    begin_measuring();
    Store store = open_store(H5F_ACC_RDONLY);
    for (long i = 0; i < n; i++) {
        int element;
        get(store.dataset, DIMS(i % LENGTH), DIMS(1), &element);
        EXPECT(element == value(i % LENGTH));
    }
    close_store(store);
}

static void write_elements(long n, int flags) {
    Layout contiguous = {1, DIMS(n)};
    Layout chunked = {1, DIMS(n), DIMS(H5S_UNLIMITED), DIMS(ELEMENT_CHUNK), .deflate = flags & DEFLATE};
    Store store = create_store(flags & CHUNKED ? chunked : contiguous);
    for (long i = 0; i < n; i++) put(store.dataset, DIMS(i), DIMS(1), &(int){value(i)});
    verify(store.dataset, n);
    close_store(store);
}

/* A histogram is kept in the file: each step reads a bin, adds one and writes it. */
static void increment(long n, int flags) {
    enum { BINS = 1000 };
    Store store = create_store(
        (Layout){1, DIMS(BINS), .chunk = flags & CHUNKED ? DIMS(BINS) : NULL, .deflate = flags & DEFLATE});
    int expected[BINS] = {0}, stored[BINS];
    for (long i = 0; i < n; i++) {
        long bin = pick(BINS);
        int count;
        get(store.dataset, DIMS(bin), DIMS(1), &count);
        EXPECT(count == expected[bin]);
        expected[bin] = ++count;
        put(store.dataset, DIMS(bin), DIMS(1), &count);
    }
    CHECK(H5Dread(store.dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored));
    EXPECT(!memcmp(expected, stored, sizeof stored));
    close_store(store);
}

/* Opens the dataset, which has `count` integers, with a chunk cache of 256 MiB times the scale. */
static hid_t open_with_large_cache(hid_t file, long count) {
    size_t bytes = (256 << 20) * job.scale, least = 2 * count * sizeof(int);
    hid_t access = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    /* A cube does not shrink with the scale, and the point of these cases is that the cache holds it. */
    CHECK(H5Pset_chunk_cache(access, 10007, bytes > least ? bytes : least, 0.75));
    hid_t dataset = CHECK(H5Dopen2(file, "d", access));
    CHECK(H5Pclose(access));
    return dataset;
}

enum { SLICE_SIDE = 256, SLICE = SLICE_SIDE * SLICE_SIDE };

/* Prepares and opens a cube whose chunks are as deep as it is, so that every slice touches every chunk. */
static Store open_cube(long depth, unsigned access, int flags) {
    prepare_store(
        (Layout){3, DIMS(depth, SLICE_SIDE, SLICE_SIDE), .chunk = DIMS(depth, 32, 32), .deflate = flags & DEFLATE});
    begin_measuring();
    hid_t file = open_file(access);
    return (Store){file, open_with_large_cache(file, depth * SLICE)};
}

/* The slices of a cube of 32 MiB are read. */
static void read_slices(long n, int flags) {
    enum { DEPTH = 128 };
    Store store = open_cube(DEPTH, H5F_ACC_RDONLY, flags);
    int *slice = allocate(SLICE, sizeof *slice);
    for (long step = 0; step < n; step++) {
        long z = step % DEPTH;
        get(store.dataset, DIMS(z, 0, 0), DIMS(1, SLICE_SIDE, SLICE_SIDE), slice);
        for (long i = 0; i < SLICE; i++) EXPECT(slice[i] == value(z * SLICE + i));
    }
    close_store(store);
    free(slice);
}

/* The slices of a cube of 8 MiB are overwritten. */
static void write_slices(long n, int flags) {
    enum { DEPTH = 32 };
    Store store = open_cube(DEPTH, H5F_ACC_RDWR, flags);
    int *slice = allocate(SLICE, sizeof *slice);
    for (long step = 0; step < n; step++) {
        long z = step % DEPTH;
        for (long i = 0; i < SLICE; i++) slice[i] = value(z * SLICE + i);
        put(store.dataset, DIMS(z, 0, 0), DIMS(1, SLICE_SIDE, SLICE_SIDE), slice);
    }
    verify(store.dataset, DEPTH * SLICE);
    close_store(store);
    free(slice);
}

/* A camera's frames of 1 MiB go into chunks that are as deep as there are frames. */
static void write_frames(long n, int flags) {
    enum { SIDE = 512, FRAME = SIDE * SIDE };
    Store store = create_store((Layout){3, DIMS(n, SIDE, SIDE), .chunk = DIMS(n, 64, 64), .deflate = flags & DEFLATE});
    CHECK(H5Dclose(store.dataset));
    store.dataset = open_with_large_cache(store.file, n * FRAME);
    int *frame = allocate(FRAME, sizeof *frame);
    for (long z = 0; z < n; z++) {
        for (long i = 0; i < FRAME; i++) frame[i] = value(z * FRAME + i);
        put(store.dataset, DIMS(z, 0, 0), DIMS(1, SIDE, SIDE), frame);
    }
    verify(store.dataset, n * FRAME);
    close_store(store);
    free(frame);
}

static void wait_for_all_ranks(void) {
    if (job.ranks > 1) MPI_Barrier(MPI_COMM_WORLD);
}

/* The ranks take turns at n small records, and write each independently, into a file that a serial program laid out.
 * The measurement begins at the close, where a library may have left the work of putting them together. */
static void close_after_records(long n, int flags) {
    enum { RECORD = 4 };
    if (job.rank == 0) {
        hid_t file = CHECK(H5Fcreate(job.path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
        close_store((Store){file, create_dataset(file, "d", H5T_NATIVE_INT, (Layout){1, DIMS(n * RECORD)})});
    }
    wait_for_all_ranks();
    Store store = open_store(H5F_ACC_RDWR);
    int *values = first_values(n * RECORD);
    for (long i = job.rank; i < n; i += job.ranks)
        put(store.dataset, DIMS(i * RECORD), DIMS(RECORD), values + i * RECORD);
    wait_for_all_ranks();

    begin_measuring();
    close_store(store);
    store = open_store(H5F_ACC_RDONLY);
    verify(store.dataset, n * RECORD);
    close_store(store);
    free(values);
}

/* The table is 1 MB, so all of its chunks fit in stock's default cache. */
enum { ROWS = 1000, COLUMNS = 250 };

static Layout table(int flags) {
    static const hsize_t dims[] = {ROWS, COLUMNS}, chunk[] = {125, 50};
    return (Layout){2, dims, .chunk = flags & CHUNKED ? chunk : NULL, .deflate = flags & DEFLATE};
}

static void read_lines(long n, int flags) {
    prepare_store(table(flags));
    begin_measuring();
    Store store = open_store(H5F_ACC_RDONLY);
    int line[ROWS];
    for (long i = 0; i < n; i++) {
        if (flags & BY_COLUMNS) {
            get(store.dataset, DIMS(0, i % COLUMNS), DIMS(ROWS, 1), line);
            for (long row = 0; row < ROWS; row++) EXPECT(line[row] == value(row * COLUMNS + i % COLUMNS));
        } else {
            get(store.dataset, DIMS(i % ROWS, 0), DIMS(1, COLUMNS), line);
            for (long column = 0; column < COLUMNS; column++)
                EXPECT(line[column] == value(i % ROWS * COLUMNS + column));
        }
    }
    close_store(store);
}

/* Every column is written at least once, however small the scale. */
static void write_columns(long n, int flags) {
    Store store = create_store(table(flags));
    int line[ROWS];
    for (long i = 0; i < n || i < COLUMNS; i++) {
        for (long row = 0; row < ROWS; row++) line[row] = value(row * COLUMNS + i % COLUMNS);
        put(store.dataset, DIMS(0, i % COLUMNS), DIMS(ROWS, 1), line);
    }
    verify(store.dataset, ROWS * COLUMNS);
    close_store(store);
}

/* The n tiles of an image, a chunk each, arrive in a random order. */
static void write_tiles(long n, int flags) {
    enum { TILE = 256 };
    Store store = create_store((Layout){1, DIMS(n * TILE), .chunk = DIMS(TILE), .deflate = flags & DEFLATE});
    int *values = first_values(n * TILE);
    long *order = allocate(n, sizeof *order);
    for (long i = 0; i < n; i++) {
        long other = pick(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (long i = 0; i < n; i++) {
        put_together(store.dataset, DIMS(order[i] * TILE), DIMS(TILE), values + order[i] * TILE);
        end_step(&store, flags);
    }
    verify(store.dataset, n * TILE);
    close_store(store);
    free(order);
    free(values);
}

const Habit piece_habits[] = {
    {"read_elements_contiguous", read_elements, 50000},
    {"read_elements_chunked", read_elements, 50000, CHUNKED},
    {"read_elements_deflate", read_elements, 50000, CHUNKED | DEFLATE},
    {"write_elements_contiguous", write_elements, 50000},
    {"write_elements_chunked", write_elements, 50000, CHUNKED},
    {"write_elements_deflate", write_elements, 50000, CHUNKED | DEFLATE},
    /* Several ranks would race for the same bins. */
    {"increment_contiguous", increment, 10000, SERIAL},
    {"increment_chunked", increment, 10000, SERIAL | CHUNKED},
    {"increment_deflate", increment, 5000, SERIAL | CHUNKED | DEFLATE},
    {"slices_cached", read_slices, 32},
    {"slices_cached_deflate", read_slices, 32, DEFLATE},
    {"slices_written", write_slices, 256},
    {"slices_written_deflate", write_slices, 32, DEFLATE},
    {"frames_deflate", write_frames, 32, DEFLATE},
    {"records_close", close_after_records, 20000},
    {"rows_read", read_lines, 5000, CHUNKED},
    {"columns_read", read_lines, 1000, CHUNKED | BY_COLUMNS},
    {"rows_read_deflate", read_lines, 5000, CHUNKED | DEFLATE},
    {"columns_written_contiguous", write_columns, 500},
    {"columns_written_chunked", write_columns, 500, CHUNKED},
    {"columns_written_deflate", write_columns, 1500, CHUNKED | DEFLATE},
    {"tiles", write_tiles, 10000},
    {"tiles_deflate", write_tiles, 10000, DEFLATE},
    {"tiles_flush", write_tiles, 1000, FLUSH},
    {"tiles_flush_deflate", write_tiles, 1000, FLUSH | DEFLATE},
    {"tiles_reopen", write_tiles, 1000, REOPEN},
    {NULL},
};
