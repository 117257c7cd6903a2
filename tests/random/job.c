/* What every step needs: random numbers, the ranks, and the datasets that this rank has open. */
#include <stdarg.h>

#include "random.h"

Job job = {.ranks = 1, .access = H5P_DEFAULT, .collective = H5P_DEFAULT};
const char *const groups[GROUPS] = {"/left", "/right", "/right/inner"};

static uint64_t state;
static hid_t handles[SLOTS];

void seed_draws(long seed, long stream)
{
    state = ((uint64_t)seed << 20) + (uint64_t)stream;
}

/* A number below `bound`. All ranks draw the same ones, whether or not the job is live. */
long draw(long bound)
{
    uint64_t mixed = state = state * 6364136223846793005u + 1442695040888963407u;
    mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15u;
    return bound > 0 ? (long)((mixed >> 24) % (uint64_t)bound) : 0;
}

bool one_in(long odds)
{
    return draw(odds) == 0;
}

/* Adds a line to the trace on standard output. */
void say(const char *format, ...)
{
    if (!job.is_live || job.rank != 0) return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

void barrier(void)
{
    if (job.is_parallel) MPI_Barrier(MPI_COMM_WORLD);
}

/* Work is dealt to the ranks in numbered parts, so the program is the same on any number of them. */
bool is_mine(long part)
{
    return job.is_live && part % job.ranks == job.rank;
}

/* Each rank opens a dataset alone, when it first needs it. */
hid_t handle(const Dataset *dataset)
{
    hid_t *held = &handles[dataset - model.datasets];
    if (!*held) *held = CHECK(H5Dopen2(job.file, dataset->path, H5P_DEFAULT));
    return *held;
}

void release(const Dataset *dataset)
{
    hid_t *held = &handles[dataset - model.datasets];
    if (*held) CHECK(H5Dclose(*held));
    *held = 0;
}

void close_file(void)
{
    EACH(slot, SLOTS) release(&model.datasets[slot]);
    CHECK(H5Fclose(job.file));
}
