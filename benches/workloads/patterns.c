/* patterns: what h5load leaves out, so that h5keel's gain can be seen not to depend on its cases.
 *
 *   mpiexec -n P patterns CASE write|read FILE [SCALE]
 *
 * It is timed, checked and tuned as h5load is, and prints the same line.
 */
#include <hdf5.h>

#include "job.h"

enum { RANK = 4 };

typedef struct {
    double position[3];
    float weight;
    int16_t species;
} Particle;

typedef enum { FLOATS, BYTES, BIG_ENDIAN_DOUBLES, PARTICLES } Element;

typedef struct {
    hsize_t dims[RANK], chunk[RANK]; /* chunk[0] == 0: contiguous */
    int axis, read_axis;             /* along which the ranks divide it */
    Element element;
    int uneven;      /* shares grow with the rank: 1 to 7 on two */
    int by_rows;     /* one call for each index of the first dimension */
    int points;      /* the ranks take scattered elements */
    int independent;
} Pattern;

static Pattern describe(const char *name, double scale) {
#define IS(s) (!strcmp(name, s))
    if (IS("bytes")) return (Pattern){{1, 512 * scale, 512, 1024}, .axis = 3, .read_axis = 3, .element = BYTES};
    if (IS("big-endian")) return (Pattern){{1, 1, 8192 * scale, 4096}, .axis = 2, .read_axis = 2, .element = BIG_ENDIAN_DOUBLES};
    if (IS("compound")) return (Pattern){{1, 1, 1, 8e6 * scale}, .axis = 3, .read_axis = 3, .element = PARTICLES};
    if (IS("four-d")) return (Pattern){{96 * scale, 96, 96, 64}, {8, 16, 16, 16}, .axis = 2, .read_axis = 2};
    if (IS("uneven")) return (Pattern){{1, 1, 1, 64e6 * scale}, .axis = 3, .read_axis = 3, .uneven = 1};
    if (IS("points")) return (Pattern){{1, 1, 1, 1e6 * scale}, .axis = 3, .read_axis = 3, .points = 1};
    if (IS("small-calls")) return (Pattern){{20000 * scale, 1, 1, 512}, .axis = 3, .read_axis = 3, .by_rows = 1};
    if (IS("other-split")) return (Pattern){{1, 512 * scale, 384, 384}, {1, 32, 32, 32}, .axis = 1, .read_axis = 3};
    if (IS("independent-rows")) return (Pattern){{1, 1, 32768 * scale, 1024}, .axis = 3, .read_axis = 3, .independent = 1};
    die("unknown case");
    return (Pattern){};
}

static hid_t memory_type(Element element) {
    if (element != PARTICLES)
        return H5Tcopy(element == FLOATS ? H5T_NATIVE_FLOAT : element == BYTES ? H5T_NATIVE_UINT8 : H5T_NATIVE_DOUBLE);
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(Particle)), triple = H5Tarray_create2(H5T_NATIVE_DOUBLE, 1, (hsize_t[]){3});
    CHECK(H5Tinsert(type, "position", HOFFSET(Particle, position), triple));
    CHECK(H5Tinsert(type, "weight", HOFFSET(Particle, weight), H5T_NATIVE_FLOAT));
    CHECK(H5Tinsert(type, "species", HOFFSET(Particle, species), H5T_NATIVE_INT16));
    H5Tclose(triple);
    return type;
}

static hid_t create_dataset(const Pattern *p, hid_t file) {
    hid_t type = memory_type(p->element), space = H5Screate_simple(RANK, p->dims, NULL), dcpl = H5Pcreate(H5P_DATASET_CREATE);
    if (p->element == BIG_ENDIAN_DOUBLES) CHECK(H5Tset_order(type, H5T_ORDER_BE));
    if (p->element == PARTICLES) CHECK(H5Tpack(type));
    if (p->chunk[0]) CHECK(H5Pset_chunk(dcpl, RANK, p->chunk));
    hid_t dataset = CHECK(H5Dcreate2(file, "data", type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    H5Pclose(dcpl), H5Sclose(space), H5Tclose(type);
    return dataset;
}

static hsize_t edge(const Pattern *p, int axis, int rank) {
    return p->dims[axis] * pow((double)rank / ranks, p->uneven ? 3 : 1);
}

/* Where the element at `index` of a share lies in the dataset. A prime step scatters points without a collision. */
static uint64_t place(const Pattern *p, const hsize_t *start, const hsize_t *count, uint64_t index) {
    uint64_t at = 0, stride = 1;
    for (int d = RANK; d--; stride *= p->dims[d], index /= count[d]) at += (start[d] + index % count[d]) * stride;
    return p->points ? at * 2654435761u % stride : at;
}

/* Sets one element, and tells whether that changed it. */
static int put(Element element, void *buffer, uint64_t index, uint64_t at) {
    int value = at * 0x9E3779B97F4A7C15ull >> 57, differs = 0;
#define PUT(target, value) (differs |= (target) != (value), (target) = (value))
    if (element == FLOATS) PUT(((float *)buffer)[index], value);
    if (element == BYTES) PUT(((uint8_t *)buffer)[index], value);
    if (element == BIG_ENDIAN_DOUBLES) PUT(((double *)buffer)[index], value);
    if (element == PARTICLES) {
        Particle *particle = (Particle *)buffer + index;
        for (int d = 0; d < 3; d++) PUT(particle->position[d], value + d);
        PUT(particle->weight, value + 3), PUT(particle->species, value + 4);
    }
    return differs;
}

static uint64_t put_all(const Pattern *p, const hsize_t *start, const hsize_t *count, uint64_t elements, void *buffer) {
    uint64_t changed = 0, row = p->points ? 1 : count[RANK - 1];
    for (uint64_t first = 0; first < elements; first += row) {
        uint64_t at = place(p, start, count, first);
        for (uint64_t k = 0; k < row; k++) changed += put(p->element, buffer, first + k, at + k);
    }
    return changed;
}

int main(int argc, char **argv) {
    int writing = start_job(&argc, &argv);
    Pattern p = describe(argv[1], argc > 4 ? atof(argv[4]) : 1);

    int axis = writing ? p.axis : p.read_axis;
    hsize_t start[RANK] = {0}, count[RANK], elements = 1, all = 1;
    memcpy(count, p.dims, sizeof count);
    start[axis] = edge(&p, axis, me), count[axis] = edge(&p, axis, me + 1) - start[axis];
    for (int d = 0; d < RANK; d++) elements *= count[d], all *= p.dims[d];
    hid_t type = memory_type(p.element);
    size_t size = H5Tget_size(type);
    char *buffer = malloc(elements * size);
    hsize_t(*points)[RANK] = calloc(p.points ? elements : 1, sizeof *points);
    if (!buffer || !points) die("malloc");
    memset(buffer, 0xff, elements * size);
    for (hsize_t n = 0; p.points && n < elements; n++) points[n][RANK - 1] = place(&p, start, count, n);
    if (writing) put_all(&p, start, count, elements, buffer);

    hid_t fapl = file_access(), dxpl = H5Pcreate(H5P_DATASET_XFER);
    CHECK(H5Pset_dxpl_mpio(dxpl, p.independent ? H5FD_MPIO_INDEPENDENT : H5FD_MPIO_COLLECTIVE));
    if (writing && me == 0) unlink(argv[3]);

    double began = begin_timing();
    hid_t file = CHECK(writing ? H5Fcreate(argv[3], H5F_ACC_TRUNC, H5P_DEFAULT, fapl) : H5Fopen(argv[3], H5F_ACC_RDONLY, fapl));
    hid_t dataset = writing ? create_dataset(&p, file) : CHECK(H5Dopen2(file, "data", H5P_DEFAULT));
    hsize_t calls = p.by_rows ? p.dims[0] : 1, each[RANK] = {count[0] / calls, count[1], count[2], count[3]};
    hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(RANK, each, NULL));
    for (hsize_t call = 0; call < calls; call++) {
        hsize_t corner[RANK] = {start[0] + call, start[1], start[2], start[3]};
        CHECK(p.points ? H5Sselect_elements(in_file, H5S_SELECT_SET, elements, *points)
                       : H5Sselect_hyperslab(in_file, H5S_SELECT_SET, corner, NULL, each, NULL));
        char *part = buffer + call * (elements / calls) * size;
        CHECK(writing ? H5Dwrite(dataset, type, in_memory, in_file, dxpl, part) : H5Dread(dataset, type, in_memory, in_file, dxpl, part));
    }
    H5Sclose(in_memory), H5Sclose(in_file);
    CHECK(H5Dclose(dataset)), CHECK(H5Fclose(file));
    double seconds = MPI_Wtime() - began;
    H5Pclose(dxpl), H5Pclose(fapl), H5Tclose(type);
    MPI_Barrier(MPI_COMM_WORLD);
    return finish(argv, 1e-6 * all * size, seconds, writing ? 0 : put_all(&p, start, count, elements, buffer));
}
