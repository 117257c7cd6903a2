/* Files in memory, with images, callbacks and a backing store; the stdio driver; and a driver of the program's own. */
#include "check.h"
#include <unistd.h>

static void add(hid_t file, const char *name, int count)
{
    int *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++) values[i] = count + i;
    hid_t space = CHECK(H5Screate_simple(1, DIMS(count), NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    CHECK(H5Dclose(dataset));
    CHECK(H5Sclose(space));
    free(values);
}

static void verify(hid_t file, const char *name, int count)
{
    int *values = calloc(count, sizeof *values);
    hid_t dataset = CHECK(H5Dopen2(file, name, H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (int i = 0; i < count; i++) EXPECT(values[i] == count + i);
    CHECK(H5Dclose(dataset));
    free(values);
}

static hid_t core(hbool_t backing_store)
{
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fapl_core(fapl, 1000, backing_store));
    return fapl;
}

static void backing(void)
{
    hid_t saved = core(1), unsaved = core(0), file = CHECK(H5Fcreate("backed.h5", H5F_ACC_TRUNC, H5P_DEFAULT, saved));
    add(file, "first", 700);
    CHECK(H5Fclose(file));
    file = CHECK(H5Fopen("backed.h5", H5F_ACC_RDWR, unsaved));
    verify(file, "first", 700);
    add(file, "forgotten", 9);
    CHECK(H5Fclose(file));
    file = CHECK(H5Fopen("backed.h5", H5F_ACC_RDWR, saved));
    FAILS(H5Dopen2(file, "forgotten", H5P_DEFAULT));
    add(file, "second", 5);
    CHECK(H5Fclose(file));
    FAILS(H5Fopen("absent", H5F_ACC_RDWR, unsaved));
}

static int held, resized;

static void *counting_malloc(size_t size, H5FD_file_image_op_t op, void *data)
{
    (void)op, (void)data;
    held++;
    return malloc(size);
}

static void *counting_realloc(void *old, size_t size, H5FD_file_image_op_t op, void *data)
{
    (void)data;
    held += !old;
    resized |= op == H5FD_FILE_IMAGE_OP_FILE_RESIZE;
    return realloc(old, size);
}

static herr_t counting_free(void *memory, H5FD_file_image_op_t op, void *data)
{
    (void)op, (void)data;
    held--;
    free(memory);
    return 0;
}

static void images(void)
{
    unsigned char **memory;
    hid_t fapl = core(0), file = CHECK(H5Fcreate("memory", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    add(file, "first", 40);
    FAILS(H5Fcreate("memory", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    CHECK(H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&memory));
    EXPECT(memcmp(*memory, "\211HDF", 4) == 0);
    ssize_t size = CHECK(H5Fget_file_image(file, NULL, 0));
    char *image = malloc(size);
    FAILS(H5Fget_file_image(file, image, size - 1));
    EXPECT(H5Fget_file_image(file, image, size) == size);
    CHECK(H5Fclose(file));
    EXPECT(access("memory", F_OK) != 0);
    FILE *copy = fopen("image.h5", "w");
    EXPECT(fwrite(image, size, 1, copy) == 1 && fclose(copy) == 0);

    H5FD_file_image_callbacks_t callbacks = {counting_malloc, NULL, counting_realloc, counting_free, NULL, NULL, NULL};
    CHECK(H5Pset_file_image_callbacks(fapl, &callbacks));
    CHECK(H5Pset_file_image(fapl, image, size));
    free(image);
    FAILS(H5Fopen("image.h5", H5F_ACC_RDWR, fapl));
    file = CHECK(H5Fopen("memory", H5F_ACC_RDWR, fapl));
    CHECK(H5Pclose(fapl));
    add(file, "second", 3000);
    verify(file, "first", 40);
    verify(file, "second", 3000);
    CHECK(H5Fclose(file));
    SHOW(held);
    SHOW(resized);
}

static void standard_io(void)
{
    FILE **stream;
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fapl_stdio(fapl));
    hid_t file = CHECK(H5Fcreate("stdio.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    add(file, "first", 6);
    EXPECT(H5Pget_driver(CHECK(H5Fget_access_plist(file))) == H5FD_STDIO);
    CHECK(H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&stream));
    EXPECT(fileno(*stream) > 2);
    CHECK(H5Fclose(file));
}

/* The program's driver keeps its one file here. */
static unsigned char shelf[1 << 16];
static haddr_t shelf_size, shelf_end;

static H5FD_t *shelf_open(const char *name, unsigned flags, hid_t fapl, haddr_t most)
{
    (void)fapl, (void)most;
    if (strcmp(name, "shelf") != 0) return NULL;
    if (flags & H5F_ACC_TRUNC) shelf_size = 0;
    return calloc(1, sizeof(H5FD_t));
}

static herr_t shelf_close(H5FD_t *file)
{
    free(file);
    return 0;
}

static haddr_t shelf_get_end(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)file, (void)kind;
    return shelf_end;
}

static herr_t shelf_set_end(H5FD_t *file, H5FD_mem_t kind, haddr_t end)
{
    (void)file, (void)kind;
    shelf_end = end;
    return end <= sizeof shelf ? 0 : -1;
}

static haddr_t shelf_get_size(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)file, (void)kind;
    return shelf_size;
}

static herr_t shelf_read(H5FD_t *file, H5FD_mem_t kind, hid_t dxpl, haddr_t addr, size_t size, void *buffer)
{
    (void)file, (void)kind, (void)dxpl;
    EXPECT(addr + size <= shelf_end);
    memcpy(buffer, shelf + addr, size);
    return 0;
}

static herr_t shelf_write(H5FD_t *file, H5FD_mem_t kind, hid_t dxpl, haddr_t addr, size_t size, const void *buffer)
{
    (void)file, (void)kind, (void)dxpl;
    EXPECT(addr + size <= shelf_end);
    memcpy(shelf + addr, buffer, size);
    if (addr + size > shelf_size) shelf_size = addr + size;
    return 0;
}

static herr_t shelf_truncate(H5FD_t *file, hid_t dxpl, hbool_t closing)
{
    (void)file, (void)dxpl, (void)closing;
    shelf_size = shelf_end;
    return 0;
}

static void registered(void)
{
    H5FD_class_t class = {
#if H5_VERSION_GE(1, 14, 0)
        .version = H5FD_CLASS_VERSION, .value = 400,
#endif
        .name = "shelf", .maxaddr = sizeof shelf, .fc_degree = H5F_CLOSE_WEAK, .open = shelf_open, .close = shelf_close,
        .get_eoa = shelf_get_end, .set_eoa = shelf_set_end, .get_eof = shelf_get_size, .read = shelf_read,
        .write = shelf_write, .truncate = shelf_truncate};
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_driver(fapl, CHECK(H5FDregister(&class)), NULL));
    FAILS(H5Fcreate("elsewhere", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    hid_t file = CHECK(H5Fcreate("shelf", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    add(file, "first", 30);
    CHECK(H5Fclose(file));
    file = CHECK(H5Fopen("shelf", H5F_ACC_RDWR, fapl));
    verify(file, "first", 30);
    add(file, "second", 4);
    CHECK(H5Fclose(file));
    FILE *copy = fopen("shelf.h5", "w");
    EXPECT(fwrite(shelf, shelf_size, 1, copy) == 1 && fclose(copy) == 0);
}

int main(void)
{
    backing();
    images();
    standard_io();
    registered();
    return 0;
}
