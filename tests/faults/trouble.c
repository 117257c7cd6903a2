/* trouble late RANK SECONDS   That rank sleeps before H5Fflush.
 * trouble die                 Appends twice with a pause between, never flushes, and is killed.
 * trouble memory              Rank 0 has less address space than a filtered chunk needs, and a little more each time.
 */
#include "job.h"
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static hid_t create(void) { return CHECK(H5Fcreate("trouble.h5", H5F_ACC_TRUNC, H5P_DEFAULT, job_access())); }

static rlim_t address_space(void)
{
    long pages;
    FILE *facts = fopen("/proc/self/statm", "r");
    EXPECT(facts && fscanf(facts, "%ld", &pages) == 1);
    fclose(facts);
    return pages * sysconf(_SC_PAGESIZE);
}

/* Prints, for each try, how many ranks saw H5Dwrite fail. */
static void run_short_of_memory(void)
{
    enum { CHUNK_BYTES = 64 << 20 };
    struct rlimit before;
    CHECK(getrlimit(RLIMIT_AS, &before));
    for (rlim_t room = CHUNK_BYTES / 2, failed = 1; failed; room += CHUNK_BYTES) {
        hid_t file = create(), series = new_series(file, "series", CHUNK_BYTES / sizeof(int), 1);
        CHECK(H5Dset_extent(series, DIMS(1000)));
        if (me == 0) CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){address_space() + room, before.rlim_max}));
        failed = ranks_where(write_range(series, 0, 1000, 1, collective) < 0);
        CHECK(setrlimit(RLIMIT_AS, &before));
        if (me == 0) printf("%d ", (int)failed);
        CHECK(H5Dclose(series));
        EXPECT(ranks_where(H5Fclose(file) < 0) == (int)failed);
    }
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 2);
    begin_job();
    if (!strcmp(argv[1], "memory")) {
        run_short_of_memory();
        return end_job();
    }
    hid_t file = create();
    if (!strcmp(argv[1], "die")) {
        hid_t series = new_series(file, "series", 4, 1);
        append(series, 0, 10, 1);
        usleep(200000);
        append(series, 10, 20, 1);
        ranks_where(1);
        raise(SIGKILL);
    }
    EXPECT(argc == 4);
    if (me == atoi(argv[2])) sleep(atoi(argv[3]));
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
    CHECK(H5Fclose(file));
    return end_job();
}
