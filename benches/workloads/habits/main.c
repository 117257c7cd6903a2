/* habits: the everyday ways in which programs use HDF5. Each case checks its values.
 *
 *   habits CASE FILE [SCALE]                   runs a case without MPI
 *   mpiexec -n P habits p_CASE FILE [SCALE]    runs it on a parallel file
 *   habits list, habits p_list                 name the cases that can be run in each way
 *
 * It prints the processor time, the wall time and the read and write calls of the measured part, then the file's
 * size and the peak memory of the whole run. In a parallel run each figure is that of the worst rank.
 */
#include <sys/stat.h>
#include <time.h>

#include "habits.h"

Job job = {.scale = 1, .ranks = 1, .file_access = H5P_DEFAULT, .collective = H5P_DEFAULT};

static const Habit *const families[] = {
    piece_habits,     series_habits, index_habits,     rewrite_habits, group_habits,
    attribute_habits, string_habits, selection_habits, file_habits,    NULL,
};

enum { PROCESSOR_SECONDS, WALL_SECONDS, CALLS, BYTES_MOVED, PEAK_KIB, FIGURES };

static double at_start[FIGURES];

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Returns the number after `label` in a file of /proc, or zero on a system that does not give it. */
static double proc_number(const char *path, const char *label) {
    char line[256];
    double number = 0;
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    while (fgets(line, sizeof line, file))
        if (!strncmp(line, label, strlen(label))) number = atof(line + strlen(label));
    fclose(file);
    return number;
}

static double io_total(const char *reads, const char *writes) {
    return proc_number("/proc/self/io", reads) + proc_number("/proc/self/io", writes);
}

void begin_measuring(void) {
    at_start[BYTES_MOVED] = io_total("rchar:", "wchar:");
    at_start[CALLS] = io_total("syscr:", "syscw:");
    at_start[WALL_SECONDS] = seconds_on(CLOCK_MONOTONIC);
    at_start[PROCESSOR_SECONDS] = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

static void report(long n) {
    double figures[FIGURES];
    figures[PROCESSOR_SECONDS] = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - at_start[PROCESSOR_SECONDS];
    figures[WALL_SECONDS] = seconds_on(CLOCK_MONOTONIC) - at_start[WALL_SECONDS];
    figures[CALLS] = io_total("syscr:", "syscw:") - at_start[CALLS];
    figures[BYTES_MOVED] = io_total("rchar:", "wchar:") - at_start[BYTES_MOVED];
    /* getrusage would count the peak of the process that started this one, too. */
    figures[PEAK_KIB] = proc_number("/proc/self/status", "VmHWM:");
    if (job.ranks > 1) MPI_Allreduce(MPI_IN_PLACE, figures, FIGURES, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (job.rank != 0) return;

    struct stat file;
    double size = stat(job.path, &file) == 0 ? file.st_size : 0;
    printf("n=%ld seconds=%.4f wall_seconds=%.4f calls=%.0f io_MB=%.1f file_MB=%.6f peak_MB=%.1f\n", n,
           figures[PROCESSOR_SECONDS], figures[WALL_SECONDS], figures[CALLS], figures[BYTES_MOVED] / 1e6, size / 1e6,
           figures[PEAK_KIB] * 1024 / 1e6);
}

static void list(bool parallel) {
    for (const Habit *const *family = families; *family; family++)
        for (const Habit *habit = *family; habit->name; habit++)
            if (!(parallel && habit->flags & SERIAL)) puts(habit->name);
}

static const Habit *find(const char *name) {
    for (const Habit *const *family = families; *family; family++)
        for (const Habit *habit = *family; habit->name; habit++)
            if (!strcmp(habit->name, name)) return habit;
    return NULL;
}

static void start_parallel_job(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    job.file_access = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fapl_mpio(job.file_access, MPI_COMM_WORLD, MPI_INFO_NULL));
    job.collective = CHECK(H5Pcreate(H5P_DATASET_XFER));
    CHECK(H5Pset_dxpl_mpio(job.collective, H5FD_MPIO_COLLECTIVE));
}

static int refuse(const char *reason) {
    fprintf(stderr, "habits: %s\n", reason);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "list";
    bool parallel = !strncmp(name, "p_", 2);
    if (parallel) name += 2;
    if (!strcmp(name, "list")) {
        list(parallel);
        return 0;
    }

    const Habit *habit = find(name);
    if (argc < 3) return refuse("the arguments are CASE FILE [SCALE]");
    if (!habit) return refuse("there is no such case; `habits list` names them");
    if (parallel && habit->flags & SERIAL) return refuse("this case has no parallel form");
    job.path = argv[2];
    if (argc > 3) job.scale = atof(argv[3]);
    if (!(job.scale > 0)) return refuse("SCALE must be a number above zero");
    long n = habit->n * job.scale;
    if (n < 1) n = 1;

    if (parallel) start_parallel_job();
    CHECK(H5open());
    begin_measuring();
    habit->run(n, habit->flags);
    report(n);
    return parallel ? MPI_Finalize() : 0;
}
