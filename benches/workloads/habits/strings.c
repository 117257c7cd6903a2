/* A dataset of variable-length strings is written or read one string at a time. */
#include "habits.h"

enum {
    READ_BACK = OWN_FLAG, /* Each string is read as soon as it is written. Otherwise only the last one is. */
};

enum { LENGTH = 100 };

/* The strings last until the program ends, so that freeing them is not measured. */
static char **make_strings(long count) {
    char **strings = allocate(count, sizeof *strings);
    for (long i = 0; i < count; i++) {
        strings[i] = allocate(LENGTH + 1, 1);
        snprintf(strings[i], LENGTH + 1, "%0*ld", LENGTH, i);
    }
    return strings;
}

static Store create_string_store(hid_t type, long count) {
    hid_t file = create_file();
    return (Store){file, create_dataset(file, "d", type, (Layout){1, DIMS(count)})};
}

static void expect_string(hid_t dataset, hid_t type, long index, const char *expected) {
    char *stored;
    transfer_box(READ, dataset, type, DIMS(index), DIMS(1), H5P_DEFAULT, &stored);
    EXPECT(stored && !strcmp(stored, expected));
    free(stored);
}

static void write_strings(long n, int flags) {
    char **strings = make_strings(n);
    hid_t type = variable_string_type();
    Store store = create_string_store(type, n);
    for (long i = 0; i < n; i++) {
        transfer_box(WRITE, store.dataset, type, DIMS(i), DIMS(1), H5P_DEFAULT, strings + i);
        end_step(&store, flags);
        if (flags & READ_BACK || i == n - 1) expect_string(store.dataset, type, i, strings[i]);
    }
    close_store(store);
    CHECK(H5Tclose(type));
}

/* A few strings are read from a dataset that has 40 MB of them. */
static void read_at_random(long n, int flags) {
    enum { COUNT = 400000 };
    char **strings = make_strings(COUNT);
    hid_t type = variable_string_type();
    Store store = create_string_store(type, COUNT);
    CHECK(H5Dwrite(store.dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, strings));
    close_store(store);

    begin_measuring();
    store = open_store(H5F_ACC_RDONLY);
    for (long i = 0; i < n; i++) {
        long index = pick(COUNT);
        expect_string(store.dataset, type, index, strings[index]);
        if (flags & REOPEN) {
            close_store(store);
            store = open_store(H5F_ACC_RDONLY);
        }
    }
    close_store(store);
    CHECK(H5Tclose(type));
}

const Habit string_habits[] = {
    {"strings_written", write_strings, 10000},
    {"strings_read_back", write_strings, 3000, READ_BACK},
    {"strings_flush", write_strings, 2000, FLUSH},
    {"strings_written_reopen", write_strings, 1000, REOPEN},
    {"strings_random", read_at_random, 200},
    {"strings_reopen", read_at_random, 400, REOPEN},
    {NULL},
};
