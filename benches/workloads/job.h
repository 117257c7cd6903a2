/* What all workloads share: starting, giving up, timing, and the memory watch. */
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call) ({ __typeof__(call) r_ = (call); if (r_ < 0) die(#call); r_; })

static int me, ranks;

static void die(const char *what) {
    printf("FAILED on rank %d: %s\n", me, what);
    fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

/* Starts MPI, and returns whether the job is to write. */
static int start_job(int *argc, char ***argv) {
    int threading;
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (*argc < 4) die("the arguments are CASE write|read FILE [SCALE]");
    return !strcmp((*argv)[2], "write");
}

static long anonymous_kib(void) {
    char line[128];
    long total = 0, kib;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (sscanf(line, "RssAnon: %ld", &kib) == 1 || sscanf(line, "RssShmem: %ld", &kib) == 1) total += kib;
    fclose(status);
    return total;
}

static atomic_long peak_kib;

static void *watch_memory(void *unused) {
    for (;; usleep(2000)) {
        long now = anonymous_kib();
        if (now > peak_kib) peak_kib = now;
    }
    return unused;
}

static long base_kib;

/* An emulated processor has no time to spare for the watch. */
#ifdef NO_MEMORY_WATCH
enum { WATCHES_MEMORY = 0 };
#else
enum { WATCHES_MEMORY = 1 };
#endif

static double begin_timing(void) {
    pthread_t watcher;
    base_kib = peak_kib = anonymous_kib();
    if (WATCHES_MEMORY) pthread_create(&watcher, NULL, watch_memory, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

/* Prints the worst rank's figures, ends MPI, and returns the exit status. */
static int finish(char **argv, double mb, double seconds, uint64_t wrong) {
    double worst[3] = {seconds, (peak_kib - base_kib) / 1024.0, wrong};
    MPI_Allreduce(MPI_IN_PLACE, worst, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (me == 0)
        printf("%s %s ranks=%d mb=%.0f seconds=%.4f extra_mib=%.0f wrong=%.0f\n", argv[1], argv[2], ranks, mb,
               worst[0], worst[1], worst[2]);
    MPI_Finalize();
    return worst[2] != 0;
}

#ifdef H5_VERS_MAJOR
static hid_t file_access(void) {
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_fapl_mpio(fapl, MPI_COMM_WORLD, MPI_INFO_NULL));
    if (getenv("H5LOAD_TUNED")) { /* what an expert would set on stock HDF5 */
        CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
        CHECK(H5Pset_all_coll_metadata_ops(fapl, 1));
        CHECK(H5Pset_coll_metadata_write(fapl, 1));
    }
    return fapl;
}
#endif
