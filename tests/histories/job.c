/* The open file and its open objects, and all that differs between a serial job and a parallel one. */
#include "../faults/job.h"
#include "histories.h"
#include <unistd.h>

static hid_t file, handles[SLOTS];

void start_job(void) { begin_job(); }

int finish_job(void) { return end_job(); }

static void barrier(void)
{
    if (is_parallel) MPI_Barrier(MPI_COMM_WORLD);
}

/* Stock 1.10 must be able to read what any other library writes. */
static hid_t file_access(H5F_libver_t oldest)
{
    hid_t fapl = job_access();
    CHECK(H5Pset_libver_bounds(fapl, oldest, H5F_LIBVER_V110));
    return fapl;
}

/* Most files have four entries to a B-tree node, so that few chunks make a deep tree. */
void create_file(int seed)
{
    hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE)), fapl = file_access(seed % 4 == 3 ? H5F_LIBVER_V110 : H5F_LIBVER_EARLIEST);
    if (seed % 10) CHECK(H5Pset_istore_k(fcpl, 2));
    file = CHECK(H5Fcreate(job.path, H5F_ACC_TRUNC, fcpl, fapl));
    CHECK(H5Pclose(fapl));
    CHECK(H5Pclose(fcpl));
}

/* `choice` picks the oldest format of new objects. Only the older two give stock's datasets version 1 B-trees. */
void open_file(unsigned flags, int choice)
{
    if (!job.is_live) return;
    hid_t fapl = file_access(choice % 5 == 4 ? H5F_LIBVER_V110 : choice % 2 ? H5F_LIBVER_V18 : H5F_LIBVER_EARLIEST);
    file = CHECK(H5Fopen(job.path, flags, fapl));
    CHECK(H5Pclose(fapl));
}

void flush_file(void)
{
    say("flush");
    if (job.is_live) CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
}

void close_file(void)
{
    /* Only a flush is sure to bring a parallel file to the disk. */
    if (job.is_recorded && is_parallel) flush_file();
    drop_held_objects();
    say("close");
    EACH(slot, SLOTS) release(slot);
    if (job.is_live) CHECK(H5Fclose(file));
    /* This waits for a close that has returned early. */
    if (job.is_live && job.is_recorded && me == 0) EXPECT(H5Fis_hdf5(job.path) > 0);
}

/* No rank may begin the next step before the record says that this one is safe. */
void announce(void)
{
    if (!job.is_live || !job.is_recorded) return;
    barrier();
    if (me == 0) dprintf(STDOUT_FILENO, "%d\n", model.step);
    barrier();
}

/* The caller closes it. */
hid_t dataset_access(const Object *object)
{
    size_t chunk = product(object->chunk) * sizeof(int);
    const size_t sizes[CACHES] = {[PART_OF_A_CHUNK] = chunk / 2, [A_FEW_CHUNKS] = 3 * chunk};
    hid_t dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    if (object->cache != DEFAULT_CACHE) CHECK(H5Pset_chunk_cache(dapl, 31, sizes[object->cache], 0.75));
    return dapl;
}

/* An object stays open from its first use until it is released. */
hid_t handle(int slot)
{
    if (handles[slot]) return handles[slot];
    if (slot == ROOT) return handles[slot] = CHECK(H5Gopen2(file, "/", H5P_DEFAULT));
    hid_t parent = handle(parent_of(slot));
    if (model.objects[slot].layout == GROUP) return handles[slot] = CHECK(H5Gopen2(parent, name_of(slot), H5P_DEFAULT));
    hid_t dapl = dataset_access(&model.objects[slot]);
    handles[slot] = CHECK(H5Dopen2(parent, name_of(slot), dapl));
    CHECK(H5Pclose(dapl));
    return handles[slot];
}

void hold(int slot, hid_t opened) { handles[slot] = opened; }

void release(int slot)
{
    if (handles[slot]) CHECK(H5Oclose(handles[slot]));
    handles[slot] = 0;
}

static void transfer(hid_t dataset, const Object *object, const Box *box, hid_t dxpl, bool writes, void *buffer)
{
    hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(object->rank, box->count, NULL));
    CHECK(product(box->count) ? H5Sselect_hyperslab(in_file, H5S_SELECT_SET, box->start, NULL, box->count, NULL)
                              : H5Sselect_none(in_file));
    if (writes) CHECK(H5Dwrite(dataset, type_of(object->is_text), in_memory, in_file, dxpl, buffer));
    else CHECK(H5Dread(dataset, type_of(object->is_text), in_memory, in_file, dxpl, buffer));
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(in_file));
}

/* Writes what the model has in the box, a share on each rank. */
void write_cells(hid_t dataset, const Object *object, Box box, bool is_collective)
{
    int axis = box.count[1] > box.count[0], length = box.count[axis];
    box.start[axis] += length * me / ranks;
    box.count[axis] = length * (me + 1) / ranks - length * me / ranks;
    int count = product(box.count), *values = malloc((count + 1) * sizeof *values);
    EACH(index, count) values[index] = object->cells[place_in(object, &box, index)];
    void *buffer = pack(object->is_text, values, count);
    barrier();
    transfer(dataset, object, &box, is_collective ? collective : H5P_DEFAULT, true, buffer);
    barrier();
    unpack(object->is_text, buffer, NULL, count);
    free(values);
}

/* Every rank reads all of the box, into `cells` by place. */
void read_cells(hid_t dataset, const Object *object, const Box *box, int *cells)
{
    int count = product(box->count), *values = malloc((count + 1) * sizeof *values);
    void *buffer = pack(object->is_text, NULL, count);
    transfer(dataset, object, box, H5P_DEFAULT, false, buffer);
    barrier();
    unpack(object->is_text, buffer, values, count);
    EACH(index, count) cells[place_in(object, box, index)] = values[index];
    free(values);
}
