/* Checks that a failure's error stack names its cause. */
#ifndef CAUSE_H
#define CAUSE_H

#include "check.h"

static inline herr_t cause_append(unsigned n, const H5E_error2_t *record, void *text)
{
    size_t used = strlen(text);
    (void)n;
    snprintf((char *)text + used, 2048 - used, "%s; ", record->desc);
    return 0;
}

/* The call must be negative, with `words` in a record of the error stack. */
#define FAILS_WITH(words, call) \
    do { \
        char cause_text[2048] = ""; \
        FAILS(call); \
        H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, cause_append, cause_text); \
        if (!strstr(cause_text, words)) check_stop("does not say \"" words "\"", cause_text, __FILE__, __LINE__); \
    } while (0)

#endif
