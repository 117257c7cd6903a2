/* A function that is not built fails, and the error stack says so by name.
 * only: h5keel */
#include "check.h"

/* For the authors of connectors, so our headers leave it out. */
herr_t H5VLattr_close(void *attribute, hid_t connector, hid_t dxpl, void **request);

static herr_t find(unsigned position, const H5E_error2_t *error, void *found)
{
    (void)position;
    *(int *)found |= strstr(error->desc, "H5VLattr_close is not built in h5keel") != NULL;
    return 0;
}

static herr_t count_reports(hid_t stack, void *reports)
{
    (void)stack;
    ++*(int *)reports;
    return 0;
}

int main(void)
{
    int found = 0, reports = 0;
    CHECK(H5Eset_auto2(H5E_DEFAULT, count_reports, &reports));
    EXPECT(H5VLattr_close(NULL, H5VL_NATIVE, H5P_DEFAULT, NULL) < 0);
    CHECK(H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, find, &found));
    EXPECT(found && reports == 1);
    return 0;
}
