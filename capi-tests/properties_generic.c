/* Property list classes, and the properties that a program adds: values, inheritance and the order of callbacks. */
#include "check.h"

static herr_t announce(hid_t list, void *event)
{
    int value;
    CHECK(H5Pget(list, "plain", &value));
    printf("class %s, plain is %d\n", (char *)event, value);
    return 0;
}

static herr_t announce_copy(hid_t copy, hid_t original, void *event)
{
    EXPECT(copy != original);
    return announce(copy, event);
}

#define TRACE(event) printf(event " %s, %zu bytes: %d\n", name, size, *(int *)value)

static herr_t on_create(const char *name, size_t size, void *value)
{
    TRACE("create");
    return ++*(int *)value;
}

static herr_t on_copy(const char *name, size_t size, void *value)
{
    return TRACE("copy");
}

static herr_t on_close(const char *name, size_t size, void *value)
{
    return TRACE("close");
}

static herr_t on_set(hid_t list, const char *name, size_t size, void *value)
{
    (void)list;
    TRACE("set");
    return *(int *)value *= 2;
}

static herr_t on_delete(hid_t list, const char *name, size_t size, void *value)
{
    (void)list;
    return TRACE("delete");
}

static herr_t count_name(hid_t list, const char *name, void *count)
{
    *(int *)count += H5Pexist(list, name);
    return 0;
}

static void show_name(hid_t class)
{
    char *name = H5Pget_class_name(class);
    printf("%s; ", name);
    CHECK(H5free_memory(name));
}

static void builtin_classes(void)
{
    const hid_t classes[] = {H5P_FILE_CREATE, H5P_FILE_ACCESS, H5P_DATASET_CREATE, H5P_DATASET_ACCESS,
        H5P_DATASET_XFER, H5P_FILE_MOUNT, H5P_GROUP_CREATE, H5P_GROUP_ACCESS, H5P_DATATYPE_CREATE, H5P_DATATYPE_ACCESS,
        H5P_ATTRIBUTE_CREATE, H5P_ATTRIBUTE_ACCESS, H5P_OBJECT_COPY, H5P_LINK_CREATE, H5P_LINK_ACCESS};
    const size_t count = sizeof classes / sizeof *classes;
    for (size_t i = 0; i < count; i++) {
        hid_t list = CHECK(H5Pcreate(classes[i])), class = CHECK(H5Pget_class(list));
        hid_t parent = CHECK(H5Pget_class_parent(class));
        show_name(class);
        show_name(parent);
        for (size_t j = 0; j < count; j++) printf("%d", H5Pequal(class, classes[j]) + H5Pisa_class(list, classes[j]));
        puts("");
        FAILS(H5Pequal(list, class));
        FAILS(H5Pclose(class));
        FAILS(H5Pcreate(list));
        CHECK(H5Pclose_class(parent));
        CHECK(H5Pclose_class(class));
        CHECK(H5Pclose(list));
    }
    SHOW(H5Pcopy(H5P_DEFAULT));
    SHOW(H5Pclose(H5P_DEFAULT));
    FAILS(H5Pget_class_parent(H5P_ROOT));
}

static void own_class(void)
{
    int value = 5, visited = 0;
    size_t size;
    hid_t class = CHECK(H5Pcreate_class(H5P_ROOT, "solver", announce, "create", announce_copy, "copy", announce, "close"));
    CHECK(H5Pregister2(class, "plain", sizeof value, &value, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    CHECK(H5Pregister2(class, "traced", sizeof value, &value, on_create, on_set, NULL, on_delete, on_copy, NULL, on_close));
    FAILS(H5Pregister2(class, "plain", sizeof value, &value, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    FAILS(H5Pregister2(class, "no default", 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    FAILS(H5Pcreate_class(H5P_ROOT, "", NULL, NULL, NULL, NULL, NULL, NULL));
    FAILS(H5Pcreate_class(H5P_ROOT, "data alone", NULL, &value, NULL, NULL, NULL, NULL));

    hid_t list = CHECK(H5Pcreate(class));
    CHECK(H5Pset(list, "plain", &(int){6}));
    CHECK(H5Pset(list, "traced", &(int){10}));
    FAILS(H5Pset(list, "traced", &(int){-1}));
    FAILS(H5Pset(list, "absent", &value));
    CHECK(H5Pget(list, "traced", &value));
    SHOW(value);
    CHECK(H5Pinsert2(list, "flag", 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    FAILS(H5Pinsert2(list, "plain", 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    FAILS(H5Pget(list, "flag", &value));
    CHECK(H5Pget_size(list, "plain", &size));
    SHOW(size);
    CHECK(H5Pget_nprops(list, &size));
    SHOW(size);
    SHOW(H5Piterate(list, NULL, count_name, &visited));
    SHOW(visited);
    SHOW(H5Pexist(class, "flag"));

    hid_t copy = CHECK(H5Pcopy(list));
    SHOW(H5Pequal(copy, list));
    CHECK(H5Premove(copy, "traced"));
    FAILS(H5Premove(copy, "traced"));
    SHOW(H5Pequal(copy, list));
    CHECK(H5Pclose(copy));
    CHECK(H5Pclose_class(class));
    CHECK(H5Pclose(list));
}

static void derived_class(void)
{
    int value = 3;
    hid_t class = CHECK(H5Pcreate_class(H5P_DATASET_CREATE, "tiled", NULL, NULL, NULL, NULL, NULL, NULL));
    CHECK(H5Pregister2(class, "level", sizeof value, &value, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    CHECK(H5Pregister2(class, "spare", sizeof value, &value, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    CHECK(H5Punregister(class, "spare"));
    FAILS(H5Punregister(class, "spare"));
    hid_t list = CHECK(H5Pcreate(class)), other = CHECK(H5Pcreate(H5P_DATASET_XFER));
    CHECK(H5Pset_chunk(list, 1, DIMS(8)));
    SHOW(H5Pisa_class(list, H5P_OBJECT_CREATE));
    SHOW(H5Pisa_class(other, class));
    SHOW(H5Pexist(list, "spare"));
    CHECK(H5Pcopy_prop(other, list, "level"));
    value = 0;
    CHECK(H5Pget(other, "level", &value));
    SHOW(value);
}

static int comparisons;

static int compare_counting(const void *a, const void *b, size_t size)
{
    comparisons++;
    return memcmp(a, b, size);
}

static herr_t print_name(hid_t list, const char *name, void *data)
{
    return puts(name) < 0;
}

/* A list's own properties come before its class's, and two lists of one class compare each value once. */
static void order_and_comparison(void)
{
    int value = 1;
    hid_t class = CHECK(H5Pcreate_class(H5P_ROOT, "ordered", NULL, NULL, NULL, NULL, NULL, NULL));
    CHECK(H5Pregister2(class, "a", sizeof value, &value, NULL, NULL, NULL, NULL, NULL, compare_counting, NULL));
    hid_t list = CHECK(H5Pcreate(class));
    CHECK(H5Pinsert2(list, "z", sizeof value, &value, NULL, NULL, NULL, NULL, NULL, NULL));
    CHECK(H5Piterate(list, NULL, print_name, NULL));
    CHECK(H5Pset(list, "a", &value));
    hid_t copy = CHECK(H5Pcopy(list));
    comparisons = 0;
    SHOW(H5Pequal(list, copy)), SHOW(comparisons);
}

int main(void)
{
    builtin_classes();
    own_class();
    derived_class();
    order_and_comparison();
    return 0;
}
