/* Values that tell where they belong, so that bytes left in reused space cannot pass for data or for a fill value. */
#ifndef VALUES_H
#define VALUES_H

#include <stdbool.h>

#include "check.h"

#define EACH(index, count) for (int index = 0; index < (int)(count); index++)

#ifdef H5KEEL_TYPES_H
enum { IS_STOCK = false };
#else
enum { IS_STOCK = true };
#endif

/* No value is GARBLED. It stands for a string or a link that spells none. */
enum { CHECK_BITS = 12, GARBLED = -1 };

/* What the write with this stamp gives to one place of the object `id`. Stamps begin at 1, so a value is positive. */
static inline int value_of(int id, int stamp, int place)
{
    return stamp << CHECK_BITS | (place * 2654435761u + id * 2246822519u + stamp * 3266489917u) >> (32 - CHECK_BITS);
}

static inline int stamp_of(int value) { return value >> CHECK_BITS; }

static inline bool belongs(int value, int id, int place)
{
    return stamp_of(value) > 0 && value == value_of(id, stamp_of(value), place);
}

/* The string that stands for a value, for the caller to free. A few are longer than the smallest heap collection. */
static inline char *text_of(int value)
{
    int length = value % 97 ? 12 + value % 120 : 5000;
    char *text = calloc(length + 1, 1);
    for (int at = sprintf(text, "%d ", value); at < length; at++) text[at] = 'a' + (value % 26 + at) % 26;
    return text;
}

/* The inverse of `text_of`. A string that was never written gives zero. */
static inline int value_in(const char *text)
{
    if (!text || !*text) return 0;
    int value = atoi(text);
    if (value <= 0) return GARBLED;
    char *expected = text_of(value);
    if (strcmp(text, expected)) value = GARBLED;
    free(expected);
    return value;
}

/* The type, in memory and in the file, of integers or of the strings that stand for them. It is never closed. */
static inline hid_t type_of(bool is_text)
{
    static hid_t text;
    if (!text) CHECK(H5Tset_size(text = CHECK(H5Tcopy(H5T_C_S1)), H5T_VARIABLE));
    return is_text ? text : H5T_NATIVE_INT;
}

/* Makes a buffer of that type from `values`, or an empty one if that is null. */
static inline void *pack(bool is_text, const int *values, int count)
{
    void *buffer = calloc(count + 1, sizeof(char *));
    if (values && is_text) EACH(index, count) ((char **)buffer)[index] = text_of(values[index]);
    else if (values) memcpy(buffer, values, count * sizeof *values);
    /* A read that leaves an integer untouched must not seem to have given a zero. */
    else if (!is_text) memset(buffer, GARBLED, count * sizeof *values);
    return buffer;
}

/* Frees a buffer from `pack`, and first gives what it holds to `values` unless that is null. */
static inline void unpack(bool is_text, void *buffer, int *values, int count)
{
    char **texts = buffer;
    if (values && is_text) EACH(index, count) values[index] = value_in(texts[index]);
    else if (values) memcpy(values, buffer, count * sizeof *values);
    if (is_text) EACH(index, count) free(texts[index]);
    free(buffer);
}

#endif
