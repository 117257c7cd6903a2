/* A filter plugin that appends its one parameter to a chunk, and checks it on the way back. */
#include <stdlib.h>
#include <string.h>

enum { REVERSE = 0x100, SKIP_CHECKSUMS = 0x200 };

static size_t tag(unsigned flags, size_t count, const unsigned values[], size_t len, size_t *room, void **buffer)
{
    unsigned char *bytes = *buffer;
    if (count != 1) return 0;
    if (flags & REVERSE) return flags & SKIP_CHECKSUMS || bytes[len - 1] == values[0] ? len - 1 : 0;
    if (!(bytes = malloc(len + 1))) return 0;
    memcpy(bytes, *buffer, len);
    bytes[len] = values[0];
    free(*buffer);
    *buffer = bytes;
    return *room = len + 1;
}

static const struct {
    int version, id;
    unsigned encodes, decodes;
    const char *name;
    void *can_apply, *set_local;
    size_t (*filter)(unsigned, size_t, const unsigned[], size_t, size_t *, void **);
} class = {1, 300, 1, 1, "tag", NULL, NULL, tag};

int H5PLget_plugin_type(void) { return 0; }

const void *H5PLget_plugin_info(void) { return &class; }
