/* A history, and the mixes of operations that its steps are drawn from. */
#include "histories.h"

/* What an operation is done to. */
typedef enum { ANY_SLOT, ANY_OBJECT, ANY_GROUP, ANY_DATASET, A_TREE, SOME_STRINGS, A_FOLDER } Target;

typedef struct {
    int weight;
    Target target;
    void (*operate)(int slot);
} Operation;

static const Operation EVERYTHING[] = {
    {6, ANY_SLOT, create_object},    {5, ANY_SLOT, replace_object},      {2, ANY_OBJECT, delete_object},
    {2, ANY_OBJECT, unlink_object},  {1, A_FOLDER, unlink_object},       {5, ANY_OBJECT, change_attributes},
    {1, ANY_OBJECT, delete_attributes}, {4, ANY_GROUP, change_entries},  {1, ANY_GROUP, delete_entries},
    {6, ANY_DATASET, write_little},  {4, ANY_DATASET, write_much},       {3, ANY_DATASET, read_some},
    {8, ANY_DATASET, grow},          {3, ANY_DATASET, shrink},           {3, ANY_DATASET, change_cache},
    {2, SOME_STRINGS, write_little}, {0},
};
static const Operation CUTS[] = {
    {2, ANY_OBJECT, delete_object}, {4, ANY_DATASET, drop_chunks}, {1, ANY_OBJECT, delete_attributes},
    {1, ANY_GROUP, delete_entries}, {0},
};
static const Operation SHRINKS[] = {{1, ANY_DATASET, drop_chunks}, {0}};
static const Operation TREES[] = {
    {4, A_TREE, grow}, {3, A_TREE, shrink}, {1, A_TREE, drop_chunks}, {3, A_TREE, write_little}, {1, ANY_SLOT, create_object}, {0},
};
static const Operation HEAPS[] = {
    {2, SOME_STRINGS, grow}, {2, SOME_STRINGS, write_little}, {2, ANY_OBJECT, change_attributes},
    {2, ANY_GROUP, change_entries}, {1, ANY_SLOT, create_object}, {0},
};

typedef struct {
    char letter;
    const Operation *operations;
    int most; /* A step has up to this many operations. */
    int reopens; /* One step in this many ends with a close and a reopen, and none if it is zero. */
} Mix;

/* main.c says what each is for. */
static const Mix MIXES[] = {
    {'m', EVERYTHING, 10, 4}, {'f', EVERYTHING, 10, 0}, {'c', CUTS, 3, 4}, {'s', SHRINKS, 3, 4},
    {'t', TREES, 3, 6},       {'h', HEAPS, 2, 0},       {0},
};

enum { MOST_STEPS = 10000 };
static int seed;
static struct {
    char letter;
    bool ends_turn;
} plan[MOST_STEPS + 1];

/* Returns the number of steps, and gives the number of those before the last turn. */
int read_history(const char *history, int *last_turn)
{
    int steps = 0, count, used;
    char letter;
    EXPECT(sscanf(history, "%d%n", &seed, &used) == 1);
    while (*(history += used)) {
        EXPECT(sscanf(history, ",%c%d%n", &letter, &count, &used) == 2 && count > 0 && count <= MOST_STEPS - steps);
        *last_turn = steps;
        EACH(step, count) plan[++steps].letter = letter;
        plan[steps].ends_turn = true;
    }
    EXPECT(steps > 0);
    return steps;
}

static bool suits(Target target, int slot)
{
    const Object *object = &model.objects[slot];
    if (!object->id) return target == ANY_SLOT;
    switch (target) {
    case ANY_GROUP: return object->layout == GROUP;
    case ANY_DATASET: return object->layout != GROUP;
    case A_TREE: return is_chunked(object) && product(object->room) / product(object->chunk) > 100;
    case SOME_STRINGS: return object->is_text;
    case A_FOLDER: return object->layout == GROUP && slot != ROOT;
    default: return true;
    }
}

static void operate(const Operation *operations)
{
    int total = 0, slots[SLOTS], count = 0;
    for (const Operation *each = operations; each->weight; each++) total += each->weight;
    for (int drawn = draw(total); (drawn -= operations->weight) >= 0;) operations++;
    EACH(slot, SLOTS) {
        bool is_idle = operations->operate == create_object && model.objects[slot].id;
        if (suits(operations->target, slot) && !is_idle) slots[count++] = slot;
    }
    if (count) operations->operate(slots[draw(count)]);
}

static const Mix *mix_of(char letter)
{
    const Mix *mix = MIXES;
    while (mix->letter && mix->letter != letter) mix++;
    EXPECT(mix->letter);
    return mix;
}

/* Does the operations of one step, and commits nothing. */
void use_mix(char letter)
{
    const Mix *mix = mix_of(letter);
    for (int left = 1 + draw(mix->most); left > 0; left--) operate(mix->operations);
}

/* What no link leads to must have outlived the last flush, and must still take changes. */
static void use_unreachable_objects(void)
{
    EACH(slot, SLOTS) {
        if (!model.objects[slot].id || !(is_held(slot) || is_held(parent_of(slot)))) continue;
        verify_object(slot);
        if (one_in(3)) change_attributes(slot);
        if (model.objects[slot].layout == GROUP) continue;
        if (one_in(2)) (one_in(2) ? grow : write_little)(slot);
        if (one_in(2)) change_cache(slot);
    }
}

/* The file is open before and after a step, but is closed between turns. */
void take_step(void)
{
    char letter = plan[++model.step].letter;
    seed_draws((uint64_t)seed << 32 | model.step);
    if (model.step == 1) {
        if (job.is_live) create_file(seed);
        create_object(ROOT);
    } else if (plan[model.step - 1].ends_turn) {
        open_file(H5F_ACC_RDWR, seed + model.step);
        verify_file();
    }
    bool only_cuts = letter == 'c' || letter == 's';
    if (!only_cuts) use_unreachable_objects();
    use_mix(letter);
    EACH(slot, SLOTS) if (is_held(slot) && !only_cuts && one_in(4)) settle_object(slot);

    int reopens = mix_of(letter)->reopens;
    bool ends_turn = plan[model.step].ends_turn, closes = ends_turn || (reopens && one_in(reopens));
    if (closes) close_file();
    else flush_file();
    announce();
    if (closes && !ends_turn) open_file(H5F_ACC_RDWR, seed + model.step);
}
