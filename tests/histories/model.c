/* The model, and the random numbers that drive it. No draw may depend on the library, the rank or `job.is_live`. */
#include "histories.h"
#include <stdarg.h>
#include <stddef.h>

Job job;
Model model;
static uint64_t state;

void seed_draws(uint64_t seed) { state = seed; }

/* This is SplitMix64. */
int draw(int bound)
{
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % bound;
}

bool one_in(int odds) { return draw(odds) == 0; }

void say(const char *format, ...)
{
    if (!job.is_live || !getenv("TRACE")) return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "step %d: %s\n", model.step, text);
}

int product(const hsize_t *lengths) { return lengths[0] * lengths[1]; }

/* The place of the box's element with this index. */
int place_in(const Object *object, const Box *box, int index)
{
    int width = box->count[1];
    return (box->start[0] + index / width) * object->room[1] + box->start[1] + index % width;
}

bool is_within(const Object *object, const hsize_t *dims, int place)
{
    int width = object->room[1];
    return place / width < (int)dims[0] && place % width < (int)dims[1];
}

Box whole(const Object *object) { return (Box){.count = {object->outline.dims[0], object->outline.dims[1]}}; }

bool is_chunked(const Object *object) { return object->layout == CHUNKED || object->layout == FILTERED; }

int parent_of(int slot) { return slot < INNER ? ROOT : FOLDERS + (slot - INNER) / 2; }

const char *name_of(int slot)
{
    static char names[SLOTS][24];
    snprintf(names[slot], sizeof names[slot], "slot %d", slot);
    return names[slot];
}

/* Whether its parent links to it. The parent itself may be unlinked. */
bool is_linked(int slot)
{
    const Object *parent = &model.objects[parent_of(slot)];
    return slot == ROOT || (parent->id && parent->outline.members[slot]);
}

/* Whether it lives on only because it is open. */
bool is_held(int slot) { return model.objects[slot].id && !is_linked(slot); }

Object *change(int slot)
{
    model.objects[slot].changed_at = model.step;
    return &model.objects[slot];
}

/* The bytes of it that are in use. */
size_t size_of(const Object *object) { return offsetof(Object, cells) + product(object->room) * sizeof(int); }

void copy_model(Model *to, const Model *from)
{
    to->step = from->step, to->stamp = from->stamp;
    EACH(slot, SLOTS) memcpy(&to->objects[slot], &from->objects[slot], size_of(&from->objects[slot]));
}

const Object *find(const Model *in, int id)
{
    EACH(slot, SLOTS) if (in->objects[slot].id == id) return &in->objects[slot];
    return NULL;
}
