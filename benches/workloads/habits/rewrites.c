/* The same thing is saved again and again, so the file need not grow. */
#include "habits.h"

enum {
    /* A checkpoint is overwritten in place, unless one of these is set. */
    RECREATE = OWN_FLAG,    /* The dataset is deleted and created again. */
    REGROW = OWN_FLAG << 1, /* The dataset is shrunk to nothing and extended again. */
    /* A text is a string of a fixed length in an attribute, unless these say otherwise. */
    VARIABLE = OWN_FLAG << 2,
    IN_DATASET = OWN_FLAG << 3,
};

/* A checkpoint is 256 KiB, of which each rank writes a share. */
static void save_checkpoints(long n, int flags) {
    enum { LENGTH = 65536 };
    Layout layout = {1, DIMS(LENGTH), flags & REGROW ? DIMS(H5S_UNLIMITED) : NULL,
                     flags & (REGROW | DEFLATE) ? DIMS(8192) : NULL, .deflate = flags & DEFLATE};
    long start = LENGTH / job.ranks * job.rank;
    long share = job.rank == job.ranks - 1 ? LENGTH - start : LENGTH / job.ranks;
    int *values = first_values(LENGTH);
    hid_t file = create_file();
    for (long step = 0; step < n; step++) {
        if (step > 0 && flags & RECREATE) CHECK(H5Ldelete(file, "d", H5P_DEFAULT));
        hid_t dataset = step == 0 || flags & RECREATE ? create_dataset(file, "d", H5T_NATIVE_INT, layout)
                                                      : CHECK(H5Dopen2(file, "d", H5P_DEFAULT));
        if (flags & REGROW) {
            CHECK(H5Dset_extent(dataset, DIMS(0)));
            CHECK(H5Dset_extent(dataset, DIMS(LENGTH)));
        }
        put_together(dataset, DIMS(start), DIMS(share), values + start);
        CHECK(H5Dclose(dataset));
        file = end_file_step(file, flags);
    }
    Store store = {file, CHECK(H5Dopen2(file, "d", H5P_DEFAULT))};
    verify(store.dataset, LENGTH);
    close_store(store);
    free(values);
}

static void create_text(hid_t file, hid_t type, int flags) {
    hid_t scalar = CHECK(H5Screate(H5S_SCALAR));
    if (flags & IN_DATASET)
        CHECK(H5Dclose(CHECK(H5Dcreate2(file, "a", type, scalar, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    else CHECK(H5Aclose(CHECK(H5Acreate2(file, "a", type, scalar, H5P_DEFAULT, H5P_DEFAULT))));
    CHECK(H5Sclose(scalar));
}

/* Reading a variable-length string replaces `*text` with memory that the library allocates. */
static void transfer_text(Direction direction, hid_t file, hid_t type, char **text, int flags) {
    void *buffer = flags & VARIABLE ? (void *)text : *text;
    if (flags & IN_DATASET) {
        hid_t dataset = CHECK(H5Dopen2(file, "a", H5P_DEFAULT));
        if (direction == WRITE) CHECK(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer));
        else CHECK(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer));
        CHECK(H5Dclose(dataset));
    } else {
        hid_t attribute = CHECK(H5Aopen(file, "a", H5P_DEFAULT));
        if (direction == WRITE) CHECK(H5Awrite(attribute, type, buffer));
        else CHECK(H5Aread(attribute, type, buffer));
        CHECK(H5Aclose(attribute));
    }
}

/* A text of 4 KB, such as a program's settings, changes at each step. */
static void save_texts(long n, int flags) {
    enum { LENGTH = 4000 };
    char written[LENGTH + 1] = {0}, room[LENGTH + 1] = {0}, *stored = room;
    hid_t file = create_file(), type = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(type, flags & VARIABLE ? H5T_VARIABLE : sizeof written));
    create_text(file, type, flags);
    for (long step = 0; step < n; step++) {
        memset(written, 'a' + step % 26, LENGTH);
        transfer_text(WRITE, file, type, &(char *){written}, flags);
        file = end_file_step(file, flags);
    }
    /* A slower rank may still be writing an earlier text. */
    if (job.ranks > 1) MPI_Barrier(MPI_COMM_WORLD);
    transfer_text(READ, file, type, &stored, flags);
    EXPECT(stored && !strcmp(stored, written));
    if (flags & VARIABLE) CHECK(H5free_memory(stored));
    CHECK(H5Tclose(type));
    CHECK(H5Fclose(file));
}

const Habit rewrite_habits[] = {
    {"recreate_flush", save_checkpoints, 200, RECREATE | FLUSH},
    {"recreate_flush_deflate", save_checkpoints, 50, RECREATE | FLUSH | DEFLATE},
    {"recreate_reopen", save_checkpoints, 400, RECREATE | REOPEN},
    {"overwrite_flush", save_checkpoints, 1000, FLUSH},
    {"overwrite_reopen_deflate", save_checkpoints, 200, REOPEN | DEFLATE},
    {"regrow_flush", save_checkpoints, 200, REGROW | FLUSH},
    {"regrow_flush_deflate", save_checkpoints, 50, REGROW | FLUSH | DEFLATE},
    {"regrow_reopen", save_checkpoints, 200, REGROW | REOPEN},
    {"attribute_flush", save_texts, 2000, FLUSH},
    {"attribute_reopen", save_texts, 2000, REOPEN},
    {"vlen_attribute", save_texts, 15000, VARIABLE},
    {"vlen_attribute_flush", save_texts, 5000, VARIABLE | FLUSH},
    {"vlen_attribute_reopen", save_texts, 1000, VARIABLE | REOPEN},
    {"vlen_dataset", save_texts, 5000, VARIABLE | IN_DATASET},
    {"vlen_dataset_flush", save_texts, 2000, VARIABLE | IN_DATASET | FLUSH},
    {"vlen_dataset_reopen", save_texts, 1000, VARIABLE | IN_DATASET | REOPEN},
    {NULL},
};
