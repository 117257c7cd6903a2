/* Steps that all ranks take alike: creating, deleting, copying, moving and resizing datasets, and their attributes. */
#include "random.h"

/* Names are few, so that one is often used again before the next commit. */
enum { NAMES = 3, MOST_CHUNKS = 3000 };

#define SHAPE "%lld x %lld x %lld"
#define LENGTHS(lengths) (long long)(lengths)[0], (long long)(lengths)[1], (long long)(lengths)[2]

static bool is_text_attribute(long index)
{
    return index % 4 == 3;
}

static void draw_free_path(char *path)
{
    char drawn[PATH];
    for (bool is_taken = true; is_taken;) {
        const char *group = groups[draw(GROUPS)];
        snprintf(drawn, sizeof drawn, "%s/name%ld", group, draw(NAMES));
        is_taken = false;
        EACH(slot, SLOTS) is_taken |= !strcmp(model.datasets[slot].path, drawn);
    }
    strcpy(path, drawn);
}

static long chunks_in_room(const Dataset *dataset)
{
    hsize_t along[AXES];
    EACH(axis, AXES) along[axis] = (dataset->room[axis] + dataset->chunk[axis] - 1) / dataset->chunk[axis];
    return product(along);
}

static void draw_shape(Dataset *dataset, hsize_t *max)
{
    static const hsize_t sides[][AXES] = {{60, 12, 6}, {2000, 45, 13}, {12000, 110, 23}, {600000, 770, 84}};
    int size = dataset->layout == COMPACT ? 0 : draw(3);
    if (size == 2 && job.has_large_datasets && dataset->type != TEXT) size = 3;
    bool has_tiny_chunks = one_in(2);
    dataset->rank = 1 + draw(AXES);
    EACH(axis, AXES) dataset->dims[axis] = dataset->room[axis] = dataset->chunk[axis] = max[axis] = 1;
    EACH(axis, dataset->rank) {
        hsize_t side = sides[size][dataset->rank - 1];
        dataset->room[axis] = max[axis] = dataset->dims[axis] = 1 + draw(side);
        if (!is_chunked(dataset)) continue;
        if (one_in(8)) dataset->dims[axis] = 0;
        dataset->room[axis] = side;
        max[axis] = one_in(3) ? side : H5S_UNLIMITED;
        dataset->chunk[axis] = 1 + draw(has_tiny_chunks ? 4 : side / 2);
    }
    while (is_chunked(dataset) && chunks_in_room(dataset) > MOST_CHUNKS) {
        int axis = draw(dataset->rank);
        if (2 * dataset->chunk[axis] < dataset->room[axis]) dataset->chunk[axis] += 1 + dataset->chunk[axis] / 2;
    }
}

static hid_t creation_list(const Dataset *dataset, bool is_early, bool sets_fill)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    if (is_chunked(dataset)) CHECK(H5Pset_chunk(list, dataset->rank, dataset->chunk));
    if (dataset->layout == COMPACT) CHECK(H5Pset_layout(list, H5D_COMPACT));
    if (dataset->filters & SHUFFLE) CHECK(H5Pset_shuffle(list));
    if (dataset->filters & DEFLATE) CHECK(H5Pset_deflate(list, 1));
    if (dataset->filters & FLETCHER32) CHECK(H5Pset_fletcher32(list));
    if (is_early) CHECK(H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY));
    if (sets_fill) {
        hid_t type = stored_type(dataset->type == PAIR ? PAIR : INTEGER);
        Cell fill = fill_of(dataset);
        CHECK(H5Pset_fill_value(list, type, &fill));
        CHECK(H5Tclose(type));
    }
    return list;
}

void create_dataset(Dataset *dataset)
{
    static const Layout layouts[] = {CONTIGUOUS, CHUNKED, CHUNKED, CHUNKED, FILTERED, FILTERED, FILTERED, COMPACT};
    static const Type types[] = {INTEGER, INTEGER, BIG_ENDIAN_INTEGER, REAL, PAIR, TEXT};
    static const int pipelines[] = {DEFLATE, SHUFFLE | DEFLATE, FLETCHER32, SHUFFLE | DEFLATE | FLETCHER32};
    hsize_t max[AXES];
    dataset->id = model.counter++;
    dataset->layout = layouts[draw(sizeof layouts / sizeof *layouts)];
    dataset->type = types[draw(sizeof types / sizeof *types)];
    if (dataset->layout == FILTERED) dataset->filters = dataset->type == TEXT ? DEFLATE : pipelines[draw(4)];
    dataset->fill = dataset->type == TEXT || one_in(2) ? 0 : -7;
    draw_free_path(dataset->path);
    draw_shape(dataset, max);
    dataset->cells = calloc(product(dataset->room), sizeof(Cell));
    EACH(place, product(dataset->room)) dataset->cells[place] = fill_of(dataset);
    bool is_early = one_in(4);
    /* With no fill value, stock leaves in contiguous storage whatever was there before. */
    bool sets_fill = dataset->type != TEXT && (dataset->fill || dataset->layout == CONTIGUOUS || one_in(2));
    say("create %d as %s: layout %d, type %d, filters %d, fill %d, early %d, "
        "extent " SHAPE ", room " SHAPE ", maximum " SHAPE ", chunks " SHAPE,
        dataset->id, dataset->path, dataset->layout, dataset->type, dataset->filters, dataset->fill, is_early,
        LENGTHS(dataset->dims), LENGTHS(dataset->room), LENGTHS(max), LENGTHS(dataset->chunk));
    if (!job.is_live) return;

    hid_t list = creation_list(dataset, is_early, sets_fill), type = stored_type(dataset->type);
    hid_t space = CHECK(H5Screate_simple(dataset->rank, dataset->dims, max));
    hid_t created = CHECK(H5Dcreate2(job.file, dataset->path, type, space, H5P_DEFAULT, list, H5P_DEFAULT));
    write_attribute(created, "id", INTEGER, dataset->id);
    CHECK(H5Dclose(created));
    CHECK(H5Sclose(space));
    CHECK(H5Tclose(type));
    CHECK(H5Pclose(list));
}

void delete_dataset(Dataset *dataset)
{
    say("delete %d", dataset->id);
    note_deletion(dataset);
    release(dataset);
    if (job.is_live) CHECK(H5Ldelete(job.file, dataset->path, H5P_DEFAULT));
    free(dataset->cells);
    *dataset = (Dataset){0};
}

void copy_dataset(Dataset *dataset)
{
    Dataset *copy = &model.datasets[draw(SLOTS)];
    if (copy == dataset) return;
    /* Stock 1.10 crashes as it copies strings among attributes that are stored densely. */
    EACH(index, ATTRIBUTES) if (job.is_stock && is_text_attribute(index) && dataset->attributes[index]) return;
    if (copy->id) delete_dataset(copy);
    *copy = duplicate(dataset);
    copy->id = model.counter++;
    draw_free_path(copy->path);
    say("copy %d to %d as %s", dataset->id, copy->id, copy->path);
    if (!job.is_live) return;
    /* Stock's copy can miss what is still in its chunk cache. */
    if (job.is_stock) release(dataset);
    CHECK(H5Ocopy(job.file, dataset->path, job.file, copy->path, H5P_DEFAULT, H5P_DEFAULT));
    write_attribute(handle(copy), "id", INTEGER, copy->id);
}

static void move_to(Dataset *dataset, const char *path)
{
    say("move %d from %s to %s", dataset->id, dataset->path, path);
    if (job.is_live) CHECK(H5Lmove(job.file, dataset->path, job.file, path, H5P_DEFAULT, H5P_DEFAULT));
    strcpy(dataset->path, path);
}

void move_dataset(Dataset *dataset)
{
    char path[PATH];
    draw_free_path(path);
    move_to(dataset, path);
}

void swap_names(Dataset *dataset)
{
    Dataset *other = &model.datasets[draw(SLOTS)];
    if (other == dataset || !other->id) return;
    char own[PATH], others[PATH];
    strcpy(own, dataset->path);
    strcpy(others, other->path);
    move_dataset(dataset);
    move_to(other, own);
    move_to(dataset, others);
}

void resize_dataset(Dataset *dataset)
{
    if (!is_chunked(dataset)) return;
    hsize_t dims[AXES];
    memcpy(dims, dataset->dims, sizeof dims);
    int chosen = draw(dataset->rank);
    bool only_grows = !one_in(3);
    EACH(axis, dataset->rank) {
        if (axis != chosen && !one_in(3)) continue;
        hsize_t spare = dataset->room[axis] - dims[axis];
        if (only_grows) dims[axis] += draw(spare > 4 && one_in(2) ? 5 : spare + 1);
        else dims[axis] = draw(dataset->room[axis] + 1);
        /* Stock would bring back the rows that a killed job never committed. */
        if (job.is_stock && dataset->may_have_leftovers && dims[axis] > dataset->dims[axis]) return;
    }
    say("resize %d to " SHAPE, dataset->id, LENGTHS(dims));
    set_dims(dataset, dims);
    if (job.is_live) CHECK(H5Dset_extent(handle(dataset), dims));
}

/* Gives an attribute's name, and returns its type. */
static Type attribute_at(long index, char name[PATH])
{
    snprintf(name, PATH, "attribute%ld", index);
    return is_text_attribute(index) ? TEXT : INTEGER;
}

void change_attributes(Dataset *dataset)
{
    say("change the attributes of %d", dataset->id);
    for (long left = 1 + draw(10); left > 0; left--) {
        char name[PATH];
        long index = draw(ATTRIBUTES);
        Type type = attribute_at(index, name);
        dataset->attributes[index] = one_in(5) ? 0 : model.counter++;
        if (job.is_live) write_attribute(handle(dataset), name, type, dataset->attributes[index]);
    }
}

/* The dataset `like`, with the id, extent and attributes that the file gives it, and with no cells. */
Dataset observe(hid_t opened, const Dataset *like)
{
    Dataset found = *like;
    hid_t space = CHECK(H5Dget_space(opened));
    EXPECT(H5Sget_simple_extent_ndims(space) == like->rank);
    CHECK(H5Sget_simple_extent_dims(space, found.dims, NULL));
    CHECK(H5Sclose(space));
    found.id = read_attribute(opened, "id", INTEGER);
    found.cells = NULL;
    EACH(index, ATTRIBUTES) {
        char name[PATH];
        Type type = attribute_at(index, name);
        found.attributes[index] = read_attribute(opened, name, type);
    }
    return found;
}

void verify_dataset(const Dataset *dataset)
{
    Dataset found = observe(handle(dataset), dataset);
    EXPECT(found.id == dataset->id);
    EXPECT(!memcmp(found.dims, dataset->dims, sizeof found.dims));
    EXPECT(!memcmp(found.attributes, dataset->attributes, sizeof found.attributes));
    Box box = whole(dataset);
    Selection all = select_box(dataset, &box);
    verify_selection(dataset, &all, BOTH, 1, H5P_DEFAULT);
    discard(&all);
}
