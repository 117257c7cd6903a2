/* One process appends and flushes while another refreshes and reads. */
#include "check.h"
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS = 6, EACH = 50 };

static int to_reader[2], to_writer[2];

static void pass_turn(const int *pipe)
{
    EXPECT(write(pipe[1], "", 1) == 1);
}

static void await_turn(const int *pipe)
{
    EXPECT(read(pipe[0], (char[1]){0}, 1) == 1);
}

static herr_t count_flush(hid_t object, void *count)
{
    *(int *)count += H5Iget_type(object) == H5I_DATASET;
    return 0;
}

static void writer(void)
{
    int values[EACH], flushes = 0;
    unsigned intent;
    hid_t old = CHECK(H5Fcreate("old.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    FAILS(H5Fstart_swmr_write(old));
    CHECK(H5Fclose(old));

    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_V110, H5F_LIBVER_V110));
    CHECK(H5Pset_object_flush_cb(fapl, count_flush, &flushes));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(80)));
    CHECK(H5Pset_deflate(dcpl, 1));
    hid_t file = CHECK(H5Fcreate("growing.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(0), DIMS(H5S_UNLIMITED)));
    hid_t memory = CHECK(H5Screate_simple(1, DIMS(EACH), NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, "series", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Fstart_swmr_write(file));
    FAILS(H5Fstart_swmr_write(file));
    CHECK(H5Fget_intent(file, &intent));
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < EACH; i++) values[i] = step * EACH + i;
        CHECK(H5Dset_extent(dataset, DIMS((step + 1) * EACH)));
        space = CHECK(H5Dget_space(dataset));
        CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(step * EACH), NULL, DIMS(EACH), NULL));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, memory, space, H5P_DEFAULT, values));
        CHECK(H5Dflush(dataset));
        pass_turn(to_reader);
        await_turn(to_writer);
    }
    SHOW(intent);
    SHOW(flushes);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
}

static void reader(void)
{
    int values[STEPS * EACH];
    await_turn(to_reader);
    hid_t file = CHECK(H5Fopen("growing.h5", H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, H5P_DEFAULT));
    hid_t dataset = CHECK(H5Dopen2(file, "series", H5P_DEFAULT));
    for (int step = 1; step <= STEPS; step++) {
        if (step > 1) await_turn(to_reader);
        CHECK(H5Drefresh(dataset));
        EXPECT(H5Sget_simple_extent_npoints(CHECK(H5Dget_space(dataset))) == step * EACH);
        CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
        for (int i = 0; i < step * EACH; i++) EXPECT(values[i] == i);
        pass_turn(to_writer);
    }
}

int main(void)
{
    int status;
    EXPECT(pipe(to_reader) == 0 && pipe(to_writer) == 0);
    int is_reader = fork() == 0;
    /* So that each hears of it if the other stops. */
    close(is_reader ? to_reader[1] : to_writer[1]);
    if (is_reader) {
        reader();
    } else {
        writer();
        EXPECT(wait(&status) > 0 && status == 0);
    }
    return 0;
}
