/* A program uses n small files. */
#include <limits.h>
#include <sys/resource.h>

#include "habits.h"

static void use_files_in_turn(long n, int flags) {
    enum { LENGTH = 100 };
    for (long i = 0; i < n; i++) {
        prepare_store((Layout){1, DIMS(LENGTH)});
        Store store = open_store(H5F_ACC_RDONLY);
        verify(store.dataset, LENGTH);
        close_store(store);
        /* Among several ranks, one could remove the file that another has just created. */
        if (job.ranks == 1) remove(job.path);
    }
}

static void allow_most_open_files(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit));
}

static void use_files_at_once(long n, int flags) {
    hid_t *files = allocate(n, sizeof *files);
    allow_most_open_files();
    for (long i = 0; i < n; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s.%ld", job.path, i);
        files[i] = CHECK(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
        remove(path);
        add_attribute(files[i], "a", i);
    }
    for (long i = 0; i < n; i++) {
        EXPECT(read_attribute(files[i], "a") == i);
        CHECK(H5Fclose(files[i]));
    }
    free(files);
}

const Habit file_habits[] = {
    {"files", use_files_in_turn, 1000},
    /* Several ranks would each create the same serial files. */
    {"open_files", use_files_at_once, 500, SERIAL},
    {NULL},
};
