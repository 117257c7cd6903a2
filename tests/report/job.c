/* job SCENE: runs whose reports are known. */
#include "../../capi-tests/parallel.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST = 1 << 22 };

static int values[MOST];
static hid_t together;

/* One dimension of `each` integers for every rank. A `chunk` makes it deflated. */
static hid_t create(hid_t file, const char *name, hid_t type, hsize_t each, hsize_t chunk)
{
    hid_t space = H5Screate_simple(1, DIMS(each * ranks), NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    if (chunk) H5Pset_chunk(creation, 1, &chunk), H5Pset_deflate(creation, 1);
    hid_t dataset = CHECK(H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Sclose(space), H5Pclose(creation);
    return dataset;
}

static void move(hid_t dataset, int writing, hid_t transfer, hsize_t start, hsize_t stride, hsize_t count)
{
    hid_t in_file = H5Dget_space(dataset), in_memory = H5Screate_simple(1, &count, NULL);
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, &stride, &count, NULL));
    CHECK(writing ? H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, transfer, values)
                  : H5Dread(dataset, H5T_NATIVE_INT, in_memory, in_file, transfer, values));
    H5Sclose(in_file), H5Sclose(in_memory);
}

static void write_one(hid_t file, const char *name, hid_t transfer, hsize_t each, hsize_t chunk, int interleaved)
{
    hid_t dataset = create(file, name, H5T_NATIVE_INT, each, chunk);
    move(dataset, 1, transfer, interleaved ? rank : rank * each, interleaved ? ranks : 1, each);
    CHECK(H5Dclose(dataset));
}

static void paths(void)
{
    hid_t file = open_together("paths.h5", H5F_ACC_TRUNC);
    write_one(file, "direct", together, 50000, 0, 0);
    write_one(file, "exchange", together, 1000, 0, 1);
    write_one(file, "filtered", together, 1000, 500, 0);
    write_one(file, "journal", H5P_DEFAULT, 1000, 500, 0);
    write_one(file, "independent", H5P_DEFAULT, 100, 0, 1);
    hid_t dataset = create(file, "single", H5T_IEEE_F64BE, 1000, 0);
    move(dataset, 1, together, 0, 1, rank == 1 ? 700 : 0);
    move(dataset, 0, together, rank * 10, 1, 10);
    H5Dclose(dataset);
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
    CHECK(H5Fclose(file));
}

/* More datasets with unlike names than are listed or have accounts, then one that matters, and that rank 0 never touches. */
static void crowd(void)
{
    char name[32];
    hid_t file = open_together("crowd.h5", H5F_ACC_TRUNC);
    for (int n = 0; n < 600; n++) sprintf(name, "small_%c%c", 'a' + n / 26, 'a' + n % 26), write_one(file, name, H5P_DEFAULT, 1, 0, 0);
    hid_t dataset = create(file, "large", H5T_NATIVE_INT, MOST, 0);
    if (rank == ranks - 1) move(dataset, 1, H5P_DEFAULT, 0, 1, MOST);
    H5Dclose(dataset);
    CHECK(H5Fclose(file));
}

/* Output steps whose datasets are too many to have an account each, and are each lighter than 40 others. */
static void outputs(void)
{
    char name[32];
    hid_t file = open_together("outputs.h5", H5F_ACC_TRUNC);
    for (int n = 1; n <= 3; n++) sprintf(name, "v%d", n), write_one(file, name, H5P_DEFAULT, MOST, 0, 0);
    for (int n = 0; n < 40; n++) sprintf(name, "grid_%c%c", 'a' + n / 26, 'a' + n % 26), write_one(file, name, H5P_DEFAULT, 2000, 0, 0);
    for (int step = 0; step < 200; step++)
        for (const char *axis = "xyz"; *axis; axis++) sprintf(name, "t%d_E2%c", step, *axis), write_one(file, name, H5P_DEFAULT, 1000, 0, 0);
    /* No rank writes enough of these to know them for a series. */
    for (int n = 0; n < 2 * ranks; n++) {
        sprintf(name, "part%d", n);
        hid_t dataset = create(file, name, H5T_NATIVE_INT, MOST, 0);
        if (n / 2 == rank) move(dataset, 1, H5P_DEFAULT, 0, 1, MOST);
        H5Dclose(dataset);
    }
    CHECK(H5Fclose(file));
}

/* So many of the next locks are refused, as if another program held one. */
static int refusals;

int flock(int file, int operation)
{
    if (refusals == 0) return syscall(SYS_flock, file, operation);
    refusals--, errno = EWOULDBLOCK;
    return -1;
}

static void locked(void)
{
    CHECK(H5Fclose(open_together("locked.h5", H5F_ACC_TRUNC)));
    refusals = rank == 0 ? 2 : 0;
    CHECK(H5Fclose(open_together("locked.h5", H5F_ACC_RDONLY)));
}

/* A file for the even ranks, one for the odd, and one for each rank. */
static void apart(void)
{
    char name[32];
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    hid_t access = check_parallel_access(half);
    CHECK(H5Fclose(CHECK(H5Fcreate(rank % 2 ? "odd.h5" : "even.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access))));
    H5Pclose(access), MPI_Comm_free(&half);
    sprintf(name, "rank%d.h5", rank);
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    write_one(file, "own", H5P_DEFAULT, 10, 0, 0);
    CHECK(H5Fclose(file));
}

static void steps(int count, hsize_t each)
{
    char name[32];
    for (int step = 0; step < count; step++) {
        hid_t file = open_together("steps.h5", step ? H5F_ACC_RDWR : H5F_ACC_TRUNC);
        sprintf(name, "step%d", step), write_one(file, name, together, each, 0, 0);
        CHECK(H5Fclose(file));
    }
}

static void names(void)
{
    hid_t file = open_together("<b>\033]0;x\a.h5", H5F_ACC_TRUNC);
    write_one(file, "<script>alert(\"&\")<script>", together, 1, 0, 0);
    write_one(file, "red\033[31m\r\n\302\233\342\200\256", together, 1, 0, 0);
    write_one(file, "caf\351 \346\270\251\345\272\246", together, 1, 0, 0);
    CHECK(H5Fclose(file));
}

static void hinted(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "h5keel_report", "Hinted.jsonl");
    MPI_Info_set(info, "H5KEEL_SYNC", " YES");
    MPI_Info_set(info, "cb_nodes", "1");
    MPI_Info_set(info, "H5KEEL_ROUND_SIZE", "1M");
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, info));
    hid_t file = CHECK(H5Fcreate("hinted.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    EXPECT(chdir("..") == 0);
    CHECK(H5Fclose(file));
    H5Pclose(access), MPI_Info_free(&info);
}

static void killed(void)
{
    hid_t file = open_together("killed.h5", H5F_ACC_TRUNC);
    write_one(file, "early", together, 10, 0, 0);
    usleep(2100000);
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
    MPI_Barrier(MPI_COMM_WORLD);
    raise(SIGKILL);
}

/* One poor habit in each file. format-1.jsonl is its report. */
static void habits(void)
{
    hid_t file = open_together("interleaved.h5", H5F_ACC_TRUNC);
    write_one(file, "x", H5P_DEFAULT, 100000, 0, 1);
    CHECK(H5Fclose(file));

    uint64_t noise = 1;
    for (int at = 0; at < MOST; at++) values[at] = (noise = noise * 6364136223846793005u + 1) >> 32;
    file = open_together("noise.h5", H5F_ACC_TRUNC);
    write_one(file, "x", together, MOST, 1 << 16, 0);
    CHECK(H5Fclose(file));

    file = open_together("late.h5", H5F_ACC_TRUNC);
    if (rank == 1) usleep(900000);
    write_one(file, "x", together, 1000, 0, 0);
    CHECK(H5Fclose(file));

    file = open_together("flushed.h5", H5F_ACC_TRUNC);
    hid_t dataset = create(file, "x", H5T_NATIVE_INT, 300, 0);
    for (int step = 0; step < 300; step++) move(dataset, 1, together, step * ranks + rank, 1, 1), H5Fflush(file, H5F_SCOPE_GLOBAL);
    H5Dclose(dataset);
    CHECK(H5Fclose(file));

    file = open_together("rows.h5", H5F_ACC_TRUNC);
    dataset = create(file, "x", H5T_NATIVE_INT, 400000, 0);
    for (int row = 0; row < 50000; row++) move(dataset, 1, H5P_DEFAULT, 8 * (row * ranks + rank), 1, 8);
    H5Dclose(dataset);
    CHECK(H5Fclose(file));

    file = open_together("gathered.h5", H5F_ACC_TRUNC);
    dataset = create(file, "x", H5T_NATIVE_INT, MOST, 0);
    for (int step = 0; step < 60; step++) move(dataset, 1, together, 0, 1, rank == 0 ? MOST : 0);
    H5Dclose(dataset);
    CHECK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    start_ranks();
    together = check_transfer(H5FD_MPIO_COLLECTIVE);
    for (char **scene = argv + 1; *scene; scene++) {
        if (!strcmp(*scene, "paths")) paths();
        if (!strcmp(*scene, "crowd")) crowd();
        if (!strcmp(*scene, "outputs")) outputs();
        if (!strcmp(*scene, "locked")) locked();
        if (!strcmp(*scene, "apart")) apart();
        if (!strcmp(*scene, "steps")) steps(12, 100);
        if (!strcmp(*scene, "names")) names();
        if (!strcmp(*scene, "hinted")) hinted();
        if (!strcmp(*scene, "killed")) killed();
        if (!strcmp(*scene, "habits")) habits();
    }
    H5Pclose(together);
    return MPI_Finalize();
}
