/* H5Epush2, which stable Rust cannot define because it is variadic. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef int64_t hid_t;

int h5keel_push_error(hid_t stack, const char *file, const char *function, unsigned line, hid_t class, hid_t major,
                      hid_t minor, const char *description);

int H5Epush2(hid_t stack, const char *file, const char *function, unsigned line, hid_t class, hid_t major,
             hid_t minor, const char *format, ...)
{
    char *text = NULL;
    if (format) {
        va_list arguments;
        va_start(arguments, format);
        if (vasprintf(&text, format, arguments) < 0)
            text = NULL;
        va_end(arguments);
    }
    /* With no memory for the text, the bare format still says what happened. */
    int status = h5keel_push_error(stack, file, function, line, class, major, minor, text ? text : format);
    free(text);
    return status;
}
