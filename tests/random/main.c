/* random ROLE SEED TURN STEPS: one turn at random.h5, in the current directory. Turn 0 creates the file.
 *
 * A turn checks the file against the model in `model.TURN`, takes random steps, and leaves the next turn's model.
 * Its trace goes to standard output. The roles:
 *
 *   serial, parallel   take the steps, with the default driver or on all ranks
 *   stock              as serial, but leaves out what stock gets wrong or takes minutes over
 *   judge              follows a turn of h5keel's that was killed: checks the file, and leaves a model of what it holds
 *   reader             only checks the file
 *
 * If tests/faults/failing_disk.c is preloaded with FAIL_RANK=-1 and FAIL_ERRNO=0, the turn chooses a write to die at.
 */
#include <fcntl.h>
#include <unistd.h>

#include "random.h"

/* The turn's steps are drawn from one stream, and what must not disturb them from others. */
enum { FILE_STREAM, STEP_STREAMS = 1000, DEATH_STREAMS = 2000 };

/* It holds the number of the step in progress. */
static const char progress_path[] = "progress";

static struct {
    bool is_planned, awaits_commit;
    long step, rank, writes;
} death;

static void plan_death(long steps)
{
    const char *victim = getenv("FAIL_RANK");
    death.is_planned = victim && atoi(victim) < 0;
    death.step = draw(steps);
    death.awaits_commit = !one_in(3);
    /* Rank 0 writes most of a commit. */
    death.rank = one_in(4) ? draw(job.ranks) : 0;
    death.writes = draw(one_in(2) ? 12 : 40);
}

/* From here on failing_disk counts the victim's writes. */
static void begin_dying(long step, bool commits)
{
    if (!death.is_planned || step < death.step || (death.awaits_commit && !commits)) return;
    char text[24];
    snprintf(text, sizeof text, "%ld", death.writes);
    setenv("FAIL_AFTER", text, 1);
    snprintf(text, sizeof text, "%ld", death.rank);
    setenv("FAIL_RANK", text, 1);
    death.is_planned = false;
}

static void open_file(unsigned flags)
{
    job.file = CHECK(H5Fopen(job.path, flags, job.access));
}

static void create_group(const char *path)
{
    hid_t list = CHECK(H5Pcreate(H5P_GROUP_CREATE));
    if (one_in(3)) CHECK(H5Pset_link_phase_change(list, 2, 1));
    if (one_in(3)) CHECK(H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    CHECK(H5Gclose(CHECK(H5Gcreate2(job.file, path, H5P_DEFAULT, list, H5P_DEFAULT))));
    CHECK(H5Pclose(list));
}

static void create_file(void)
{
    job.file = CHECK(H5Fcreate(job.path, H5F_ACC_TRUNC, H5P_DEFAULT, job.access));
    EACH(group, GROUPS) create_group(groups[group]);
    create_group("/views");
    create_tables();
}

static long links_in(const char *group)
{
    H5G_info_t info;
    CHECK(H5Gget_info_by_name(job.file, group, &info, H5P_DEFAULT));
    return (long)info.nlinks;
}

/* One rank does this alone. */
static void verify_file(void)
{
    /* One of the groups is inside another. */
    long links = links_in("/views") - 1, expected = model.strays;
    EACH(group, GROUPS) links += links_in(groups[group]);
    EACH(slot, VIEWS) expected += model.views[slot].id != 0;
    EACH(slot, SLOTS) {
        if (model.datasets[slot].id) verify_dataset(&model.datasets[slot]);
        expected += model.datasets[slot].id != 0;
    }
    EXPECT(links == expected);
    verify_views();
    verify_references();
}

static void verify_alone(Dataset *unused)
{
    say("verify the file");
    if (is_mine(draw(6))) verify_file();
}

static void use_any_view(Dataset *unused)
{
    use_view();
}

static void close_dataset(Dataset *dataset)
{
    say("close %d", dataset->id);
    release(dataset);
}

static void change_something(void)
{
    static const struct {
        int weight;
        void (*take)(Dataset *);
    } kinds[] = {
        /* The weights add up to 100. */
        {28, write_parts}, {12, read_parts}, {5, write_stored_chunk}, {4, copy_stored_chunk},
        {7, use_any_view}, {5, write_reference}, {16, resize_dataset}, {6, change_attributes},
        {4, move_dataset}, {3, swap_names}, {3, delete_dataset}, {2, copy_dataset},
        {3, close_dataset}, {2, verify_alone},
    };
    Dataset *dataset = &model.datasets[draw(SLOTS)];
    long kind = 0;
    for (long lot = draw(100); lot >= kinds[kind].weight; kind++) lot -= kinds[kind].weight;
    if (dataset->id) kinds[kind].take(dataset);
    else create_dataset(dataset);
    drop_broken_views();
}

static void commit(bool reopens)
{
    say(reopens ? "close and open" : "flush");
    if (!job.is_live) return;
    if (!reopens) {
        CHECK(H5Fflush(job.file, H5F_SCOPE_LOCAL));
        return;
    }
    close_file();
    open_file(H5F_ACC_RDWR);
}

/* Takes the steps up to and with `last`, and tells whether that one is a commit. Step number `steps` always is. */
static bool take_steps(long steps, long last)
{
    int progress = job.is_live ? CHECK(open(progress_path, O_WRONLY | O_CREAT, 0666)) : -1;
    bool commits = true;
    for (long step = 0; step <= last; step++) {
        if (commits) note_commit();
        /* No rank begins a step before all have ended the last, so the number never goes back. */
        barrier();
        if (job.is_live) EXPECT(pwrite(progress, &step, sizeof step, 0) == sizeof step);
        commits = step == steps || one_in(12);
        begin_dying(step, commits);
        if (commits) commit(step == steps || one_in(3));
        else change_something();
    }
    if (job.is_live) close(progress);
    return commits;
}

static long step_of_death(void)
{
    long step;
    FILE *in = fopen(progress_path, "rb");
    EXPECT(in && fread(&step, sizeof step, 1, in) == 1 && fclose(in) == 0);
    return step;
}

static const char *model_path(long turn)
{
    static char path[PATH];
    snprintf(path, sizeof path, "model.%ld", turn);
    return path;
}

static void start_job(const char *role)
{
    job.path = "random.h5";
    job.is_live = strcmp(role, "judge");
    job.is_stock = !strcmp(role, "stock");
    job.is_parallel = !strcmp(role, "parallel");
    job.has_large_datasets = one_in(8);
    job.access = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    /* Stock 1.10 must be able to read what any other writes. */
    CHECK(H5Pset_libver_bounds(job.access, one_in(2) ? H5F_LIBVER_V110 : H5F_LIBVER_EARLIEST, H5F_LIBVER_V110));
    if (!job.is_parallel) return;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    CHECK(H5Pset_fapl_mpio(job.access, MPI_COMM_WORLD, MPI_INFO_NULL));
    job.collective = check_transfer(H5FD_MPIO_COLLECTIVE);
}

/* A turn that has strays to delete must not be killed, as the judge takes them to be gone. */
static void begin_editing(void)
{
    open_file(H5F_ACC_RDWR);
    if (job.rank == 0) verify_file();
    barrier();
    while (model.strays) CHECK(H5Ldelete(job.file, model.stray[--model.strays], H5P_DEFAULT));
}

int main(int argc, char **argv)
{
    EXPECT(argc == 5);
    const char *role = argv[1];
    long seed = atol(argv[2]), turn = atol(argv[3]), steps = atol(argv[4]);
    seed_draws(seed, FILE_STREAM);
    start_job(role);
    if (turn > 0) load_model(model_path(turn));
    else create_file();
    seed_draws(seed, DEATH_STREAMS + turn);
    plan_death(steps);
    seed_draws(seed, STEP_STREAMS + turn);

    if (!strcmp(role, "reader")) {
        open_file(H5F_ACC_RDONLY);
    } else if (!strcmp(role, "judge")) {
        long last = step_of_death();
        bool was_committing = take_steps(steps, last);
        job.is_live = true;
        say("the job was killed in step %ld, %s", last, was_committing ? "a commit" : "between commits");
        open_file(H5F_ACC_RDONLY);
        judge_aftermath(was_committing);
    } else {
        if (turn > 0) begin_editing();
        take_steps(steps, steps);
    }
    if (job.rank == job.ranks - 1) verify_file();
    close_file();
    if (job.rank == 0 && strcmp(role, "reader")) save_model(model_path(turn + 1));
    if (job.is_parallel) MPI_Finalize();
    return 0;
}
