/* steps FOLDER [parallel]: a program that the lab's scripts drive one step at a time. It outlives a trial, because
 * starting an MPI job takes many seconds under emulation.
 *
 * Each rank reads lines of the form `PATH STEP[:ARGUMENT...]` from the pipe FOLDER/RANK. It answers each on the pipe
 * FOLDER/answers, with its rank and then `ok`, `failed` and the library's error, or `wrong` and what it found.
 * A file holds two series of rows, of which one is compressed. Several files can be open at once.
 *
 *   create[:plain]  open  look  flush  close   `plain` compresses neither series, and `look` opens only to read.
 *   independent       Later transfers are independent, until the close.
 *   edition:N         Later steps write and expect another set of values.
 *   append:N          Adds N rows, of which each rank writes some columns.
 *   turns:N           Adds N rows one at a time, each written by one rank.
 *   series:N          Adds N rows one at a time, and flushes after each.
 *   overwrite         Writes all the rows again.
 *   resume:N          The next row to be added is row N, even if the file has it already.
 *   verify:N[:M]      Every rank reads all of both series, each of which must have N rows, or else M.
 *   verify_first:N    Every rank reads the first N rows, which more may follow.
 *   watch:STOP        Opens, verifies and closes until the file STOP exists. Errors are allowed, and wrong values are not.
 *   run:PROGRAM[:ARGUMENT...]   Calls the `main` of a shared object, in PATH's folder.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <hdf5.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Neither a row nor a chunk is a whole number of pages, so the ranks' writes share pages. */
enum { WIDTH = 6000, CHUNK_ROWS = 4, CHUNK_COLUMNS = 700, SERIES = 2, EVERY_RANK = -1, MOST_WORDS = 16 };
static const char *const series_names[SERIES] = {"plain", "packed"};

struct file {
    char *path;
    hid_t id, series[SERIES];
    long rows, edition;
    bool independent;
    struct file *next;
};

static int rank, ranks = 1;
static bool parallel;
static hid_t access_list, collective;

/* The first error and the first wrong value of the current step. Each is empty if there was none. */
static char failure[1500], mistake[200];

/* The programs of the `run` step find MPI started, and must leave it so. */
int MPI_Init(int *argc, char ***argv) { return MPI_SUCCESS; }
int MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) { return MPI_Query_thread(provided); }
int MPI_Finalize(void) { return MPI_SUCCESS; }

static void give_up(const char *what)
{
    perror(what);
    exit(1);
}

__attribute__((format(printf, 1, 2))) static void note_mistake(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*mistake) vsnprintf(mistake, sizeof mistake, format, arguments);
    va_end(arguments);
}

static herr_t note_record(unsigned n, const H5E_error2_t *record, void *unused)
{
    size_t used = strlen(failure);
    snprintf(failure + used, sizeof failure - used, "%s%s", n ? "; " : "", record->desc);
    for (char *end; (end = strchr(failure, '\n'));) *end = ' ';
    return 0;
}

static herr_t note_failure(hid_t stack, void *unused)
{
    return *failure ? 0 : H5Ewalk2(stack, H5E_WALK_DOWNWARD, note_record, NULL);
}

/* Whether a call succeeded. One that fails without an error stack is still a failure of the step. */
static bool succeeded(int64_t result)
{
    if (result < 0 && !*failure) strcpy(failure, "a call failed and gave no reason");
    return result >= 0;
}

static bool on_every_rank(bool truth)
{
    int all = truth;
    if (parallel) MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return all;
}

/* It is never zero, which is what lost data reads as. */
static int value(const struct file *file, long row, long column)
{
    return (unsigned)(row * WIDTH + column + 1 + 7919 * file->edition) * 2654435761u >> 12 | 1;
}

static hid_t transfer_list(const struct file *file) { return file->independent ? H5P_DEFAULT : collective; }

static long rows_of(hid_t series)
{
    hsize_t dims[2] = {0};
    hid_t space = H5Dget_space(series);
    succeeded(H5Sget_simple_extent_dims(space, dims, NULL));
    H5Sclose(space);
    return dims[0];
}

static void close_file(struct file *file)
{
    for (int k = 0; k < SERIES; k++) {
        if (file->series[k] > 0) succeeded(H5Dclose(file->series[k]));
        file->series[k] = 0;
    }
    if (file->id > 0) succeeded(H5Fclose(file->id));
    file->id = 0;
    file->independent = false;
}

static void open_file(struct file *file, unsigned flags)
{
    file->id = H5Fopen(file->path, flags, access_list);
    if (!succeeded(file->id)) return;
    for (int k = 0; k < SERIES; k++) {
        file->series[k] = H5Dopen2(file->id, series_names[k], H5P_DEFAULT);
        if (!succeeded(file->series[k])) return;
    }
    file->rows = rows_of(file->series[0]);
}

static void create_file(struct file *file, bool plain)
{
    file->id = H5Fcreate(file->path, H5F_ACC_TRUNC, H5P_DEFAULT, access_list);
    if (!succeeded(file->id)) return;
    hid_t space = H5Screate_simple(2, (hsize_t[]){0, WIDTH}, (hsize_t[]){H5S_UNLIMITED, WIDTH});
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, (hsize_t[]){CHUNK_ROWS, CHUNK_COLUMNS});
    for (int k = 0; k < SERIES; k++) {
        if (k == 1 && !plain) H5Pset_deflate(creation, 1);
        file->series[k] = H5Dcreate2(file->id, series_names[k], H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
        succeeded(file->series[k]);
    }
    H5Pclose(creation);
    H5Sclose(space);
    file->rows = 0;
}

/* `writer` is a rank, or EVERY_RANK. A failure stops nothing, so that the ranks stay in the same calls. */
static void write_rows(struct file *file, long first_row, long rows, int writer)
{
    long first_column = writer == EVERY_RANK ? WIDTH * rank / ranks : 0;
    long columns = writer == EVERY_RANK ? WIDTH * (rank + 1) / ranks - first_column : WIDTH;
    hsize_t start[2] = {first_row, first_column}, count[2] = {rows, columns};
    int *values = malloc(rows * columns * sizeof *values);
    for (long i = 0; i < rows * columns; i++) values[i] = value(file, first_row + i / columns, first_column + i % columns);
    for (int k = 0; k < SERIES; k++) {
        hid_t in_file = H5Dget_space(file->series[k]), in_memory = H5Screate_simple(2, count, NULL);
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL);
        if (writer != EVERY_RANK && writer != rank) {
            H5Sselect_none(in_file);
            H5Sselect_none(in_memory);
        }
        succeeded(H5Dwrite(file->series[k], H5T_NATIVE_INT, in_memory, in_file, transfer_list(file), values));
        H5Sclose(in_memory);
        H5Sclose(in_file);
    }
    free(values);
}

static void append(struct file *file, long rows, int writer)
{
    file->rows += rows;
    for (int k = 0; k < SERIES; k++) succeeded(H5Dset_extent(file->series[k], (hsize_t[]){file->rows, WIDTH}));
    write_rows(file, file->rows - rows, rows, writer);
}

static void flush(struct file *file) { succeeded(H5Fflush(file->id, H5F_SCOPE_GLOBAL)); }

static void append_and_flush(struct file *file, long rows)
{
    while (rows--) {
        append(file, 1, EVERY_RANK);
        flush(file);
        usleep(50000);
    }
}

static void verify_rows(struct file *file, int k, long rows)
{
    hsize_t count[2] = {rows, WIDTH};
    hid_t in_file = H5Dget_space(file->series[k]), in_memory = H5Screate_simple(2, count, NULL);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, (hsize_t[]){0, 0}, NULL, count, NULL);
    int *values = calloc(rows * WIDTH + 1, sizeof *values);
    if (succeeded(H5Dread(file->series[k], H5T_NATIVE_INT, in_memory, in_file, transfer_list(file), values))) {
        long wrong = 0, first = 0;
        for (long i = 0; i < rows * WIDTH; i++)
            if (values[i] != value(file, i / WIDTH, i % WIDTH) && wrong++ == 0) first = i;
        if (wrong)
            note_mistake("%ld of %ld values in '%s', of which the first is %d, at row %ld and column %ld", wrong,
                         rows * WIDTH, series_names[k], values[first], first / WIDTH, first % WIDTH);
    }
    free(values);
    H5Sclose(in_memory);
    H5Sclose(in_file);
}

static void verify(struct file *file, long rows, long other_rows)
{
    for (int k = 0; k < SERIES; k++) {
        long found = rows_of(file->series[k]);
        if (found != rows && found != other_rows) note_mistake("'%s' has %ld rows, not %ld", series_names[k], found, rows);
        verify_rows(file, k, found);
    }
}

static void watch(struct file *file, const char *stop)
{
    long tries = 0, failures = 0;
    do {
        open_file(file, H5F_ACC_RDONLY);
        if (on_every_rank(!*failure))
            for (int k = 0; k < SERIES; k++) verify_rows(file, k, rows_of(file->series[k]));
        close_file(file);
        if (*failure && failures++ == 0) printf("rank %d: the first error was: %s\n", rank, failure);
        *failure = 0;
        tries++;
        usleep(20000);
    } while (on_every_rank(access(stop, F_OK) != 0));
    printf("rank %d: %ld of %ld tries failed\n", rank, failures, tries);
}

static char **copy_environment(void)
{
    size_t count = 0;
    while (environ[count]) count++;
    return memcpy(malloc((count + 1) * sizeof *environ), environ, (count + 1) * sizeof *environ);
}

/* The program stays loaded, since it may have left callbacks or buffers with a library. */
static void run(const char *path, int argc, char **argv)
{
    char *copy = strdup(path);
    if (chdir(dirname(copy)) != 0) give_up(path);
    free(copy);
    void *program = dlopen(argv[0], RTLD_NOW);
    int (*its_main)(int, char **) = program ? dlsym(program, "main") : NULL;
    if (!its_main) {
        snprintf(failure, sizeof failure, "%s", dlerror());
        return;
    }
    H5Eset_auto2(H5E_DEFAULT, (H5E_auto2_t)H5Eprint2, stderr);
    /* A setting that the program makes must not reach later trials. */
    char **environment = copy_environment();
    int status = its_main(argc, argv);
    environ = environment;
    if (status != 0) note_mistake("%s returned %d", argv[0], status);
    /* A folder in use would keep the client from being unmounted. */
    if (chdir("/") != 0) give_up("/");
}

static struct file *file_at(const char *path)
{
    static struct file *files;
    for (struct file *file = files; file; file = file->next)
        if (!strcmp(file->path, path)) return file;
    struct file *file = malloc(sizeof *file);
    *file = (struct file){.path = strdup(path), .next = files};
    return files = file;
}

static void take_step(struct file *file, const char *step, int argc, char **argv)
{
    long n = argc ? atol(argv[0]) : 0;
    H5Eset_auto2(H5E_DEFAULT, note_failure, NULL);
    if (!strcmp(step, "create")) create_file(file, argc > 0);
    else if (!strcmp(step, "open")) open_file(file, H5F_ACC_RDWR);
    else if (!strcmp(step, "look")) open_file(file, H5F_ACC_RDONLY);
    else if (!strcmp(step, "flush")) flush(file);
    else if (!strcmp(step, "close")) close_file(file);
    else if (!strcmp(step, "independent")) file->independent = true;
    else if (!strcmp(step, "edition")) file->edition = n;
    else if (!strcmp(step, "append")) append(file, n, EVERY_RANK);
    else if (!strcmp(step, "turns")) while (n--) append(file, 1, file->rows % ranks);
    else if (!strcmp(step, "series")) append_and_flush(file, n);
    else if (!strcmp(step, "overwrite")) write_rows(file, 0, file->rows, EVERY_RANK);
    else if (!strcmp(step, "resume")) file->rows = n;
    else if (!strcmp(step, "verify")) verify(file, n, argc > 1 ? atol(argv[1]) : n);
    else if (!strcmp(step, "verify_first")) for (int k = 0; k < SERIES; k++) verify_rows(file, k, n);
    else if (!strcmp(step, "watch") && argc) watch(file, argv[0]);
    else if (!strcmp(step, "run") && argc) run(file->path, argc, argv);
    else note_mistake("there is no step '%s'", step);
}

/* A pipe that is opened both ways never blocks in `open`, and never reaches its end. */
static int open_in(const char *folder, const char *name, int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int descriptor = open(path, O_RDWR | flags);
    if (descriptor < 0) give_up(path);
    return descriptor;
}

int main(int argc, char **argv)
{
    if (argc < 2) return 2;
    parallel = argc > 2;
    if (parallel) {
        int threading;
        PMPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    }
    access_list = H5Pcreate(H5P_FILE_ACCESS);
    collective = H5Pcreate(H5P_DATASET_XFER);
    if (parallel) {
        H5Pset_fapl_mpio(access_list, MPI_COMM_WORLD, MPI_INFO_NULL);
        H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE);
    }

    /* Output bypasses the launcher, so that it is in the log by the time of the answer. */
    int log = open_in(argv[1], "log", O_APPEND), answers = open_in(argv[1], "answers", 0);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    char line[4096];
    snprintf(line, sizeof line, "%d", rank);
    FILE *orders = fdopen(open_in(argv[1], line, 0), "r");
    dprintf(answers, "%d ok %d\n", rank, getpid());

    while (fgets(line, sizeof line, orders)) {
        char *path = strtok(line, " "), *step = strtok(NULL, ":\n"), *words[MOST_WORDS + 1] = {0};
        int count = 0;
        while (count < MOST_WORDS && (words[count] = strtok(NULL, ":\n"))) count++;
        *failure = *mistake = 0;
        take_step(file_at(path), step, count, words);
        fflush(stdout);
        dprintf(answers, "%d %s %s\n", rank, *mistake ? "wrong" : *failure ? "failed" : "ok", *mistake ? mistake : failure);
    }
    return 1;
}
