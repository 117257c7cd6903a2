/* The chunk cache has the size that the program sets, and nothing can tell that writes wait in it.
 * A filter counts the chunks that pass through it. */
#include "check.h"
#include <fcntl.h>
#include <unistd.h>

enum { FILTER = 301, CHUNK = 1000, CHUNKS = 8, BYTES = CHUNK * sizeof(int) };
static int encodings, decodings;

static size_t count(unsigned flags, size_t n, const unsigned settings[], size_t bytes, size_t *room, void **buffer)
{
    ++*(flags & H5Z_FLAG_REVERSE ? &decodings : &encodings);
    return bytes;
}

static int transfer(hid_t dataset, hsize_t at, const int *value)
{
    int found = 0;
    hid_t space = CHECK(H5Dget_space(dataset)), one = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, &at, NULL, DIMS(1), NULL));
    CHECK(value ? H5Dwrite(dataset, H5T_NATIVE_INT, one, space, H5P_DEFAULT, value)
                : H5Dread(dataset, H5T_NATIVE_INT, one, space, H5P_DEFAULT, &found));
    CHECK(H5Sclose(space));
    CHECK(H5Sclose(one));
    return found;
}

/* Visits the first `chunks` in turn, three times, and returns how many were decoded. A negative size sets none. */
static int sweep(long file_size, long dataset_size, int chunks)
{
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS)), dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    if (file_size >= 0) CHECK(H5Pset_cache(fapl, 0, 521, file_size, 0));
    if (dataset_size >= 0) CHECK(H5Pset_chunk_cache(dapl, 521, dataset_size, 0));
    hid_t file = CHECK(H5Fopen("cached.h5", H5F_ACC_RDONLY, fapl)), dataset = CHECK(H5Dopen2(file, "counted", dapl));
    decodings = 0;
    for (int turn = 0; turn < 3; turn++)
        for (int at = turn; at < chunks * CHUNK; at += CHUNK) EXPECT(transfer(dataset, at, NULL) == at);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    return decodings;
}

static hid_t create(hid_t file, const char *name, hid_t dcpl)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(CHUNKS * CHUNK), NULL));
    return CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
}

/* Each way to a dataset finds what was written an instant ago. */
static void look_at_once(hid_t file, const char *name, hid_t dcpl)
{
    static int all[CHUNKS * CHUNK];
    hid_t dataset = create(file, name, dcpl), again = CHECK(H5Dopen2(file, name, H5P_DEFAULT));
    transfer(dataset, 1, &(int){11});
    EXPECT(transfer(again, 1, NULL) == 11);
    transfer(again, 2, &(int){12});
    EXPECT(H5Dget_storage_size(dataset) >= BYTES);
    transfer(dataset, 3, &(int){13});
#ifndef H5_HAVE_H5KEEL
    CHECK(H5Dflush(dataset)); /* Stock copies contiguous data without what waits in its sieve buffer. */
#endif
    CHECK(H5Ocopy(file, name, file, "copy", H5P_DEFAULT, H5P_DEFAULT));
    hid_t copy = CHECK(H5Dopen2(file, "copy", H5P_DEFAULT));
    EXPECT(transfer(copy, 3, NULL) == 13);
    CHECK(H5Dclose(copy));
    CHECK(H5Ldelete(file, "copy", H5P_DEFAULT));
    transfer(dataset, 4, &(int){14});
    CHECK(H5Dread(again, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, all));
    EXPECT(all[1] == 11 && all[2] == 12 && all[3] == 13 && all[4] == 14 && all[5] == 0);
    transfer(dataset, 5, &(int){15});
    all[5] = 25;
    CHECK(H5Dwrite(again, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, all));
    EXPECT(transfer(dataset, 5, NULL) == 25);
    transfer(dataset, 6, &(int){16});
    CHECK(H5Dclose(dataset));
    CHECK(H5Dclose(again));
}

/* Whole chunks are kept as parts of them are, and a query of one dataset encodes nothing of another. */
static void keep_to_itself(hid_t file, hid_t counted)
{
    static int all[32 * CHUNK];
    hid_t dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS)), space = CHECK(H5Screate_simple(1, DIMS(32 * CHUNK), NULL));
    CHECK(H5Pset_chunk_cache(dapl, 521, 2 * sizeof all, 0));
    hid_t dataset = CHECK(H5Dcreate2(file, "whole", H5T_NATIVE_INT, space, H5P_DEFAULT, counted, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, all));
    CHECK(H5Dclose(dataset));
    dataset = CHECK(H5Dopen2(file, "whole", dapl));
    decodings = encodings = 0;
    for (int turn = 0; turn < 3; turn++) CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, all));
    SHOW(decodings);

    hid_t other = create(file, "other", counted);
    for (int at = 0; at < 10; at++) {
        transfer(other, at, &at);
        EXPECT(H5Dget_storage_size(dataset) == sizeof all);
    }
    CHECK(H5Dclose(dataset));
    SHOW(encodings);
    CHECK(H5Idec_ref(other));
    SHOW(encodings);
}

/* Once a contiguous dataset is closed, its values are the bytes in the file. */
static void go_around(hid_t file, const char *file_name)
{
    int raw = CHECK(open(file_name, O_RDWR)), found = 0;
    hid_t dataset = create(file, "raw", H5P_DEFAULT);
    for (int at = 0; at < 3; at++) transfer(dataset, at, &at);
    off_t offset = H5Dget_offset(dataset);
    transfer(dataset, 0, &(int){7});
    EXPECT(transfer(dataset, 0, NULL) == 7);
    CHECK(H5Dclose(dataset));
    EXPECT(pread(raw, &found, sizeof found, offset) == sizeof found && found == 7);
    EXPECT(pwrite(raw, &(int){8}, sizeof found, offset) == sizeof found);
    dataset = CHECK(H5Dopen2(file, "raw", H5P_DEFAULT));
    EXPECT(transfer(dataset, 0, NULL) == 8);
    CHECK(H5Dclose(dataset));
    close(raw);
}

int main(void)
{
    CHECK(H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, FILTER, 1, 1, "count", NULL, NULL, count}));
    hid_t plain = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(plain, 1, DIMS(CHUNK)));
    hid_t counted = CHECK(H5Pcopy(plain)), summed = CHECK(H5Pcopy(plain));
    CHECK(H5Pset_filter(counted, FILTER, H5Z_FLAG_OPTIONAL, 0, NULL));
    CHECK(H5Pset_fletcher32(summed));

    hid_t file = CHECK(H5Fcreate("cached.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t dataset = create(file, "counted", counted);
    for (int offset = 0; offset < CHUNK; offset++)
        for (int at = offset; at < CHUNKS * CHUNK; at += CHUNK) transfer(dataset, at, &at);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    SHOW(encodings);
    SHOW(decodings);

    SHOW(sweep(-1, -1, CHUNKS));
    SHOW(sweep(-1, 4 * BYTES, 4));
    SHOW(sweep(-1, 4 * BYTES, 5));
    SHOW(sweep(-1, 0, 1));
    SHOW(sweep(4 * BYTES, -1, 4));
    SHOW(sweep(4 * BYTES, -1, 5));
    SHOW(sweep(0, 4 * BYTES, 4));
    file = CHECK(H5Fopen("cached.h5", H5F_ACC_RDWR, H5P_DEFAULT));
    keep_to_itself(file, counted);
    CHECK(H5Fclose(file));
    unlink("cached.h5");

    file = CHECK(H5Fcreate("seen.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    look_at_once(file, "contiguous", H5P_DEFAULT);
    look_at_once(file, "chunked", plain);
    look_at_once(file, "filtered", summed);
    go_around(file, "seen.h5");
    CHECK(H5Fclose(file));
    return 0;
}
