/* Cells, on their way to and from datasets and attributes of each type. */
#include <stddef.h>

#include "random.h"

/* A string spells its number with zeros in front, up to a length that depends on the number. */
enum { LONGEST_TEXT = 50 };

/* What a read finds in its buffer, and must leave wherever it has nothing to put. */
enum { UNTOUCHED = 0x5a5a5a5a };

static char *spell(int value)
{
    char *text = malloc(LONGEST_TEXT);
    snprintf(text, LONGEST_TEXT, "%0*d", abs(value) % LONGEST_TEXT, value);
    return text;
}

/* Frees the string. One that was never written is zero. */
static int number_in(char *text)
{
    int value = text ? atoi(text) : 0;
    char *spelled = spell(value);
    EXPECT(!text || !*text || !strcmp(text, spelled));
    free(spelled);
    free(text);
    return value;
}

static hid_t memory_type(Type type, int members)
{
    if (type == TEXT) {
        hid_t text = CHECK(H5Tcopy(H5T_C_S1));
        CHECK(H5Tset_size(text, H5T_VARIABLE));
        return text;
    }
    if (type != PAIR) return CHECK(H5Tcopy(H5T_NATIVE_INT));
    hid_t pair = CHECK(H5Tcreate(H5T_COMPOUND, sizeof(Cell)));
    if (members & FIRST) CHECK(H5Tinsert(pair, "first", offsetof(Cell, first), H5T_NATIVE_INT));
    if (members & SECOND) CHECK(H5Tinsert(pair, "second", offsetof(Cell, second), H5T_NATIVE_INT));
    return pair;
}

hid_t stored_type(Type type)
{
    if (type == BIG_ENDIAN_INTEGER) return CHECK(H5Tcopy(H5T_STD_I32BE));
    return type == REAL ? CHECK(H5Tcopy(H5T_NATIVE_DOUBLE)) : memory_type(type, BOTH);
}

/* Every element at a multiple of `stride`, in a buffer that has one more at its end. */
static hid_t memory_space(hsize_t count, hsize_t stride)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(count * stride + 1), NULL));
    CHECK(count ? H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0), &stride, &count, NULL) : H5Sselect_none(space));
    return space;
}

void write_cells(hid_t dataset, Type type, const Selection *selection, const Cell *cells, int members, int stride,
                 hid_t transfer)
{
    hid_t in_memory = memory_type(type, members), space = memory_space(selection->count, stride);
    void *buffer = calloc(selection->count * stride + 1, sizeof(Cell));
    EACH(index, selection->count) {
        if (type == TEXT) ((char **)buffer)[index * stride] = spell(cells[index].first);
        else if (type == PAIR) ((Cell *)buffer)[index * stride] = cells[index];
        else ((int *)buffer)[index * stride] = cells[index].first;
    }
    CHECK(H5Dwrite(dataset, in_memory, space, selection->space, transfer, buffer));
    if (type == TEXT) EACH(index, selection->count) free(((char **)buffer)[index * stride]);
    free(buffer);
    CHECK(H5Sclose(space));
    CHECK(H5Tclose(in_memory));
}

/* The caller frees the cells. Members that were not asked for mean nothing. */
Cell *read_cells(hid_t dataset, Type type, const Selection *selection, int members, int stride, hid_t transfer)
{
    hid_t in_memory = memory_type(type, members), space = memory_space(selection->count, stride);
    long length = selection->count * stride + 1;
    char *buffer = memset(malloc(length * sizeof(Cell)), type == TEXT ? 0 : UNTOUCHED & 0xff, length * sizeof(Cell));
    size_t size = H5Tget_size(in_memory);
    CHECK(H5Dread(dataset, in_memory, space, selection->space, transfer, buffer));
    Cell *cells = calloc(selection->count + 1, sizeof *cells);
    EACH(index, length) {
        void *element = buffer + index * size;
        if (index % stride || index == length - 1) EXPECT(*(int *)element == (type == TEXT ? 0 : UNTOUCHED));
        else if (type == TEXT) cells[index / stride].first = number_in(*(char **)element);
        else memcpy(&cells[index / stride], element, size);
    }
    free(buffer);
    CHECK(H5Sclose(space));
    CHECK(H5Tclose(in_memory));
    return cells;
}

/* The type is INTEGER or TEXT. Writing zero deletes the attribute. */
void write_attribute(hid_t object, const char *name, Type type, int value)
{
    bool exists = CHECK(H5Aexists(object, name));
    if (!value) {
        if (exists) CHECK(H5Adelete(object, name));
        return;
    }
    hid_t stored = stored_type(type), space = CHECK(H5Screate(H5S_SCALAR));
    hid_t attribute = CHECK(exists ? H5Aopen(object, name, H5P_DEFAULT)
                                   : H5Acreate2(object, name, stored, space, H5P_DEFAULT, H5P_DEFAULT));
    char *text = spell(value);
    CHECK(H5Awrite(attribute, stored, type == TEXT ? (void *)&text : &value));
    free(text);
    CHECK(H5Aclose(attribute));
    CHECK(H5Sclose(space));
    CHECK(H5Tclose(stored));
}

int read_attribute(hid_t object, const char *name, Type type)
{
    if (!CHECK(H5Aexists(object, name))) return 0;
    hid_t stored = stored_type(type), attribute = CHECK(H5Aopen(object, name, H5P_DEFAULT));
    int value = 0;
    char *text = NULL;
    CHECK(H5Aread(attribute, stored, type == TEXT ? (void *)&text : &value));
    if (type == TEXT) value = number_in(text);
    EXPECT(value != 0);
    CHECK(H5Aclose(attribute));
    CHECK(H5Tclose(stored));
    return value;
}
