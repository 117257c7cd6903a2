/* What the programs here share. Each runs alone on a serial file, or under mpiexec on a parallel one. */
#include "../../capi-tests/check.h"

static int me, ranks = 1, is_parallel;
static hid_t collective = H5P_DEFAULT;

static inline void begin_job(void)
{
    is_parallel = getenv("PMI_RANK") || getenv("OMPI_COMM_WORLD_RANK");
    if (!is_parallel) return;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    collective = check_transfer(H5FD_MPIO_COLLECTIVE);
}

static inline int end_job(void) { return is_parallel ? MPI_Finalize() : 0; }

static inline hid_t job_access(void)
{
    return is_parallel ? check_parallel_access(MPI_COMM_WORLD) : CHECK(H5Pcreate(H5P_FILE_ACCESS));
}

static inline int ranks_where(int truth)
{
    int count = !!truth;
    if (is_parallel) MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return count;
}

/* An empty, unlimited series of integers. */
static inline hid_t new_series(hid_t file, const char *name, hsize_t chunk, int deflate)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(0), DIMS(H5S_UNLIMITED))), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 1, &chunk));
    if (deflate) CHECK(H5Pset_deflate(dcpl, 1));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Pclose(dcpl));
    CHECK(H5Sclose(space));
    return dataset;
}

/* Writes `base + index` to the elements from `first` to `end`, a share on each rank. */
static inline herr_t write_range(hid_t dataset, hsize_t first, hsize_t end, int base, hid_t dxpl)
{
    hsize_t start = first + (end - first) * me / ranks, count = first + (end - first) * (me + 1) / ranks - start;
    int *values = malloc((count + 1) * sizeof *values);
    for (hsize_t i = 0; i < count; i++) values[i] = base + (int)(start + i);
    hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(1, &count, NULL));
    CHECK(count ? H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, NULL, &count, NULL) : H5Sselect_none(in_file));
    herr_t result = H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, dxpl, values);
    hid_t errors = result < 0 ? H5Eget_current_stack() : H5I_INVALID_HID;
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(in_file));
    if (result < 0) H5Eset_current_stack(errors);
    free(values);
    return result;
}

static inline void append(hid_t dataset, hsize_t first, hsize_t end, int base)
{
    CHECK(H5Dset_extent(dataset, &end));
    CHECK(write_range(dataset, first, end, base, collective));
}

/* Reads a whole dataset of integers, for the caller to free. Returns NULL if a call fails. */
static inline int *load(hid_t where, const char *name, hsize_t *count)
{
    hid_t dataset = H5Dopen2(where, name, H5P_DEFAULT);
    if (dataset < 0) return NULL;
    hid_t space = CHECK(H5Dget_space(dataset));
    *count = CHECK(H5Sget_simple_extent_npoints(space));
    int *values = calloc(*count + 1, sizeof *values);
    if (H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) free(values), values = NULL;
    CHECK(H5Sclose(space));
    CHECK(H5Dclose(dataset));
    return values;
}

static inline int counts_from(const int *values, hsize_t count, int base)
{
    for (hsize_t i = 0; i < count; i++)
        if (values[i] != base + (int)i) return 0;
    return 1;
}

/* Creates or overwrites a scalar attribute. */
static inline void set_attribute(hid_t object, const char *name, hid_t type, const void *value)
{
    hid_t space = CHECK(H5Screate(H5S_SCALAR));
    hid_t attribute = CHECK(CHECK(H5Aexists(object, name)) ? H5Aopen(object, name, H5P_DEFAULT)
                                                           : H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Awrite(attribute, type, value));
    CHECK(H5Aclose(attribute));
    CHECK(H5Sclose(space));
}

static inline void get_attribute(hid_t object, const char *name, hid_t type, void *value)
{
    hid_t attribute = CHECK(H5Aopen(object, name, H5P_DEFAULT));
    CHECK(H5Aread(attribute, type, value));
    CHECK(H5Aclose(attribute));
}
