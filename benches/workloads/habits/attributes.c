/* One object gets many attributes. */
#include "habits.h"

enum {
    COUNT_ATTRIBUTES = OWN_FLAG, /* Each step asks how many attributes there are. */
};

static void add_attributes(long n, int flags) {
    /* In the oldest format all attributes are in the object's header, which nobody would choose for thousands. */
    if (job.file_access == H5P_DEFAULT) job.file_access = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_libver_bounds(job.file_access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    hid_t file = create_file();
    for (long i = 0; i < n; i++) {
        add_attribute(file, numbered(i), i);
        file = end_file_step(file, flags);
        if (flags & COUNT_ATTRIBUTES) {
            hid_t root = CHECK(H5Gopen2(file, "/", H5P_DEFAULT));
            EXPECT(H5Aget_num_attrs(root) == i + 1);
            CHECK(H5Gclose(root));
        }
    }
    for (long i = 0; i < n; i++) EXPECT(read_attribute(file, numbered(i)) == i);
    CHECK(H5Fclose(file));
}

const Habit attribute_habits[] = {
    {"attributes", add_attributes, 5000},
    {"attributes_flush", add_attributes, 2000, FLUSH},
    {"attributes_count", add_attributes, 3000, COUNT_ATTRIBUTES},
    {NULL},
};
