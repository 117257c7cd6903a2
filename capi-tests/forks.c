/* The files that a process has open stay its own when it forks, and its child can use files too.
 * only: h5keel
 */
#include "check.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static hid_t file, fapl;

static void add(hid_t to, const char *name, int value)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(1), NULL)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    if (value % 2) CHECK(H5Pset_chunk(dcpl, 1, DIMS(1))), CHECK(H5Pset_deflate(dcpl, 1));
    hid_t dataset = CHECK(H5Dcreate2(to, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    CHECK(H5Dclose(dataset)), CHECK(H5Sclose(space)), CHECK(H5Pclose(dcpl));
}

static int value_of(hid_t from, const char *name)
{
    int value = -1;
    hid_t dataset = CHECK(H5Dopen2(from, name, H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    CHECK(H5Dclose(dataset));
    return value;
}

/* A child that waits to be told to run. */
struct child {
    pid_t id;
    int go;
};

static struct child start(void (*work)(void))
{
    int ends[2];
    char byte;
    EXPECT(pipe(ends) == 0);
    pid_t id = fork();
    EXPECT(id >= 0);
    if (id == 0) {
        close(ends[1]);
        EXPECT(read(ends[0], &byte, 1) == 0);
        work();
        exit(0);
    }
    close(ends[0]);
    return (struct child){id, ends[1]};
}

/* Lets it run, and requires that it succeeds and leaves every byte of the parent's file alone. */
static void finish(struct child child)
{
    int status;
    EXPECT(system("cp parent.h5 before") == 0);
    close(child.go);
    EXPECT(waitpid(child.id, &status, 0) == child.id && status == 0);
    EXPECT(system("cmp parent.h5 before") == 0);
}

static void only_exits(void) {}
static void closes_library(void) { CHECK(H5close()); }
static void closes_file(void) { CHECK(H5Fclose(file)); }
static void reads(void) { EXPECT(value_of(file, "plain") == 2 && value_of(file, "packed") == 3); }

static void tries_changes(void)
{
    FAILS(H5Gcreate2(file, "group", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    FAILS(H5Ldelete(file, "plain", H5P_DEFAULT));
    FAILS(H5Acreate2(file, "note", H5T_NATIVE_INT, H5Screate(H5S_SCALAR), H5P_DEFAULT, H5P_DEFAULT));
    FAILS(H5Dwrite(H5Dopen2(file, "plain", H5P_DEFAULT), H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &(int){9}));
    FAILS(H5Dwrite(H5Dopen2(file, "packed", H5P_DEFAULT), H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &(int){9}));
    FAILS(H5Fflush(file, H5F_SCOPE_GLOBAL));
}

static void opens_by_name(void)
{
    hid_t again = CHECK(H5Fopen("parent.h5", H5F_ACC_RDONLY, fapl));
    EXPECT(value_of(again, "plain") == 2 && value_of(again, "packed") == 3);
    CHECK(H5Fclose(again));
}

/* The file is left for the exit to close. */
static void makes_its_own(void) { add(CHECK(H5Fcreate("child.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), "own", 5); }

static void forks_again(void) { finish(start(closes_file)); }

static void sees_later_work(void) { EXPECT(value_of(CHECK(H5Fopen("parent.h5", H5F_ACC_RDONLY, fapl)), "later") == 4); }

static void create(void)
{
    file = CHECK(H5Fcreate("parent.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    add(file, "plain", 2), add(file, "packed", 3);
}

static void verify(void)
{
    file = CHECK(H5Fopen("parent.h5", H5F_ACC_RDONLY, fapl));
    reads();
    EXPECT(value_of(file, "later") == 4);
    finish(start(reads));
    CHECK(H5Fclose(file));
}

static void with_each_child(void)
{
    void (*work[])(void) = {only_exits,    closes_library, closes_file,   reads,
                            tries_changes, opens_by_name,  makes_its_own, forks_again};
    for (size_t i = 0; i < sizeof work / sizeof *work; i++) {
        create();
        finish(start(work[i]));
        struct child late = start(work[i]);
        add(file, "later", 4);
        CHECK(H5Fclose(file));
        /* The child holds no writer's lock. */
        CHECK(H5Fclose(CHECK(H5Fopen("parent.h5", H5F_ACC_RDWR, fapl))));
        finish(late);
        verify();
    }
    create();
    struct child late = start(sees_later_work);
    add(file, "later", 4);
    CHECK(H5Fclose(file));
    finish(late);
}

/* The first process leaves as `daemon` makes it, without closing anything. The second hears if that loses data. */
static void become_a_daemon(int is_flushed)
{
    int ends[2];
    char byte = 0;
    EXPECT(pipe(ends) == 0);
    if (fork() == 0) {
        create();
        if (is_flushed) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        EXPECT(daemon(1, 1) == 0);
        tries_changes();
        if (is_flushed) CHECK(H5Fclose(file));
        else FAILS(H5Fclose(file));
        CHECK(H5close());
        if (is_flushed) {
            file = CHECK(H5Fopen("parent.h5", H5F_ACC_RDWR, fapl));
            add(file, "later", 4);
            CHECK(H5Fclose(file));
        }
        _exit(write(ends[1], "y", 1) != 1);
    }
    close(ends[1]);
    EXPECT(wait(NULL) > 0 && read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 0);
    if (is_flushed) verify();
}

static void *keep_calling(void *stop)
{
    while (!__atomic_load_n((int *)stop, __ATOMIC_SEQ_CST)) reads();
    return NULL;
}

/* Valgrind would count what the other threads held as lost at an exit. */
static void reads_and_becomes_another(void)
{
    reads();
    EXPECT(execlp("true", "true", (char *)NULL) == 0);
}

static void beside_threads(void)
{
    int stop = 0;
    pthread_t threads[2];
    create();
    for (int i = 0; i < 2; i++) EXPECT(pthread_create(&threads[i], NULL, keep_calling, &stop) == 0);
    for (int i = 0; i < 10; i++) finish(start(reads_and_becomes_another));
    __atomic_store_n(&stop, 1, __ATOMIC_SEQ_CST);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    CHECK(H5Fclose(file));
}

int main(void)
{
    with_each_child();
    become_a_daemon(0);
    become_a_daemon(1);
    beside_threads();
    fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fapl_core(fapl, 4096, 1));
    with_each_child();
    EXPECT(value_of(CHECK(H5Fopen("child.h5", H5F_ACC_RDONLY, H5P_DEFAULT)), "own") == 5);
    return 0;
}
