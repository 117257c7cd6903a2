/* adiosload: h5load's cases on ADIOS2's BP5, which writes a directory with a data file for each writer.
 *
 *   mpiexec -n P adiosload CASE write|read DIRECTORY [SCALE]
 *
 * BP5 stores each rank's block as it is: chunks are ignored and the deflate cases are refused. It has no
 * conversions or memory strides, so the program packs those itself, on the clock. With H5LOAD_TUNED
 * every rank writes a file of its own, and no statistics are kept.
 */
#include <adios2_c.h>

typedef size_t Size;
#include "cases.h"

#define OK(call) CHECK(-(int)(call))
#define GOT(call) ({ __typeof__(call) p_ = (call); if (!p_) die(#call); p_; })

/* Columns dealt out in turn become one place on a fourth axis, which leaves the elements in the same order.
 * A list is declared with one axis, since only then does BP5 read straight into the caller's buffer. */
static adios2_variable *selected(const Case *c, const Size *memory, adios2_io *io, const char *name, int define) {
    Size s = c->stride[2], g = c->ghost, shape[4] = {c->dims[0], c->dims[1], c->dims[2] / s, s};
    Size start[4] = {c->start[0], c->start[1], c->start[2] / s, c->start[2] % s};
    Size count[4] = {c->count[0], c->count[1], c->count[2], 1};
    Size skip = c->dims[0] * c->dims[1] == 1 ? 2 : 0, axes = 3 + (s > 1) - skip;
    adios2_variable *variable = GOT(define ? adios2_define_variable(io, name, adios2_type_float, axes, shape + skip, start + skip,
                                                                    count + skip, adios2_constant_dims_true)
                                           : adios2_inquire_variable(io, name));
    if (!define) OK(adios2_set_selection(variable, axes, start + skip, count + skip));
    if (g && !c->doubles) OK(adios2_set_memory_selection(variable, 3, (Size[]){g, g, g}, memory));
    return variable;
}

static void repack(const Case *c, const Size *memory, void *buffer, float *packed, int n, int writing) {
    Size g = c->ghost, length = c->count[2], record = c->record;
    for (Size i = 0; i < c->count[0]; i++)
        for (Size j = 0; j < c->count[1]; j++, packed += length) {
            Size at = ((i + g) * memory[1] + j + g) * memory[2] + g + n % record;
            if (c->doubles && writing) for (Size k = 0; k < length; k++) packed[k] = ((double *)buffer)[at + k];
            else if (c->doubles) for (Size k = 0; k < length; k++) ((double *)buffer)[at + k] = packed[k];
            else if (writing) for (Size k = 0; k < length; k++) packed[k] = ((float *)buffer)[at + k * record];
            else for (Size k = 0; k < length; k++) ((float *)buffer)[at + k * record] = packed[k];
        }
}

static uint64_t transfer_attributes(const Case *c, adios2_io *io, const char *variable, int writing) {
    uint64_t wrong = 0;
    for (int a = 0; a < c->attributes && (!writing || me == 0); a++) { /* one rank's definition is enough */
        char name[16];
        double unit = writing ? a + 0.5 : 0;
        snprintf(name, sizeof name, "unit%d", a);
        if (writing) GOT(adios2_define_variable_attribute(io, name, adios2_type_double, &unit, variable, "/"));
        else OK(adios2_attribute_data(&unit, &(Size){1}, GOT(adios2_inquire_variable_attribute(io, name, variable, "/"))));
        wrong += unit != a + 0.5;
    }
    return wrong;
}

int main(int argc, char **argv) {
    int writing = start_job(&argc, &argv);
    Case c = describe(argv[1], argc > 4 ? atof(argv[4]) : 1);
    if (c.deflate) die("the deflate cases are left out");
    int rounds = c.steps ? c.steps : c.datasets;

    Size g = c.ghost, memory[3] = {c.count[0] + 2 * g, c.count[1] + 2 * g, c.count[2] * c.record + 2 * g};
    size_t bytes = memory[0] * memory[1] * memory[2] * (c.doubles ? 8 : 4);
    void *buffer = GOT(malloc(bytes));
    void *packed = c.doubles || c.record > 1 ? GOT(malloc(4 * c.count[0] * c.count[1] * c.count[2])) : buffer;
    memset(buffer, 0xff, bytes);
    /* The buffer is reused, so a large block is written from it at once, and a small one is copied. */
    int large = 4 * c.dims[0] * c.dims[1] * c.dims[2] / ranks >= 4 << 20;
    char tuned[128];
    snprintf(tuned, sizeof tuned, "AggregationType=EveryoneWrites,NumAggregators=%d,StatsLevel=0", ranks);
    adios2_adios *adios = GOT(adios2_init_mpi(MPI_COMM_WORLD));
    adios2_io *io = GOT(adios2_declare_io(adios, "load"));
    OK(adios2_set_engine(io, "BP5")), OK(adios2_set_parameters(io, getenv("H5LOAD_TUNED") ? tuned : ""));

    uint64_t wrong = 0;
    double began = begin_timing(), own = 0, mark;
    adios2_engine *file = GOT(adios2_open(io, argv[3], writing ? adios2_mode_write : adios2_mode_readRandomAccess));
    adios2_variable *variable = NULL;
    for (int n = 0; n < rounds; n++) {
        char name[16];
        snprintf(name, sizeof name, "d%05d", c.steps ? 0 : n);
        if (writing && (c.steps || n == 0)) OK(adios2_begin_step(file, adios2_step_mode_append, -1, &(adios2_step_status){0}));
        if (!c.steps || n == 0) variable = selected(&c, memory, io, name, writing);
        if (!writing && c.steps) OK(adios2_set_step_selection(variable, n, 1));
        if (!writing) OK(adios2_get(file, variable, packed, adios2_mode_sync));
        if (!writing && packed != buffer) repack(&c, memory, buffer, packed, n, 0);
        MPI_Barrier(MPI_COMM_WORLD), mark = MPI_Wtime();
        wrong += visit(&c, memory, buffer, n, !writing);
        MPI_Barrier(MPI_COMM_WORLD), own += MPI_Wtime() - mark;
        if (writing && packed != buffer) repack(&c, memory, buffer, packed, n, 1);
        if (writing) OK(adios2_put(file, variable, packed, large || c.steps ? adios2_mode_deferred : adios2_mode_sync));
        wrong += transfer_attributes(&c, io, name, writing);
        if (writing && (c.steps || n == rounds - 1)) OK(adios2_end_step(file));
        else if (writing && large) OK(adios2_perform_data_write(file));
    }
    OK(adios2_close(file));
    double seconds = MPI_Wtime() - began - own;
    OK(adios2_finalize(adios));
    return finish(argv, 4e-6 * c.dims[0] * c.dims[1] * c.dims[2] * rounds, seconds, wrong);
}
