/* Filters can be registered, asked after and unregistered, and the plugin path can be edited. */
#include "check.h"

/* A filter that is only ever registered. */
static size_t refuse(unsigned flags, size_t count, const unsigned values[], size_t len, size_t *room, void **buffer)
{
    (void)flags, (void)count, (void)values, (void)len, (void)room, (void)buffer;
    return 0;
}

static void show_filter(H5Z_filter_t id)
{
    unsigned config = 0;
    if (CHECK(H5Zfilter_avail(id))) {
        CHECK(H5Zget_filter_info(id, &config));
        printf("filter %d has configuration %u\n", id, config);
    } else {
        FAILS(H5Zget_filter_info(id, &config));
        printf("filter %d is not available\n", id);
    }
}

static void registration(void)
{
    for (H5Z_filter_t id = 0; id <= 7; id++) show_filter(id);
    FAILS(H5Zfilter_avail(-1));
    FAILS(H5Zfilter_avail(65536));

    H5Z_class2_t reader = {H5Z_CLASS_T_VERS, 300, 0, 1, "reader", NULL, NULL, refuse};
    H5Z_class1_t old = {301, NULL, NULL, NULL, refuse};
    show_filter(300);
    CHECK(H5Zregister(&reader));
    CHECK(H5Zregister(&old));
    show_filter(300);
    show_filter(301);
    reader.encoder_present = 1;
    CHECK(H5Zregister(&reader));
    show_filter(300);
    CHECK(H5Zget_filter_info(300, NULL));

    CHECK(H5Zunregister(300));
    show_filter(300);
    FAILS(H5Zunregister(300));
    FAILS(H5Zunregister(H5Z_FILTER_DEFLATE));
    FAILS(H5Zregister(NULL));
    reader.id = H5Z_FILTER_SHUFFLE;
    FAILS(H5Zregister(&reader));
    reader.id = 65536;
    FAILS(H5Zregister(&reader));
    old.filter = NULL;
    FAILS(H5Zregister(&old));

    CHECK(H5close());
    show_filter(301);
}

static unsigned path_count(void)
{
    unsigned count;
    CHECK(H5PLsize(&count));
    return count;
}

static void plugin_path(void)
{
    char path[16];
    while (path_count() > 0) CHECK(H5PLremove(0));
    FAILS(H5PLremove(0));
    FAILS(H5PLget(0, NULL, 0));
    FAILS(H5PLreplace("none", 0));
    CHECK(H5PLinsert("third", 0));
    CHECK(H5PLappend("doomed"));
    CHECK(H5PLprepend("first"));
    CHECK(H5PLinsert("second", 1));
    CHECK(H5PLreplace("fourth", 3));
    FAILS(H5PLinsert("past", 5));
    FAILS(H5PLremove(4));
    FAILS(H5PLappend(""));
    FAILS(H5PLprepend(NULL));
    FAILS(H5PLsize(NULL));
    for (unsigned index = 0; index < path_count(); index++) {
        SHOW(H5PLget(index, path, sizeof path));
        puts(path);
    }
    SHOW(H5PLget(1, path, 4));
    puts(path);
    SHOW(H5PLget(1, NULL, 0));

    unsigned state;
    CHECK(H5PLget_loading_state(&state));
    SHOW(state);
    CHECK(H5PLset_loading_state(H5PL_FILTER_PLUGIN));
    CHECK(H5PLget_loading_state(&state));
    SHOW(state);
    FAILS(H5PLget_loading_state(NULL));
}

int main(void)
{
    registration();
    plugin_path();
    return 0;
}
