/* What the manuals of MPI and Linux allow, and an ordinary run never shows. Each of the two ranks has a host of its own. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <sys/stat.h>
#include <unistd.h>

static int rank, sync_fails, quota_is_full, alignment_is_wanted, interruptions, inquiries;

int MPI_Get_processor_name(char *name, int *length)
{
    *length = sprintf(name, "host%d", rank);
    return MPI_SUCCESS;
}

int MPI_File_sync(MPI_File file)
{
    return sync_fails ? MPI_ERR_IO : PMPI_File_sync(file);
}

int close(int fd)
{
    char link[64], target[4096] = "";
    sprintf(link, "/proc/self/fd/%d", fd);
    int fails = quota_is_full && readlink(link, target, sizeof target - 1) > 0 && strstr(target, ".journal-");
    int result = ((__typeof__(close) *)dlsym(RTLD_NEXT, "close"))(fd);
    return fails ? (errno = EDQUOT, -1) : result;
}

/* Each sync adds the last part of its file's name, and a space. */
static char synced[4096];

static int note_sync(int fd)
{
    char link[64], target[1024] = "";
    sprintf(link, "/proc/self/fd/%d", fd);
    assert(readlink(link, target, sizeof target - 1) > 0);
    if (strlen(synced) < 3000) strcat(strcat(synced, strrchr(target, '/') + 1), " ");
    return 0;
}

int fsync(int fd) { return note_sync(fd); }

int fdatasync(int fd) { return note_sync(fd); }

int statfs(const char *path, struct statfs *facts)
{
    if (interruptions > 0) return interruptions--, errno = EINTR, -1;
    int result = ((__typeof__(statfs) *)dlsym(RTLD_NEXT, "statfs"))(path, facts);
    inquiries += result == 0;
    if (alignment_is_wanted) facts->f_type = 0x0BD00BD0;
    return result;
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    if (alignment_is_wanted && fcntl(fd, F_GETFL) & O_DIRECT && (size | (size_t)offset) % 512) return errno = EINVAL, -1;
    return ((__typeof__(pwrite64) *)dlsym(RTLD_NEXT, "pwrite64"))(fd, data, size, offset);
}

static hid_t parallel(MPI_Info info)
{
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    assert(H5Pset_fapl_mpio(list, MPI_COMM_WORLD, info) >= 0);
    return list;
}

static hid_t create(void)
{
    return H5Fcreate("systems.h5", H5F_ACC_TRUNC, H5P_DEFAULT, parallel(MPI_INFO_NULL));
}

/* Rank 1 alone writes `count` bytes. If they are filtered, they wait in its journal. */
static herr_t write_alone(hid_t file, hsize_t count, int filtered)
{
    hid_t list = H5Pcreate(H5P_DATASET_CREATE), space = H5Screate_simple(1, &count, NULL);
    if (filtered) H5Pset_chunk(list, 1, (hsize_t[]){count / 20}), H5Pset_fletcher32(list);
    hid_t set = H5Dcreate2(file, "values", H5T_NATIVE_CHAR, space, H5P_DEFAULT, list, H5P_DEFAULT);
    assert(set >= 0);
    char *values = memset(malloc(count), 7, count);
    herr_t status = rank == 1 ? H5Dwrite(set, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) : 0;
    free(values);
    H5Dclose(set);
    return status;
}

static void intercommunicator(void)
{
    MPI_Comm both;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &both);
    assert(H5Pset_fapl_mpio(H5Pcreate(H5P_FILE_ACCESS), both, MPI_INFO_NULL) < 0);
    MPI_Comm_free(&both);
}

static void hints(void)
{
    char latin[MPI_MAX_INFO_VAL] = "", longest[MPI_MAX_INFO_VAL] = "", found[MPI_MAX_INFO_VAL + 1];
    MPI_Info info, copy;
    int has;
    MPI_Info_create(&info);
    MPI_Info_set(info, "latin", memset(latin, 0xE9, sizeof latin - 1));
    MPI_Info_set(info, "longest", memset(longest, 'x', sizeof longest - 1));
    assert(H5Pget_fapl_mpio(parallel(info), NULL, &copy) >= 0);
    MPI_Info_get(copy, "longest", MPI_MAX_INFO_VAL, found, &has);
    assert(has && !strcmp(found, longest));
}

static void fatal_handler(void)
{
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    setenv("H5KEEL_STRIPE_COUNT", "2", 1);
    for (int time = 0; time < 2; time++) assert(H5Fclose(create()) >= 0);
    unsetenv("H5KEEL_STRIPE_COUNT");
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
}

static void data_that_mpi_loses(void)
{
    setenv("H5KEEL_STORAGE", "mpiio", 1);
    hid_t file = create();
    assert(write_alone(file, 100, 0) >= 0);
    sync_fails = rank == 1;
    assert(H5Fclose(file) < 0);
    sync_fails = 0;
    unsetenv("H5KEEL_STORAGE");
    file = H5Fopen("systems.h5", H5F_ACC_RDONLY, parallel(MPI_INFO_NULL));
    assert(H5Lexists(file, "values", H5P_DEFAULT) == 0 && H5Fclose(file) >= 0);
}

static void direct_io(void)
{
    setenv("H5KEEL_STORAGE", "nfs", 1);
    interruptions = 2;
    hid_t file = create();
    assert(write_alone(file, 100, 0) >= 0 && H5Fclose(file) >= 0 && interruptions == 0);
    alignment_is_wanted = 1;
    /* Where O_DIRECT must be aligned, each write is synced instead. */
    file = create(), *synced = 0;
    assert(write_alone(file, 100, 0) >= 0 && (rank == 0 || strstr(synced, "systems.h5 ")));
    assert(H5Fclose(file) >= 0);
    alignment_is_wanted = 0;
    unsetenv("H5KEEL_STORAGE");
}

static void journal_past_its_quota(void)
{
    hid_t file = create();
    quota_is_full = 1;
    assert((write_alone(file, 20 << 20, 1) < 0) == (rank == 1));
    quota_is_full = 0;
    H5Fclose(file);
}

/* A flush saves the name of a new file, and the raw data that lies in other files. */
static void all_that_a_flush_needs(void)
{
    hid_t file = H5Fcreate("elsewhere/new.h5", H5F_ACC_TRUNC, H5P_DEFAULT, parallel(MPI_INFO_NULL));
    hid_t list = H5Pcreate(H5P_DATASET_CREATE), space = H5Screate_simple(1, (hsize_t[]){1}, NULL);
    H5Pset_external(list, "outside.raw", 0, 1);
    hid_t set = H5Dcreate2(file, "values", H5T_NATIVE_CHAR, space, H5P_DEFAULT, list, H5P_DEFAULT);
    assert(rank == 0 || H5Dwrite(set, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, "7") >= 0);
    synced[0] = 0;
    assert(H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 && strstr(synced, rank == 0 ? "new.h5 elsewhere " : "outside.raw "));
    assert(H5Dclose(set) >= 0 && H5Fclose(file) >= 0);
}

static void directory_that_is_renamed(void)
{
    assert(rank == 1 || mkdir("early", 0700) == 0);
    hid_t file = H5Fcreate("early/moved.h5", H5F_ACC_TRUNC, H5P_DEFAULT, parallel(MPI_INFO_NULL));
    /* A rank opens the file when it first needs it. */
    assert(write_alone(file, 100, 0) >= 0 && H5Ldelete(file, "values", H5P_DEFAULT) >= 0);
    MPI_Barrier(MPI_COMM_WORLD);
    assert(rank == 1 || rename("early", "late") == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    assert(write_alone(file, 100, 1) >= 0);
    MPI_Barrier(MPI_COMM_WORLD);
    char values[100] = "";
    hid_t set = H5Dopen2(file, "values", H5P_DEFAULT);
    assert(H5Dread(set, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 && values[99] == 7);
    assert(H5Dclose(set) >= 0 && H5Fclose(file) >= 0);
    assert(rank == 1 || (remove("late/moved.h5") == 0 && rmdir("late") == 0));
}

static void one_statfs(void)
{
    inquiries = 0;
    hid_t file = create();
    assert(write_alone(file, 100, 0) >= 0 && H5Fclose(file) >= 0 && inquiries == 1);
}

/* Rank 1's first write is made in `MPI_Finalize`, in another directory, after ROMIO has shut down. */
static void left_to_finalize(void)
{
    setenv("H5KEEL_STORAGE", "mpiio", 1);
    hid_t file = H5Fcreate("left.h5", H5F_ACC_TRUNC, H5P_DEFAULT, parallel(MPI_INFO_NULL));
    assert(write_alone(file, 2 << 20, 1) >= 0 && chdir("elsewhere") == 0);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    intercommunicator();
    hints();
    fatal_handler();
    data_that_mpi_loses();
    direct_io();
    one_statfs();
    directory_that_is_renamed();
    all_that_a_flush_needs();
    journal_past_its_quota();
    left_to_finalize();
    return MPI_Finalize();
}
