/* Attributes of integers and of strings. An object can have enough of them to need dense storage. */
#include "histories.h"

enum { MOST_VALUES = 40, NAME = 24 };

static void name_attribute(char *name, int index) { snprintf(name, NAME, "attribute %d", index); }

static void write_values(hid_t object, const char *name, bool exists, bool is_text, const int *values, int count)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(count), NULL)), type = type_of(is_text);
    hid_t attribute = CHECK(exists ? H5Aopen(object, name, H5P_DEFAULT) : H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    void *buffer = pack(is_text, values, count);
    CHECK(H5Awrite(attribute, type, buffer));
    unpack(is_text, buffer, NULL, count);
    CHECK(H5Aclose(attribute));
    CHECK(H5Sclose(space));
}

/* Leaves the stamp to the caller. */
static Attribute read_values(hid_t object, const char *name, int *values)
{
    hid_t attribute = CHECK(H5Aopen(object, name, H5P_DEFAULT));
    hid_t space = CHECK(H5Aget_space(attribute)), type = CHECK(H5Aget_type(attribute));
    Attribute found = {.is_text = H5Tget_class(type) == H5T_STRING, .count = CHECK(H5Sget_simple_extent_npoints(space))};
    EXPECT(found.count > 0 && found.count <= MOST_VALUES);
    void *buffer = pack(found.is_text, NULL, found.count);
    CHECK(H5Aread(attribute, type_of(found.is_text), buffer));
    unpack(found.is_text, buffer, values, found.count);
    CHECK(H5Tclose(type));
    CHECK(H5Sclose(space));
    CHECK(H5Aclose(attribute));
    return found;
}

void write_id(int slot)
{
    if (job.is_live) write_values(handle(slot), "id", false, false, &model.objects[slot].id, 1);
}

int read_id(hid_t object)
{
    int values[MOST_VALUES];
    read_values(object, "id", values);
    return values[0];
}

static void write_attribute(int slot, int index)
{
    Object *object = change(slot);
    Attribute *attribute = &object->outline.attributes[index];
    bool exists = attribute->stamp;
    if (!exists) attribute->is_text = !one_in(3);
    if (!exists) attribute->count = 1 + draw(attribute->is_text ? 3 : MOST_VALUES);
    attribute->stamp = ++model.stamp;
    say("%s attribute %d of slot %d: text %d, stamp %d", exists ? "overwrite" : "create", index, slot, attribute->is_text, model.stamp);
    if (!job.is_live) return;
    char name[NAME];
    int values[MOST_VALUES];
    name_attribute(name, index);
    EACH(place, attribute->count) values[place] = value_of(object->id, attribute->stamp, place);
    write_values(handle(slot), name, exists, attribute->is_text, values, attribute->count);
}

static void delete_attribute(int slot, int index)
{
    if (!model.objects[slot].outline.attributes[index].stamp) return;
    char name[NAME];
    name_attribute(name, index);
    say("delete attribute %d of slot %d", index, slot);
    change(slot)->outline.attributes[index] = (Attribute){0};
    if (job.is_live) CHECK(H5Adelete(handle(slot), name));
}

/* The attribute that had the new name is deleted first. */
static void rename_attribute(int slot, int from, int to)
{
    Attribute *attributes = model.objects[slot].outline.attributes;
    if (from == to || !attributes[from].stamp) return;
    delete_attribute(slot, to);
    char old[NAME], new[NAME];
    name_attribute(old, from), name_attribute(new, to);
    say("rename attribute %d of slot %d to %d", from, slot, to);
    change(slot);
    attributes[to] = attributes[from], attributes[from] = (Attribute){0};
    if (job.is_live) CHECK(H5Arename(handle(slot), old, new));
}

void change_attributes(int slot)
{
    for (int left = one_in(6) ? 2 * ATTRIBUTES : 1 + draw(3); left > 0; left--) {
        int index = draw(ATTRIBUTES), choice = draw(8);
        if (choice == 0) rename_attribute(slot, index, draw(ATTRIBUTES));
        if (choice == 1 || choice == 2) delete_attribute(slot, index);
        if (choice >= 2) write_attribute(slot, index);
    }
}

void delete_attributes(int slot)
{
    int odds = 1 + draw(4);
    EACH(index, ATTRIBUTES) if (one_in(odds)) delete_attribute(slot, index);
}

static herr_t observe_attribute(hid_t opened, const char *name, const H5A_info_t *info, void *data)
{
    (void)info;
    Object *found = data;
    int index, values[MOST_VALUES];
    if (!strcmp(name, "id")) return 0;
    EXPECT(sscanf(name, "attribute %d", &index) == 1 && index >= 0 && index < ATTRIBUTES);
    Attribute *attribute = &found->outline.attributes[index];
    EXPECT(attribute->stamp == 0);
    *attribute = read_values(opened, name, values);
    attribute->stamp = stamp_of(values[0]);
    EACH(place, attribute->count) {
        if (!belongs(values[place], found->id, place) || stamp_of(values[place]) != attribute->stamp) attribute->stamp = GARBLED;
    }
    return 0;
}

void observe_attributes(hid_t opened, Object *found)
{
    CHECK(H5Aiterate2(opened, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, observe_attribute, found));
}
