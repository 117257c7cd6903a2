/* The entries of a group: links with names so long that they soon free much of its dense storage. Each stands for a
 * value. Most are soft links, and the rest lead to a dataset of one element, or to a group with one soft link.
 */
#include "histories.h"

enum { NAME = 512, TARGET = 24 };

static bool is_dataset(int index) { return index % 10 == 0; }

static bool is_group(int index) { return index % 20 == 5; }

static const char *entry_name(int index)
{
    static char name[NAME];
    int at = sprintf(name, "entry %d ", index), length = 20 + index % 11 * 45;
    memset(name + at, 'a' + index % 26, length - at);
    name[length] = 0;
    return name;
}

static void link_softly(hid_t group, const char *name, int value)
{
    char target[TARGET];
    snprintf(target, sizeof target, "%d", value);
    CHECK(H5Lcreate_soft(target, group, name, H5P_DEFAULT, H5P_DEFAULT));
}

static int read_soft_link(hid_t group, const char *name)
{
    char target[TARGET] = "";
    CHECK(H5Lget_val(group, name, target, sizeof target - 1, H5P_DEFAULT));
    return atoi(target) > 0 ? atoi(target) : GARBLED;
}

static void create_entry(int slot, int index)
{
    Object *group = change(slot);
    int value = group->outline.entries[index] = value_of(group->id, ++model.stamp, index);
    say("create entry %d of slot %d", index, slot);
    if (!job.is_live) return;
    if (is_dataset(index)) {
        const Object single = {.rank = 1, .room = {1, 1}, .cells = {value}};
        hid_t space = CHECK(H5Screate_simple(1, DIMS(1), NULL));
        hid_t dataset = CHECK(H5Dcreate2(handle(slot), entry_name(index), H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        write_cells(dataset, &single, (Box){.count = {1, 1}}, true);
        CHECK(H5Dclose(dataset));
        CHECK(H5Sclose(space));
    } else if (is_group(index)) {
        hid_t inner = CHECK(H5Gcreate2(handle(slot), entry_name(index), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        link_softly(inner, "value", value);
        CHECK(H5Gclose(inner));
    } else {
        link_softly(handle(slot), entry_name(index), value);
    }
}

static void delete_entry(int slot, int index)
{
    if (!model.objects[slot].outline.entries[index]) return;
    say("delete entry %d of slot %d", index, slot);
    change(slot)->outline.entries[index] = 0;
    if (job.is_live) CHECK(H5Ldelete(handle(slot), entry_name(index), H5P_DEFAULT));
}

void change_entries(int slot)
{
    for (int left = one_in(4) ? ENTRIES : 1 + draw(4); left > 0; left--) {
        int index = draw(ENTRIES);
        delete_entry(slot, index);
        if (!one_in(3)) create_entry(slot, index);
    }
}

void delete_entries(int slot)
{
    int odds = 1 + draw(4);
    EACH(index, ENTRIES) if (one_in(odds)) delete_entry(slot, index);
}

/* Returns the index of the entry with this name. */
int observe_entry(hid_t group, const char *name, int *value)
{
    int index;
    EXPECT(sscanf(name, "entry %d", &index) == 1 && index >= 0 && index < ENTRIES && !strcmp(name, entry_name(index)));
    if (!is_dataset(index) && !is_group(index)) {
        *value = read_soft_link(group, name);
        return index;
    }
    hid_t object = CHECK(H5Oopen(group, name, H5P_DEFAULT));
    if (is_group(index)) *value = read_soft_link(object, "value");
    else CHECK(H5Dread(object, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, value));
    if (*value <= 0) *value = GARBLED;
    CHECK(H5Oclose(object));
    return index;
}
