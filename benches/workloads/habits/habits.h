/* What the files of habits share. main.c describes the program. */
#ifndef HABITS_H
#define HABITS_H

#include <hdf5.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These flags tell the variants of a habit apart. */
enum {
    CHUNKED = 1 << 0, /* The dataset has chunks, in a habit that would work without them. */
    DEFLATE = 1 << 1, /* The chunks are compressed. */
    FLUSH = 1 << 2,   /* The file is flushed after each step. */
    REOPEN = 1 << 3,  /* The file is closed and opened again after each step. */
    SERIAL = 1 << 4,  /* The habit would be a wrong program on several ranks. */
    /* A file numbers the flags that only it needs from here. */
    OWN_FLAG = 1 << 5,
};

typedef struct {
    const char *name;
    void (*run)(long n, int flags);
    long n; /* SCALE multiplies this. It is the number of steps, unless the habit says otherwise. */
    int flags;
} Habit;

/* Each list ends with an entry that has no name. */
extern const Habit piece_habits[], series_habits[], index_habits[], rewrite_habits[], group_habits[];
extern const Habit attribute_habits[], string_habits[], selection_habits[], file_habits[];

/* How the program was started. In a serial run both property lists are H5P_DEFAULT. */
typedef struct {
    const char *path;
    double scale;
    int rank, ranks;
    hid_t file_access, collective;
} Job;

extern Job job;

/* Starts the measurement afresh, so that what a habit has done so far counts as preparation. */
void begin_measuring(void);

enum { EXIT_USAGE = 2, EXIT_CALL_FAILED = 64, EXIT_WRONG_VALUE = 65 };

_Noreturn void stop(int status, const char *text, const char *file, int line);

static inline hid_t checked(hid_t result, const char *text, const char *file, int line) {
    if (result < 0) stop(EXIT_CALL_FAILED, text, file, line);
    return result;
}

#define CHECK(call) checked((call), #call, __FILE__, __LINE__)
#define EXPECT(truth) ((truth) ? (void)0 : stop(EXIT_WRONG_VALUE, #truth, __FILE__, __LINE__))
#define DIMS(...) ((const hsize_t[]){__VA_ARGS__})

/* Every dataset of integers ends up with this at each index, counted in row-major order. */
static inline int value(long index) { return index * 2654435761u >> 20 & 0xfff; }

/* Returns the first `count` values, which the caller frees. */
int *first_values(long count);
/* Returns zeroed memory, or stops the program. */
void *allocate(long count, size_t size);
/* Returns a number below `limit`, from a sequence that is the same in every run and on every rank. */
long pick(long limit);
/* Returns a name that sorts as its number does, and that lasts until the next call. */
const char *numbered(long number);

typedef struct {
    int rank;
    const hsize_t *dims;
    const hsize_t *max_dims; /* Without these the dataset cannot grow. */
    const hsize_t *chunk;    /* Without this the dataset is contiguous. */
    bool deflate;
} Layout;

hid_t create_file(void);
hid_t open_file(unsigned access);
/* Flushes or reopens the file if the flags say so, and returns the file that is then open. */
hid_t end_file_step(hid_t file, int flags);
hid_t create_dataset(hid_t location, const char *name, hid_t type, Layout layout);
hid_t variable_string_type(void);

/* Most habits use a file that holds one dataset, named "d". */
typedef struct {
    hid_t file, dataset;
} Store;

Store create_store(Layout layout);
/* Leaves a closed file whose dataset has all its values. */
void prepare_store(Layout layout);
Store open_store(unsigned access);
/* Flushes the file, or reopens it and its dataset, if the flags say so. */
void end_step(Store *store, int flags);
void close_store(Store store);

typedef enum { READ, WRITE } Direction;

void transfer_box(Direction direction, hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *count,
                  hid_t transfer, void *values);
/* These three transfer a box of integers. The last is collective in a parallel run. */
void get(hid_t dataset, const hsize_t *start, const hsize_t *count, int *values);
void put(hid_t dataset, const hsize_t *start, const hsize_t *count, int *values);
void put_together(hid_t dataset, const hsize_t *start, const hsize_t *count, int *values);
/* Reads the whole dataset, which has `count` elements, and checks every value. */
void verify(hid_t dataset, long count);

void add_attribute(hid_t object, const char *name, int number);
int read_attribute(hid_t object, const char *name);

#endif
