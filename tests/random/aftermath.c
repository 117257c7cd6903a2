/* Judges the file of a killed job, and makes the model what the file turns out to hold.
 *
 * Each object must be as of the last commit, or of the one in progress. Only unfiltered data, which is overwritten in
 * place, may also hold anything that has been written there in between.
 * Filtered chunks are replaced one by one, so a dataset may have some of each of the two commits.
 */
#include "random.h"

/* A value that one member of an element has been given since the last commit. */
typedef struct {
    int id, place, member, value;
} Write;

typedef struct {
    Table table;
    long index;
    Reference reference;
} ReferenceWrite;

static Model committed, pending;
static bool has_pending, has_link[SLOTS];
static Dataset deleted[SLOTS]; /* The committed datasets that have been deleted since, as they were by then. */
static Write *writes;
static ReferenceWrite *reference_writes;
static size_t write_count, write_room, reference_write_count;

/* A live job keeps no history: the judge takes its steps again, on the model alone. */
void note_commit(void)
{
    if (job.is_live) return;
    copy_model(&committed, &model);
    write_count = reference_write_count = 0;
}

void note_write(const Dataset *dataset, long place, Cell cell)
{
    if (job.is_live || dataset->layout == FILTERED || dataset->layout == COMPACT) return;
    if (write_count == write_room) writes = realloc(writes, (write_room = 2 * write_room + 2) * sizeof *writes);
    writes[write_count++] = (Write){dataset->id, place, FIRST, cell.first};
    writes[write_count++] = (Write){dataset->id, place, SECOND, cell.second};
}

void note_deletion(const Dataset *dataset)
{
    if (job.is_live || !find(&committed, dataset->id)) return;
    Dataset *kept = &deleted[dataset - model.datasets];
    free(kept->cells);
    *kept = duplicate(dataset);
}

void note_reference(Table table, long index, const Reference *reference)
{
    if (job.is_live) return;
    reference_writes = realloc(reference_writes, (reference_write_count + 1) * sizeof *reference_writes);
    reference_writes[reference_write_count++] = (ReferenceWrite){table, index, *reference};
}

static int compare_writes(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(Write));
}

static bool was_written(Write write)
{
    return write_count && bsearch(&write, writes, write_count, sizeof write, compare_writes);
}

/* Says how `found` differs from a version of the dataset, if it does. It may be mixed with a `later` one. */
static const char *difference(const Dataset *found, const Dataset *version, bool may_be_overwritten, const Dataset *later)
{
    static char text[128];
    if (!version) return "it is not there";
    if (memcmp(found->dims, version->dims, sizeof found->dims)) return "the extent differs";
    if (memcmp(found->attributes, version->attributes, sizeof found->attributes)) return "the attributes differ";
    EACH(place, product(found->room)) {
        Cell cell = found->cells[place], old = version->cells[place];
        bool has_first = cell.first == old.first, has_second = cell.second == old.second;
        if (may_be_overwritten) {
            has_first = has_first || was_written((Write){found->id, place, FIRST, cell.first});
            has_second = has_second || was_written((Write){found->id, place, SECOND, cell.second});
        }
        if ((has_first && has_second) || (later && !memcmp(&cell, &later->cells[place], sizeof cell))) continue;
        snprintf(text, sizeof text, "place %ld has (%d, %d) for (%d, %d)", place, cell.first, cell.second, old.first,
                 old.second);
        return text;
    }
    return NULL;
}

static Dataset read_dataset(hid_t opened, const Dataset *like)
{
    Dataset found = observe(opened, like);
    EACH(axis, AXES) EXPECT(found.dims[axis] <= found.room[axis]);
    Box box = whole(&found);
    Selection all = select_box(&found, &box);
    Cell *cells = read_cells(opened, found.type, &all, BOTH, 1, H5P_DEFAULT);
    found.cells = calloc(product(found.room), sizeof(Cell));
    EACH(place, product(found.room)) found.cells[place] = fill_of(&found);
    EACH(index, all.count) found.cells[all.places[index]] = cells[index];
    free(cells);
    discard(&all);
    return found;
}

static void add_stray(const char *path)
{
    EXPECT(model.strays < STRAYS);
    strcpy(model.stray[model.strays++], path);
}

/* While two groups swap a name, an object may have its old one with ".moving" after it. */
static bool is_old_path(const char *path, const Dataset *old)
{
    size_t length = strlen(old->path);
    return !strncmp(path, old->path, length) && (!path[length] || (has_pending && !strcmp(path + length, ".moving")));
}

static void judge_dataset(const char *path)
{
    hid_t opened = CHECK(H5Dopen2(job.file, path, H5P_DEFAULT));
    int id = read_attribute(opened, "id", INTEGER);
    const Dataset *old = find(&committed, id), *new = find(&pending, id);
    say("%s is dataset %d", path, id);
    EXPECT((old && is_old_path(path, old)) || (new && !strcmp(path, new->path)));
    Dataset found = read_dataset(opened, old ? old : new);
    CHECK(H5Dclose(opened));

    long slot = old ? old - committed.datasets : new - pending.datasets;
    /* A commit that deletes a dataset stores its last changes before it removes the link. */
    if (has_pending && !new) new = &deleted[slot];
    const Dataset *later = found.layout == FILTERED ? new : NULL;
    if (difference(&found, old, true, later) && difference(&found, new, false, NULL)) {
        fprintf(stderr, "against the last commit, %s\n", difference(&found, old, true, later));
        fprintf(stderr, "against the commit in progress, %s\n", difference(&found, new, false, NULL));
        EXPECT(!"the dataset is as of a commit");
    }

    has_link[slot] |= old != NULL;
    strcpy(found.path, path);
    found.may_have_leftovers = true;
    if (!model.datasets[slot].id) {
        model.datasets[slot] = found;
        return;
    }
    add_stray(path);
    free(found.cells);
}

static const View *find_view(const Model *in, int id)
{
    EACH(slot, VIEWS) if (id && in->views[slot].id == id) return &in->views[slot];
    return NULL;
}

/* A view and its sources may be of different commits, and then it is not read. */
static void judge_view(const char *path)
{
    int id = atoi(strrchr(path, '/') + 1);
    const View *old = find_view(&committed, id), *new = find_view(&pending, id);
    EXPECT(old || new);
    View *slot = &model.views[old ? old - committed.views : new - pending.views];
    if (slot->id || !has_its_sources(old ? old : new)) add_stray(path);
    else *slot = old ? *old : *new;
}

static void each_link(const char *group, void (*judge)(const char *path))
{
    H5G_info_t info;
    CHECK(H5Gget_info_by_name(job.file, group, &info, H5P_DEFAULT));
    EACH(index, info.nlinks) {
        char path[PATH];
        int length = snprintf(path, sizeof path, "%s/", group);
        CHECK(H5Lget_name_by_idx(job.file, group, H5_INDEX_NAME, H5_ITER_INC, index, path + length, PATH - length,
                                 H5P_DEFAULT));
        bool is_group = false;
        EACH(other, GROUPS) is_group |= !strcmp(path, groups[other]);
        if (!is_group) judge(path);
    }
}

static bool can_follow(const Reference *reference)
{
    return !reference->target || find(&model, reference->target);
}

/* An entry that may lead to a dataset which is not in the file is not followed, now or later. */
static Reference judge_reference(Table table, long index)
{
    const Reference *old = &committed.references[table][index];
    bool is_followed = can_follow(old);
    for (const ReferenceWrite *write = reference_writes; write < reference_writes + reference_write_count; write++)
        if (write->table == table && write->index == index) is_followed &= can_follow(&write->reference);
    if (!is_followed) return (Reference){.target = UNKNOWN};
    Reference found = read_reference(table, index);
    bool is_known = is_same_reference(&found, old);
    for (const ReferenceWrite *write = reference_writes; write < reference_writes + reference_write_count; write++)
        if (write->table == table && write->index == index) is_known |= is_same_reference(&found, &write->reference);
    EXPECT(is_known);
    return found;
}

/* The model is as of the step at which the job was killed, and the file is open. */
void judge_aftermath(bool was_committing)
{
    has_pending = was_committing;
    if (has_pending) copy_model(&pending, &model);
    copy_model(&model, &(Model){.counter = model.counter});
    if (write_count) qsort(writes, write_count, sizeof *writes, compare_writes);

    EACH(group, GROUPS) each_link(groups[group], judge_dataset);
    EACH(slot, SLOTS) {
        int id = committed.datasets[slot].id;
        if (id && (!has_pending || find(&pending, id))) EXPECT(has_link[slot]);
    }
    each_link("/views", judge_view);
    EACH(slot, VIEWS) {
        char path[PATH];
        int id = committed.views[slot].id;
        snprintf(path, sizeof path, "/views/%d", id);
        if (id && (!has_pending || find_view(&pending, id))) EXPECT(CHECK(H5Lexists(job.file, path, H5P_DEFAULT)));
    }
    EACH(table, TABLES) EACH(index, REFERENCES) model.references[table][index] = judge_reference(table, index);
}
