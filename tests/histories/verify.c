/* Reads what the file holds, and compares it with the model. */
#include "histories.h"
#include <stddef.h>

typedef struct {
    Model *found;
    int slot;
    const Object *(*known)(int id); /* Gives any version of an object, for its type and its room. */
    bool descends;
} Visit;

static void observe(hid_t opened, Visit visit);

static herr_t observe_link(hid_t group, const char *name, const H5L_info_t *info, void *data)
{
    (void)info;
    Visit visit = *(Visit *)data;
    Outline *outline = &visit.found->objects[visit.slot].outline;
    int slot, value;
    if (sscanf(name, "slot %d", &slot) != 1) {
        int index = observe_entry(group, name, &value);
        EXPECT(outline->entries[index] == 0);
        outline->entries[index] = value;
        return 0;
    }
    EXPECT(slot > ROOT && slot < SLOTS && parent_of(slot) == visit.slot && outline->members[slot] == 0);
    hid_t member = CHECK(H5Oopen(group, name, H5P_DEFAULT));
    outline->members[slot] = read_id(member);
    visit.slot = slot;
    if (visit.descends) observe(member, visit);
    CHECK(H5Oclose(member));
    return 0;
}

static void observe(hid_t opened, Visit visit)
{
    Object *found = &visit.found->objects[visit.slot];
    int id = read_id(opened);
    say("read slot %d, which has object %d", visit.slot, id);
    const Object *like = id > 0 ? visit.known(id) : NULL;
    EXPECT(like && (like->layout == GROUP) == (H5Iget_type(opened) == H5I_GROUP));
    memcpy(found, like, offsetof(Object, cells));
    found->outline = (Outline){0};
    observe_attributes(opened, found);
    if (found->layout == GROUP) {
        CHECK(H5Literate(opened, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, observe_link, &visit));
        return;
    }
    hid_t space = CHECK(H5Dget_space(opened));
    EXPECT(H5Sget_simple_extent_ndims(space) == found->rank);
    found->outline.dims[1] = 1;
    CHECK(H5Sget_simple_extent_dims(space, found->outline.dims, NULL));
    CHECK(H5Sclose(space));
    EACH(axis, AXES) EXPECT(found->outline.dims[axis] <= found->room[axis]);
    EACH(place, product(found->room)) found->cells[place] = found->fill;
    Box all = whole(found);
    read_cells(opened, found, &all, found->cells);
}

/* Reads all that the root leads to. */
void observe_file(Model *found, const Object *(*known)(int id))
{
    EACH(slot, SLOTS) found->objects[slot].id = 0;
    observe(handle(ROOT), (Visit){found, ROOT, known, true});
}

/* Says how the two differ, if they do. */
const char *outline_difference(const Object *found, const Object *object)
{
    static char text[128];
    const Outline *has = &found->outline, *wants = &object->outline;
#define COMPARE(what, count, member) \
    EACH(index, count) if (has->member != wants->member) { \
        snprintf(text, sizeof text, what " %d is %d and not %d", index, (int)has->member, (int)wants->member); \
        return text; \
    }
    COMPARE("the length of axis", AXES, dims[index])
    COMPARE("the stamp of attribute", ATTRIBUTES, attributes[index].stamp)
    COMPARE("the type of attribute", ATTRIBUTES, attributes[index].is_text)
    COMPARE("the length of attribute", ATTRIBUTES, attributes[index].count)
    COMPARE("entry", ENTRIES, entries[index])
    COMPARE("the object in slot", SLOTS, members[index])
    return NULL;
}

static void compare_cells(int slot, const Box *box, const int *cells)
{
    const Object *dataset = &model.objects[slot];
    EACH(index, product(box->count)) {
        int place = place_in(dataset, box, index), has = cells[place], wants = dataset->cells[place], width = dataset->room[1];
        if (wants == LEFTOVER ? has == dataset->fill || belongs(has, dataset->id, place) : has == wants) continue;
        fprintf(stderr, "at step %d, (%d, %d) of slot %d is %d, with stamp %d, and not %d, with stamp %d\n", model.step,
                place / width, place % width, slot, has, stamp_of(has), wants, stamp_of(wants));
        EXPECT(!"the elements are right");
    }
}

static void compare(int slot, const Object *found)
{
    const Object *object = &model.objects[slot];
    const char *difference = found->id == object->id ? outline_difference(found, object) : "it is another object";
    if (difference) fprintf(stderr, "at step %d, in slot %d, %s\n", model.step, slot, difference);
    EXPECT(!difference);
    Box all = whole(object);
    compare_cells(slot, &all, found->cells);
}

void verify_box(int slot, const Box *box)
{
    static int cells[CELLS];
    if (!job.is_live) return;
    say("read %d x %d at (%d, %d) of slot %d", (int)box->count[0], (int)box->count[1], (int)box->start[0], (int)box->start[1], slot);
    read_cells(handle(slot), &model.objects[slot], box, cells);
    compare_cells(slot, box, cells);
}

static const Object *in_model(int id) { return find(&model, id); }

static Model seen;

void verify_object(int slot)
{
    if (!job.is_live) return;
    observe(handle(slot), (Visit){&seen, slot, in_model, false});
    compare(slot, &seen.objects[slot]);
}

void verify_file(void)
{
    if (!job.is_live) return;
    observe_file(&seen, in_model);
    EACH(slot, SLOTS) if (seen.objects[slot].id) compare(slot, &seen.objects[slot]);
}
