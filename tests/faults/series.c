/* series write FILE FLUSHES MICROSECONDS plain|packed|both
 *     Appends a value, flushes and pauses, again and again. FILE.ready exists from the first flush to the last.
 * series read FILE
 *     While FILE.ready exists: opens the file, reads both series and closes it. A call may fail, but no value may be
 *     wrong and no series may shrink. Prints how many reads succeeded, and how many were tried.
 * series linger FILE
 *     The same, but it leaves time for many commits between opening the datasets and reading them.
 */
#include "job.h"
#include <unistd.h>

static const char *NAMES[] = {"plain", "packed"};
static const int BASES[] = {1000000, 2000000};
static char ready[4096];

static int write_series(const char *path, int flushes, int pause, const char *which)
{
    begin_job();
    hid_t fapl = job_access(), file = CHECK(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, fapl)), series[2];
    for (int i = 0; i < 2; i++) series[i] = strcmp(which, NAMES[!i]) ? new_series(file, NAMES[i], 100, i) : -1;
    for (int length = 1; length <= flushes; length++) {
        for (int i = 0; i < 2; i++)
            if (series[i] >= 0) append(series[i], length - 1, length, BASES[i]);
        CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
        if (length == 1 && me == 0) fclose(fopen(ready, "w"));
        if (pause) usleep(pause);
    }
    for (int i = 0; i < 2; i++)
        if (series[i] >= 0) CHECK(H5Dclose(series[i]));
    CHECK(H5Fclose(file));
    CHECK(H5Pclose(fapl));
    if (me == 0) CHECK(unlink(ready));
    return end_job();
}

static int read_once(const char *path, int pause)
{
    static hsize_t longest[2];
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    int succeeded = file >= 0;
    for (int i = 0; i < 2 && succeeded; i++) {
        /* While it is held open, the dataset keeps the header that it was opened with. */
        hid_t held = H5Dopen2(file, NAMES[i], H5P_DEFAULT);
        if (pause) usleep(pause);
        hsize_t count;
        int *values = held < 0 ? NULL : load(file, NAMES[i], &count);
        succeeded = values != NULL;
        if (succeeded) {
            EXPECT(count >= longest[i] && counts_from(values, count, BASES[i]));
            longest[i] = count;
        }
        free(values);
        if (held >= 0) CHECK(H5Dclose(held));
    }
    if (file >= 0) CHECK(H5Fclose(file));
    return succeeded;
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 3);
    snprintf(ready, sizeof ready, "%s.ready", argv[2]);
    if (argc == 6) return write_series(argv[2], atoi(argv[3]), atoi(argv[4]), argv[5]);
    if (!getenv("SHOW_ERRORS")) CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    int succeeded = 0, tried = 0;
    do {
        int was_read = read_once(argv[2], strcmp(argv[1], "linger") ? 0 : 10000);
        /* A refused open takes microseconds, so one time slice that the writer lost would count as hundreds. */
        if (!was_read) usleep(1000);
        succeeded += was_read, tried++;
    } while (access(ready, F_OK) == 0);
    printf("%d %d\n", succeeded, tried);
    return 0;
}
