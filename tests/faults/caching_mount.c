/* caching_mount SERVER MOUNT: shows the directory SERVER at MOUNT through FUSE, with the kernel's write-back cache.
 * Of two such mounts, each caches pages, writes them back whole, and has its own locks.
 * A write past the size in SERVER/quota fails, which a buffered writer hears only when it syncs or closes.
 */
#define _GNU_SOURCE
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <unistd.h>

static int server;

static int status(long result) { return result < 0 ? -errno : (int)result; }

static void *start(struct fuse_conn_info *connection, struct fuse_config *settings)
{
    connection->want = (connection->want | FUSE_CAP_WRITEBACK_CACHE) & ~FUSE_CAP_AUTO_INVAL_DATA;
    settings->negative_timeout = 1;
    settings->use_ino = 1;
    return NULL;
}

static int describe(const char *path, struct stat *facts, struct fuse_file_info *file)
{
    return status(fstatat(server, path[1] ? path + 1 : ".", facts, 0));
}

/* As on NFS, a direct read is not cut short at the size that this client remembers. */
static int open_file(const char *path, struct fuse_file_info *file)
{
    int fd = openat(server, path + 1, O_RDWR | (file->flags & (O_CREAT | O_EXCL | O_TRUNC)), 0600);
    file->fh = fd;
    file->direct_io = (file->flags & O_DIRECT) != 0;
    return fd < 0 ? -errno : 0;
}

static int create(const char *path, mode_t mode, struct fuse_file_info *file) { return open_file(path, file); }

static int read_file(const char *path, char *data, size_t size, off_t offset, struct fuse_file_info *file)
{
    return status(pread(file->fh, data, size, offset));
}

static int write_file(const char *path, const char *data, size_t size, off_t offset, struct fuse_file_info *file)
{
    struct stat quota;
    if (fstatat(server, "quota", &quota, 0) == 0 && offset + (off_t)size > quota.st_size) return -ENOSPC;
    return status(pwrite(file->fh, data, size, offset));
}

static int resize(const char *path, off_t size, struct fuse_file_info *file) { return file ? status(ftruncate(file->fh, size)) : -ENOSYS; }
static int set_times(const char *path, const struct timespec times[2], struct fuse_file_info *file) { return 0; }
static int release(const char *path, struct fuse_file_info *file) { return status(close(file->fh)); }

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {.init = start, .getattr = describe, .open = open_file, .create = create,
        .read = read_file, .write = write_file, .truncate = resize, .utimens = set_times, .release = release};
    if (argc != 3 || (server = open(argv[1], O_RDONLY | O_DIRECTORY)) < 0) return 2;
    char *arguments[] = {argv[0], "-s", argv[2], NULL};
    return fuse_main(3, arguments, &operations, NULL);
}
