/* The small steps of which the habits are made. */
#include "habits.h"

/* benches/habits.py looks for these two phrases, because mpiexec does not always pass on the exit status. */
void stop(int status, const char *text, const char *file, int line) {
    const char *slash = strrchr(file, '/'), *reason = status == EXIT_WRONG_VALUE ? "wrong value" : "call failed";
    fprintf(stderr, "%s at %s:%d: %s\n", reason, slash ? slash + 1 : file, line, text);
    /* The library's exit handler could wait for ever for the other ranks. */
    _Exit(status);
}

void *allocate(long count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) stop(EXIT_FAILURE, "calloc", __FILE__, __LINE__);
    return memory;
}

int *first_values(long count) {
    int *values = allocate(count, sizeof *values);
    for (long i = 0; i < count; i++) values[i] = value(i);
    return values;
}

/* This is Marsaglia's xorshift generator. */
long pick(long limit) {
    static unsigned long long state = 88172645463325252ull;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state % limit;
}

const char *numbered(long number) {
    static char name[32];
    snprintf(name, sizeof name, "n%07ld", number);
    return name;
}

hid_t create_file(void) { return CHECK(H5Fcreate(job.path, H5F_ACC_TRUNC, H5P_DEFAULT, job.file_access)); }

hid_t open_file(unsigned access) { return CHECK(H5Fopen(job.path, access, job.file_access)); }

hid_t end_file_step(hid_t file, int flags) {
    if (flags & FLUSH) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    if (!(flags & REOPEN)) return file;
    CHECK(H5Fclose(file));
    return open_file(H5F_ACC_RDWR);
}

hid_t create_dataset(hid_t location, const char *name, hid_t type, Layout layout) {
    hid_t creation = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t space = CHECK(H5Screate_simple(layout.rank, layout.dims, layout.max_dims));
    if (layout.chunk) CHECK(H5Pset_chunk(creation, layout.rank, layout.chunk));
    if (layout.deflate) CHECK(H5Pset_deflate(creation, 1));
    hid_t dataset = CHECK(H5Dcreate2(location, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    CHECK(H5Sclose(space));
    CHECK(H5Pclose(creation));
    return dataset;
}

hid_t variable_string_type(void) {
    hid_t type = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(type, H5T_VARIABLE));
    return type;
}

Store create_store(Layout layout) {
    hid_t file = create_file();
    return (Store){file, create_dataset(file, "d", H5T_NATIVE_INT, layout)};
}

void prepare_store(Layout layout) {
    long count = 1;
    for (int axis = 0; axis < layout.rank; axis++) count *= layout.dims[axis];
    int *values = first_values(count);
    Store store = create_store(layout);
    CHECK(H5Dwrite(store.dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, job.collective, values));
    close_store(store);
    free(values);
}

Store open_store(unsigned access) {
    hid_t file = open_file(access);
    return (Store){file, CHECK(H5Dopen2(file, "d", H5P_DEFAULT))};
}

void end_step(Store *store, int flags) {
    if (flags & REOPEN) CHECK(H5Dclose(store->dataset));
    store->file = end_file_step(store->file, flags);
    if (flags & REOPEN) store->dataset = CHECK(H5Dopen2(store->file, "d", H5P_DEFAULT));
}

void close_store(Store store) {
    CHECK(H5Dclose(store.dataset));
    CHECK(H5Fclose(store.file));
}

void transfer_box(Direction direction, hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *count,
                  hid_t transfer, void *values) {
    hid_t in_file = CHECK(H5Dget_space(dataset));
    hid_t in_memory = CHECK(H5Screate_simple(H5Sget_simple_extent_ndims(in_file), count, NULL));
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL));
    if (direction == WRITE) CHECK(H5Dwrite(dataset, type, in_memory, in_file, transfer, values));
    else CHECK(H5Dread(dataset, type, in_memory, in_file, transfer, values));
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(in_file));
}

void get(hid_t dataset, const hsize_t *start, const hsize_t *count, int *values) {
    transfer_box(READ, dataset, H5T_NATIVE_INT, start, count, H5P_DEFAULT, values);
}

void put(hid_t dataset, const hsize_t *start, const hsize_t *count, int *values) {
    transfer_box(WRITE, dataset, H5T_NATIVE_INT, start, count, H5P_DEFAULT, values);
}

void put_together(hid_t dataset, const hsize_t *start, const hsize_t *count, int *values) {
    transfer_box(WRITE, dataset, H5T_NATIVE_INT, start, count, job.collective, values);
}

void verify(hid_t dataset, long count) {
    int *values = allocate(count, sizeof *values);
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (long i = 0; i < count; i++) EXPECT(values[i] == value(i));
    free(values);
}

void add_attribute(hid_t object, const char *name, int number) {
    hid_t scalar = CHECK(H5Screate(H5S_SCALAR));
    hid_t attribute = CHECK(H5Acreate2(object, name, H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Awrite(attribute, H5T_NATIVE_INT, &number));
    CHECK(H5Aclose(attribute));
    CHECK(H5Sclose(scalar));
}

int read_attribute(hid_t object, const char *name) {
    int number;
    hid_t attribute = CHECK(H5Aopen(object, name, H5P_DEFAULT));
    CHECK(H5Aread(attribute, H5T_NATIVE_INT, &number));
    CHECK(H5Aclose(attribute));
    return number;
}
