/* Creating, writing and resizing datasets, in the model and in the file. */
#include "histories.h"

static int smaller(int one, int other) { return one < other ? one : other; }

static void set_axis(Object *dataset, int axis, int chunk, int chunks)
{
    dataset->chunk[axis] = chunk, dataset->room[axis] = chunk * chunks;
}

/* Lines and grids have many tiny chunks, for deep trees. Bulks and slabs are large enough to free much space. */
static void draw_shape(Object *dataset, int sort)
{
    dataset->layout = one_in(2) ? CHUNKED : FILTERED;
    dataset->rank = 1;
    set_axis(dataset, 1, 1, 1);
    if (sort < GRIDS) {
        set_axis(dataset, 0, 1 + draw(4), 160);
    } else if (sort < BULKS) {
        int long_axis = !one_in(4);
        dataset->rank = 2;
        set_axis(dataset, long_axis, 1 + draw(3), 40);
        set_axis(dataset, !long_axis, 1 + draw(2), 6);
    } else if (sort < STRINGS) {
        dataset->rank = 1 + draw(2);
        if (dataset->rank == 1) set_axis(dataset, 0, 128 << draw(4), 16);
        else EACH(axis, AXES) set_axis(dataset, axis, 8 << draw(2), 8);
        if (sort == SLAB) dataset->layout = CONTIGUOUS;
        if (sort == SLAB && one_in(4)) set_axis(dataset, 0, dataset->chunk[0], CELLS / dataset->room[1] / dataset->chunk[0]);
    } else if (sort == STRINGS) {
        dataset->is_text = true;
        set_axis(dataset, 0, 2 + draw(8), 16);
        if (one_in(4)) dataset->layout = CONTIGUOUS;
    } else {
        dataset->layout = COMPACT;
        set_axis(dataset, 0, 1 + draw(20), 4);
    }
    EACH(axis, AXES) {
        int room = dataset->room[axis];
        dataset->outline.dims[axis] = is_chunked(dataset) && axis < dataset->rank ? room / 4 + draw(room / 2) : room;
    }
}

static void create_in_file(int slot, int filters, bool is_early)
{
    const Object *dataset = &model.objects[slot];
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), dapl = dataset_access(dataset);
    if (is_chunked(dataset)) CHECK(H5Pset_chunk(dcpl, dataset->rank, dataset->chunk));
    if (dataset->layout == COMPACT) CHECK(H5Pset_layout(dcpl, H5D_COMPACT));
    /* Stock gives strings no filter but deflate. */
    if (dataset->layout == FILTERED && (filters != 0 || dataset->is_text)) CHECK(H5Pset_deflate(dcpl, 1));
    if (dataset->layout == FILTERED && filters < 2 && !dataset->is_text) CHECK(H5Pset_fletcher32(dcpl));
    if (is_early) CHECK(H5Pset_alloc_time(dcpl, H5D_ALLOC_TIME_EARLY));
    /* With the default fill value, stock leaves in contiguous storage whatever was there before. */
    if (!dataset->is_text && (dataset->fill || IS_STOCK)) CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &dataset->fill));
    hid_t space = CHECK(H5Screate_simple(dataset->rank, dataset->outline.dims,
                                         is_chunked(dataset) ? DIMS(H5S_UNLIMITED, H5S_UNLIMITED) : NULL));
    hold(slot, CHECK(H5Dcreate2(handle(parent_of(slot)), name_of(slot), type_of(dataset->is_text), space, H5P_DEFAULT, dcpl, dapl)));
    CHECK(H5Sclose(space));
    CHECK(H5Pclose(dapl));
    CHECK(H5Pclose(dcpl));
}

void create_dataset(int slot)
{
    Object *dataset = &model.objects[slot];
    draw_shape(dataset, slot < FOLDERS ? slot : LINES + draw(FOLDERS));
    dataset->cache = draw(CACHES);
    dataset->is_sparse = one_in(2);
    dataset->fill = !dataset->is_text && one_in(3) ? -10 - dataset->id : 0;
    int filters = draw(4);
    bool is_early = one_in(8);
    EACH(place, product(dataset->room)) dataset->cells[place] = dataset->fill;
    say("slot %d has layout %d, text %d, fill %d, early %d, cache %d, extent %d x %d, chunks %d x %d", slot, dataset->layout,
        dataset->is_text, dataset->fill, is_early, dataset->cache, (int)dataset->outline.dims[0], (int)dataset->outline.dims[1],
        (int)dataset->chunk[0], (int)dataset->chunk[1]);
    if (job.is_live) create_in_file(slot, filters, is_early);
    /* Something is always written, so that stock never allocates contiguous storage that has the default fill value. */
    if (dataset->is_sparse) write_within(slot, whole(dataset), slot < BULKS ? 24 : 4);
    else write_box(slot, whole(dataset));
}

void write_box(int slot, Box box)
{
    bool is_collective = !one_in(4);
    int count = product(box.count), stamp = ++model.stamp;
    if (count == 0) return;
    Object *dataset = change(slot);
    say("write %d x %d at (%d, %d) of slot %d, with stamp %d", (int)box.count[0], (int)box.count[1], (int)box.start[0],
        (int)box.start[1], slot, stamp);
    EACH(index, count) {
        int place = place_in(dataset, &box, index);
        dataset->cells[place] = value_of(dataset->id, stamp, place);
    }
    if (job.is_live) write_cells(handle(slot), dataset, box, is_collective);
}

/* A part of the box, which is as long as `longest` at most. */
static Box draw_part(Box box, const hsize_t *longest)
{
    if (product(box.count)) EACH(axis, AXES) {
        int count = 1 + draw(smaller(box.count[axis], longest[axis]));
        box.start[axis] += draw(box.count[axis] - count + 1);
        box.count[axis] = count;
    }
    return box;
}

/* A few elements, or up to two chunks along each axis. */
static Box draw_small_part(const Object *dataset, Box box)
{
    return one_in(2) ? draw_part(box, DIMS(2, 2)) : draw_part(box, DIMS(2 * dataset->chunk[0], 2 * dataset->chunk[1]));
}

/* Makes small writes in random order. */
void write_within(int slot, Box box, int writes)
{
    EACH(write, writes) write_box(slot, draw_small_part(&model.objects[slot], box));
}

/* A small write and a small read come before and after the large write, which so meets what a cache holds. */
void write_much(int slot)
{
    Box all = whole(&model.objects[slot]), box = one_in(4) ? all : draw_part(all, all.count);
    EACH(turn, 2) {
        write_within(slot, box, draw(2));
        Box part = draw_small_part(&model.objects[slot], box);
        verify_box(slot, &part);
        if (turn == 0) write_box(slot, box);
    }
}

void write_little(int slot) { write_within(slot, whole(&model.objects[slot]), 1 + draw(4)); }

void read_some(int slot)
{
    Box all = whole(&model.objects[slot]), box = one_in(2) ? all : draw_small_part(&model.objects[slot], all);
    verify_box(slot, &box);
}

/* The part of the extent from `start` on, along one axis. */
static Box tail(const Object *dataset, int axis, hsize_t start)
{
    Box box = whole(dataset);
    box.start[axis] = start, box.count[axis] -= start;
    return box;
}

void resize(int slot, int axis, hsize_t length)
{
    Object *dataset = change(slot);
    hsize_t *dims = dataset->outline.dims, old = dims[axis];
    bool has_leftovers = false;
    say("resize axis %d of slot %d from %d to %d", axis, slot, (int)old, (int)length);
    dataset->resized_at = model.step;
    dims[axis] = length > old ? length : old;
    Box between = tail(dataset, axis, smaller(old, length));
    dims[axis] = length;
    EACH(index, product(between.count)) {
        int *cell = &dataset->cells[place_in(dataset, &between, index)];
        if (length < old || job.clears_leftovers) *cell = dataset->fill;
        has_leftovers |= *cell == LEFTOVER;
    }
    if (job.is_live) CHECK(H5Dset_extent(handle(slot), dims));
    /* Nothing promises that a string which was never committed can be read. */
    if (has_leftovers && dataset->is_text) write_box(slot, between);
}

/* Mostly the axis that has more chunks. */
static int draw_axis(const Object *dataset)
{
    int long_axis = dataset->room[1] / dataset->chunk[1] > dataset->room[0] / dataset->chunk[0];
    return dataset->rank == 2 && one_in(4) ? !long_axis : long_axis;
}

void grow(int slot)
{
    const Object *dataset = &model.objects[slot];
    if (!is_chunked(dataset)) return;
    int axis = draw_axis(dataset), old = dataset->outline.dims[axis], length = old + 1 + draw(2 * dataset->chunk[axis]);
    /* The rest of the room is for a judge, which grows datasets past their old end. */
    if (length > (int)dataset->room[axis] * 7 / 8) {
        shrink(slot);
        return;
    }
    resize(slot, axis, length);
    if (dataset->is_sparse) write_within(slot, tail(dataset, axis, old), draw(3));
    else write_box(slot, tail(dataset, axis, old));
}

/* Most shrinks are small, so that the index is edited and not rebuilt. */
static int draw_shorter(const Object *dataset, int axis)
{
    int old = dataset->outline.dims[axis];
    return old - smaller(old, 1 + draw(one_in(6) ? old + 1 : smaller(old / 2 + 1, 3 * dataset->chunk[axis])));
}

void shrink(int slot)
{
    const Object *dataset = &model.objects[slot];
    if (!is_chunked(dataset)) return;
    int axis = draw_axis(dataset);
    resize(slot, axis, draw_shorter(dataset, axis));
}

/* A shrink that rewrites no chunk, and so needs no space. */
void drop_chunks(int slot)
{
    const Object *dataset = &model.objects[slot];
    if (!is_chunked(dataset)) return;
    int axis = draw_axis(dataset), length = draw_shorter(dataset, axis);
    resize(slot, axis, length - length % dataset->chunk[axis]);
}

void change_cache(int slot)
{
    if (is_held(slot)) return;
    model.objects[slot].cache = draw(CACHES);
    say("close slot %d, which will have cache %d", slot, model.objects[slot].cache);
    release(slot);
}
