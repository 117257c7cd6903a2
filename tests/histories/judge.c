/* Judges the file of a job that was cut short, by the promises and limits of docs/promises.md. */
#include "histories.h"
#include <unistd.h>

/* These are the model as of the safe step and as of the next. The objects that the next step deletes are kept as they
 * were by then, because a commit stores an object's last changes before it removes the link. */
static Model before, after;
static Object deleted[64];
static int deletions;
static bool notes_deletions;

void note_deletion(const Object *object)
{
    if (!notes_deletions) return;
    EXPECT(deletions < (int)(sizeof deleted / sizeof *deleted));
    memcpy(&deleted[deletions++], object, size_of(object));
}

/* The files must come in the order of their steps. */
static void recall(int safe, int steps)
{
    EXPECT(safe > 0 && safe >= before.step && safe <= steps);
    if (safe == before.step) return;
    job.is_live = job.clears_leftovers = false;
    copy_model(&model, &after);
    while (model.step < safe) take_step();
    copy_model(&before, &model);
    deletions = 0, notes_deletions = true;
    if (safe < steps) take_step();
    notes_deletions = false;
    copy_model(&after, &model);
}

static const Object *next_version(int id)
{
    if (find(&after, id)) return find(&after, id);
    EACH(index, deletions) if (deleted[index].id == id) return &deleted[index];
    return NULL;
}

static bool is_recent(int value) { return stamp_of(value) > before.stamp && stamp_of(value) <= after.stamp; }

/* Unfiltered data is overwritten in place, so an element that the step wrote may have any value that it has had since. */
static bool may_be_overwritten(const Object *found, const Object *version, const Object *old, int place)
{
    int has = found->cells[place];
    if (version == old) return is_recent(has) && belongs(has, found->id, place);
    return is_recent(version->cells[place]) && is_within(old, old->outline.dims, place) &&
           (has == old->cells[place] || (is_recent(has) && belongs(has, found->id, place)));
}

/* Filtered chunks are replaced one by one, so the chunk with this place may be wholly as of the other commit. */
static bool may_be_replaced(const Object *found, const Object *version, const Object *other, int place)
{
    int width = found->room[1], row = place / width, column = place % width;
    Box chunk = {{row - row % found->chunk[0], column - column % found->chunk[1]}, {found->chunk[0], found->chunk[1]}};
    EACH(index, product(chunk.count)) {
        int at = place_in(found, &chunk, index);
        const Object *source = is_within(other, other->outline.dims, at) ? other : version;
        if (is_within(found, found->outline.dims, at) && found->cells[at] != source->cells[at]) return false;
    }
    return true;
}

/* Says how `found` differs from `version`, which is `old` or `new`, if it does. */
static const char *difference(const Object *found, const Object *version, const Object *old, const Object *new)
{
    static char text[128];
    if (!version) return "it does not exist";
    if (outline_difference(found, version)) return outline_difference(found, version);
    EACH(place, product(found->room)) {
        int has = found->cells[place], wants = version->cells[place], width = found->room[1];
        if (has == wants) continue;
        if (old && found->layout == FILTERED && may_be_replaced(found, version, version == old ? new : old, place)) continue;
        if (old && (found->layout == CHUNKED || found->layout == CONTIGUOUS) && may_be_overwritten(found, version, old, place)) continue;
        snprintf(text, sizeof text, "(%d, %d) is %d, with stamp %d, and not %d, with stamp %d", place / width, place % width, has,
                 stamp_of(has), wants, stamp_of(wants));
        return text;
    }
    return NULL;
}

/* Makes the model what the file turns out to hold. */
static void adopt_file(void)
{
    model.step = before.step + 1, model.stamp = after.stamp;
    observe_file(&model, next_version);
    EACH(slot, SLOTS) {
        Object *found = &model.objects[slot];
        if (!found->id) continue;
        const Object *old = find(&before, found->id), *new = next_version(found->id);
        if (difference(found, old, old, new) && difference(found, new, old, new)) {
            fprintf(stderr, "slot %d against step %d: %s\n", slot, before.step, difference(found, old, old, new));
            fprintf(stderr, "slot %d against the next: %s\n", slot, difference(found, new, old, new));
            EXPECT(!"the object is as of a commit");
        }
        /* If stock grows the dataset, rows can reappear that were never committed, or that a shrink had just cut. */
        if (found->resized_at <= before.step) continue;
        EACH(place, product(found->room)) if (!is_within(found, found->outline.dims, place)) found->cells[place] = LEFTOVER;
    }
}

/* A wrong sibling pointer shows only when a node beside it is split or removed, or loses its first entry. */
static void cut(int slot, int axis)
{
    const Object *dataset = &model.objects[slot];
    write_within(slot, whole(dataset), draw(2) * 4);
    if (one_in(2)) drop_chunks(slot);
    if (one_in(4)) shrink(slot);
    else resize(slot, axis, draw(dataset->outline.dims[axis] + 1));
}

/* A wrong key shows only in what is written into the gaps, and past the old end. */
static void regrow(int slot, int axis, hsize_t old)
{
    const Object *dataset = &model.objects[slot];
    hsize_t length = old + 1 + draw(3 * dataset->chunk[axis]);
    Box gap = whole(dataset);
    if (length > dataset->room[axis]) length = dataset->room[axis];
    gap.start[axis] = gap.count[axis], gap.count[axis] = length - gap.count[axis];
    resize(slot, axis, length);
    write_within(slot, gap, 16);
    /* Stock enters a chunk in the index when it leaves the cache. */
    change_cache(slot);
    if (one_in(4)) gap.start[axis] += gap.count[axis] / 2, gap.count[axis] -= gap.count[axis] / 2;
    write_box(slot, one_in(4) ? whole(dataset) : gap);
    write_within(slot, whole(dataset), 2);
}

static void reopen(void)
{
    close_file();
    open_file(H5F_ACC_RDWR, draw(5));
}

/* The suspects are what the unfinished step, or an earlier judge, has changed. */
static bool is_suspect(int slot) { return model.objects[slot].id && model.objects[slot].changed_at > before.step; }

/* Each axis has a turn, and then the first has another, on a tree that this library has already edited. */
static void cut_and_regrow(int slot)
{
    const Object *dataset = &model.objects[slot];
    int first = draw(dataset->rank);
    EACH(turn, dataset->rank + 1) {
        int axis = (first + turn) % dataset->rank, old = dataset->outline.dims[axis];
        cut(slot, axis);
        if (one_in(6)) reopen();
        regrow(slot, axis, old);
        /* Closing it empties the chunk cache, so that the read goes through the index. */
        change_cache(slot);
        Box all = whole(dataset);
        verify_box(slot, &all);
    }
}

/* What is created last takes the space of what was deleted, and so meets any write through a stale pointer. */
static void edit_file(void)
{
    model.step++;
    EACH(slot, SLOTS) {
        const Object *object = &model.objects[slot];
        if (!is_suspect(slot) && !(object->id && object->is_text)) continue;
        if (object->layout == GROUP) change_entries(slot);
        else if (is_chunked(object) && is_suspect(slot) && !one_in(6)) cut_and_regrow(slot);
        else write_little(slot);
        if (one_in(2)) change_attributes(slot);
    }
    if (one_in(2)) reopen();
    else flush_file();
    EACH(slot, SLOTS) {
        if (!is_suspect(slot) || model.objects[slot].layout == GROUP || !one_in(3)) continue;
        verify_object(slot);
        delete_object(slot);
    }
    /* h5keel reuses space one or two commits after it was freed. */
    EACH(commit, 2) {
        flush_file();
        use_mix('t');
    }
    replace_object(LINES + draw(FOLDERS - LINES));
    close_file();
}

/* The same bytes always get the same edits, so that a failure can be repeated with one file. */
static void seed_from_file(void)
{
    uint64_t hash = 0, words[512];
    FILE *stream = fopen(job.path, "rb");
    EXPECT(stream);
    for (size_t count; (count = fread(words, sizeof *words, 512, stream)) > 0;)
        EACH(index, count) hash = (hash ^ hash >> 29 ^ words[index]) * 0x100000001b3;
    fclose(stream);
    seed_draws(hash);
}

/* The model goes from one judge to the next in FILE.model. */
static void move_model(bool saves)
{
    char path[300];
    snprintf(path, sizeof path, "%s.model", job.path);
    if (saves) unlink(path);
    FILE *stream = fopen(path, saves ? "wb" : "rb");
    EXPECT(stream);
    EACH(part, SLOTS + 1) {
        void *bytes = part < SLOTS ? (void *)&model.objects[part] : &model;
        size_t size = part < SLOTS ? size_of(bytes) : (size_t)((char *)model.objects - (char *)&model);
        if (saves) EXPECT(fwrite(&size, sizeof size, 1, stream) == 1 && fwrite(bytes, size, 1, stream) == 1);
        else EXPECT(fread(&size, sizeof size, 1, stream) == 1 && size <= sizeof(Object) && fread(bytes, size, 1, stream) == 1);
    }
    EXPECT(fclose(stream) == 0);
}

void judge_files(int steps)
{
    char line[512], path[256], word[16];
    for (int safe; fgets(line, sizeof line, stdin);) {
        int fields = sscanf(line, "%255s %d %15s", path, &safe, word);
        bool was_judged = fields == 3;
        EXPECT(fields == 2 || (was_judged && !strcmp(word, "again")));
        recall(safe, steps);
        job = (Job){.path = path, .is_live = true, .clears_leftovers = !IS_STOCK && !was_judged};
        seed_from_file();
        open_file(H5F_ACC_RDWR, draw(5));
        if (was_judged) move_model(false), verify_file();
        else adopt_file();
        edit_file();
        open_file(H5F_ACC_RDONLY, 0);
        verify_file();
        close_file();
        move_model(true);
        dprintf(STDOUT_FILENO, "sound\n");
    }
}
