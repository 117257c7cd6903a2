/* picload: whole output steps, as particle-in-cell codes make them. h5load has single transfers.
 *
 *   mpiexec -n P picload CASE write|read FILE [SCALE]
 *
 *   boxes           openPMD's default: each rank writes 32^3 boxes of doubles, independently, into 64^3 chunks
 *   flushed-steps   one file; each step adds 2 groups, 4 small datasets and 12 attributes, and flushes
 *   file-steps      a file for each step: 20 datasets of 256 KiB a rank, 16 groups and 144 attributes
 *   multi           200 datasets of 4 KiB a rank in one H5Dwrite_multi, for 20 steps. Before HDF5 1.14, a call each.
 *   overlap         8 steps of 32 MiB a rank, a file each, with 0.3 s of waiting (a GPU's work) between them
 *   overlap-deflate the same, in chunks of 256 KiB with shuffle and deflate at level 1
 *
 * `read` checks every value. A case with a file for each step adds the step's number to FILE.
 * Prints one line, as h5load does. Seconds are those that the slowest rank spends in HDF5.
 */
#include <hdf5.h>
#include <stdbool.h>

#include "job.h"

#define DIMS(...) ((const hsize_t[]){__VA_ARGS__})

typedef struct {
    const char *path;
    bool writing;
    hid_t fapl, collective;
    double own_seconds; /* spent in filling, checking and waiting, which are not timed */
    double bytes;
    uint64_t wrong;
} Job;

typedef struct {
    int steps, groups, datasets;
    int attributes; /* on each group and each dataset */
    hsize_t each;   /* values of one rank in one dataset */
    bool own_files, flushes, in_one_call, deflates;
    int pause_ms;
} Steps;

/* The name is good until the next call. */
static const char *numbered(const char *stem, int n) {
    static char name[4096];
    snprintf(name, sizeof name, "%s%06d", stem, n);
    return name;
}

/* Fills `values`, or counts those that differ. */
static void visit(Job *job, double *values, size_t count, long seed) {
    double began = MPI_Wtime();
    for (size_t i = 0; i < count; i++) {
        double expected = seed * 1e7 + i + 1;
        if (job->writing) values[i] = expected;
        else job->wrong += values[i] != expected;
    }
    job->bytes += count * sizeof *values;
    job->own_seconds += MPI_Wtime() - began;
}

static hid_t open_file(const Job *job, const char *path) {
    return CHECK(job->writing ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, job->fapl) : H5Fopen(path, H5F_ACC_RDONLY, job->fapl));
}

static hid_t open_group(const Job *job, hid_t parent, const char *name) {
    return CHECK(job->writing ? H5Gcreate2(parent, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) : H5Gopen2(parent, name, H5P_DEFAULT));
}

static hid_t open_dataset(const Job *job, hid_t parent, const char *name, hid_t space, hid_t dcpl) {
    return CHECK(job->writing ? H5Dcreate2(parent, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, dcpl, H5P_DEFAULT)
                              : H5Dopen2(parent, name, H5P_DEFAULT));
}

static void transfer_attributes(Job *job, hid_t object, int count) {
    hid_t scalar = H5Screate(H5S_SCALAR);
    for (int n = 0; n < count; n++) {
        const char *name = numbered("unit", n);
        double unit = job->writing ? n + 0.5 : 0;
        hid_t id = CHECK(job->writing ? H5Acreate2(object, name, H5T_NATIVE_DOUBLE, scalar, H5P_DEFAULT, H5P_DEFAULT)
                                      : H5Aopen(object, name, H5P_DEFAULT));
        CHECK(job->writing ? H5Awrite(id, H5T_NATIVE_DOUBLE, &unit) : H5Aread(id, H5T_NATIVE_DOUBLE, &unit));
        job->wrong += unit != n + 0.5;
        H5Aclose(id);
    }
    H5Sclose(scalar);
}

static void transfer(Job *job, hid_t dataset, hid_t in_memory, hid_t in_file, hid_t dxpl, double *values, long seed) {
    if (!job->writing) CHECK(H5Dread(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, dxpl, values));
    visit(job, values, H5Sget_select_npoints(in_memory), seed);
    if (job->writing) CHECK(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, dxpl, values));
}

/* A layer is one chunk deep, and holds 2 x 8 x 8 boxes. They are dealt to the ranks in turn. */
static void boxes(Job *job, int layers) {
    static double values[32 * 32 * 32];
    const hsize_t *box = DIMS(32, 32, 32);
    hid_t file = open_file(job, job->path), dcpl = H5Pcreate(H5P_DATASET_CREATE);
    hid_t in_file = H5Screate_simple(3, DIMS(64 * layers, 256, 256), NULL), in_memory = H5Screate_simple(3, box, NULL);
    CHECK(H5Pset_chunk(dcpl, 3, DIMS(64, 64, 64)));
    hid_t dataset = open_dataset(job, file, "E", in_file, dcpl);
    for (int n = me; n < 128 * layers; n += ranks) {
        CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(n / 64 * 32, n / 8 % 8 * 32, n % 8 * 32), NULL, box, NULL));
        transfer(job, dataset, in_memory, in_file, H5P_DEFAULT, values, n);
    }
    CHECK(H5Dclose(dataset));
    H5Sclose(in_memory), H5Sclose(in_file), H5Pclose(dcpl);
    CHECK(H5Fclose(file));
}

/* `values` holds this rank's part of each dataset in turn. */
static void write_in_one_call(const Job *job, const Steps *s, hid_t *datasets, hid_t in_memory, hid_t in_file, const double *values) {
#if H5_VERSION_GE(1, 14, 0)
    hid_t types[s->datasets], memories[s->datasets], files[s->datasets];
    const void *buffers[s->datasets];
    for (int d = 0; d < s->datasets; d++) {
        types[d] = H5T_NATIVE_DOUBLE, memories[d] = in_memory, files[d] = in_file;
        buffers[d] = values + d * s->each;
    }
    CHECK(H5Dwrite_multi(s->datasets, datasets, types, memories, files, job->collective, buffers));
#else
    for (int d = 0; d < s->datasets; d++)
        CHECK(H5Dwrite(datasets[d], H5T_NATIVE_DOUBLE, in_memory, in_file, job->collective, values + d * s->each));
#endif
}

/* The step's first group holds the others, and the datasets are dealt out among them all. */
static void one_step(Job *job, const Steps *s, hid_t file, int step, double *values) {
    bool deferred = s->in_one_call && job->writing;
    hid_t groups[s->groups], datasets[s->datasets];
    hid_t in_file = H5Screate_simple(1, DIMS(s->each * ranks), NULL), in_memory = H5Screate_simple(1, &s->each, NULL);
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(s->each * me), NULL, &s->each, NULL));
    hid_t dcpl = s->deflates ? H5Pcreate(H5P_DATASET_CREATE) : H5P_DEFAULT;
    if (s->deflates) CHECK(H5Pset_chunk(dcpl, 1, DIMS(32768))), CHECK(H5Pset_shuffle(dcpl)), CHECK(H5Pset_deflate(dcpl, 1));
    for (int g = 0; g < s->groups; g++) {
        groups[g] = open_group(job, g ? groups[0] : file, numbered("g", g ? g : step));
        transfer_attributes(job, groups[g], s->attributes);
    }
    for (int d = 0; d < s->datasets; d++) {
        long seed = ((long)step * s->datasets + d) * ranks + me;
        datasets[d] = open_dataset(job, groups[d % s->groups], numbered("d", d), in_file, dcpl);
        transfer_attributes(job, datasets[d], s->attributes);
        if (deferred) visit(job, values + d * s->each, s->each, seed);
        else transfer(job, datasets[d], in_memory, in_file, job->collective, values, seed);
    }
    if (deferred) write_in_one_call(job, s, datasets, in_memory, in_file, values);
    for (int d = 0; d < s->datasets; d++) CHECK(H5Dclose(datasets[d]));
    for (int g = 0; g < s->groups; g++) CHECK(H5Gclose(groups[g]));
    if (s->deflates) H5Pclose(dcpl);
    H5Sclose(in_memory), H5Sclose(in_file);
}

static void pause_for(Job *job, int milliseconds) {
    double began = MPI_Wtime();
    usleep(1000 * milliseconds);
    MPI_Barrier(MPI_COMM_WORLD);
    job->own_seconds += MPI_Wtime() - began;
}

static void all_steps(Job *job, Steps s) {
    double *values = malloc(s.each * sizeof *values * (s.in_one_call ? s.datasets : 1));
    if (!values) die("malloc");
    hid_t file = s.own_files ? H5I_INVALID_HID : open_file(job, job->path);
    for (int step = 0; step < s.steps; step++) {
        if (s.own_files) file = open_file(job, numbered(job->path, step));
        one_step(job, &s, file, step, values);
        if (s.flushes && job->writing) CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
        if (s.own_files) CHECK(H5Fclose(file));
        if (s.pause_ms && job->writing) pause_for(job, s.pause_ms);
    }
    if (!s.own_files) CHECK(H5Fclose(file));
    free(values);
}

static Steps describe(const char *name, double scale) {
    Steps s = {0};
    if (!strcmp(name, "flushed-steps"))
        s = (Steps){.steps = 400, .groups = 2, .datasets = 4, .attributes = 2, .each = 64, .flushes = true};
    else if (!strcmp(name, "file-steps"))
        s = (Steps){.steps = 30, .groups = 16, .datasets = 20, .attributes = 4, .each = 32768, .own_files = true};
    else if (!strcmp(name, "multi"))
        s = (Steps){.steps = 20, .groups = 1, .datasets = 200, .each = 512, .in_one_call = true};
    else if (!strcmp(name, "overlap"))
        s = (Steps){.steps = 8, .groups = 1, .datasets = 4, .each = 1 << 20, .own_files = true, .pause_ms = 300};
    else if (!strcmp(name, "overlap-deflate"))
        s = describe("overlap", 1), s.deflates = true;
    else
        die("unknown case");
    s.steps = ceil(s.steps * scale);
    return s;
}

int main(int argc, char **argv) {
    Job job = {.writing = start_job(&argc, &argv)};
    double scale = argc > 4 ? atof(argv[4]) : 1;
    job.path = argv[3], job.fapl = file_access(), job.collective = H5Pcreate(H5P_DATASET_XFER);
    CHECK(H5Pset_dxpl_mpio(job.collective, H5FD_MPIO_COLLECTIVE));
    if (job.writing && me == 0) unlink(job.path);

    double began = begin_timing();
    if (!strcmp(argv[1], "boxes")) boxes(&job, ceil(4 * scale));
    else all_steps(&job, describe(argv[1], scale));
    double seconds = MPI_Wtime() - began - job.own_seconds;

    H5Pclose(job.collective), H5Pclose(job.fapl);
    MPI_Allreduce(MPI_IN_PLACE, &job.bytes, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return finish(argv, job.bytes / 1e6, seconds, job.wrong);
}
