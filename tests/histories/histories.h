/* A seeded history that deletes, reuses and reopens, and a model in memory of its file. See main.c for its use. */
#ifndef HISTORIES_H
#define HISTORIES_H

#include "values.h"

enum { AXES = 2, ATTRIBUTES = 14, ENTRIES = 40, CELLS = 24576 };

/* Each object has a slot, which gives it its parent and its name. The slots up to FOLDERS hold the root's datasets, and
 * say what sort they are. Each group in a slot from FOLDERS has two datasets, of any sort, in the slots from INNER. */
enum { ROOT, LINES, GRIDS = LINES + 2, BULKS = GRIDS + 2, SLAB = BULKS + 2, STRINGS, FOLDERS, INNER = FOLDERS + 2, SLOTS = INNER + 4 };

typedef enum { GROUP, CHUNKED, FILTERED, CONTIGUOUS, COMPACT } Layout;
typedef enum { DEFAULT_CACHE, NO_CACHE, PART_OF_A_CHUNK, A_FEW_CHUNKS, CACHES } Cache;

/* A cell that may hold the fill value, or what a killed job had there. */
enum { LEFTOVER = -2 };

/* Here and below, the second axis of a dataset of one dimension has a length of one. */
typedef struct {
    hsize_t start[AXES], count[AXES];
} Box;

/* A stamp of zero is an absent attribute. */
typedef struct {
    int stamp, is_text, count;
} Attribute;

/* All that an object holds but for its elements. */
typedef struct {
    hsize_t dims[AXES];
    Attribute attributes[ATTRIBUTES];
    int entries[ENTRIES]; /* The values of a group's links with long names, or zeros. */
    int members[SLOTS]; /* The ids of the objects that a group links to, or zeros. */
} Outline;

typedef struct {
    int id; /* The file has it as an attribute. Zero is an empty slot. */
    Layout layout;
    Cache cache;
    bool is_text, is_sparse;
    int rank, fill;
    int changed_at, resized_at, unlinked_at; /* These are steps. */
    hsize_t chunk[AXES], room[AXES]; /* The room is the largest extent that it will get. */
    Outline outline;
    int cells[CELLS]; /* All of its room, by place. Those outside the extent hold the fill value. */
} Object;

typedef struct {
    int step, stamp; /* The last stamp that was given out. Ids are stamps too. */
    Object objects[SLOTS];
} Model;

typedef struct {
    const char *path;
    bool is_live; /* Otherwise steps change the model alone. */
    bool is_recorded; /* It says when each step is safe. */
    bool clears_leftovers; /* Growing a dataset must not bring back what a killed job left. */
} Job;

extern Job job;
extern Model model;

/* model.c */
void seed_draws(uint64_t seed);
int draw(int bound);
bool one_in(int odds);
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
int product(const hsize_t *lengths);
int place_in(const Object *object, const Box *box, int index);
bool is_within(const Object *object, const hsize_t *dims, int place);
Box whole(const Object *object);
bool is_chunked(const Object *object);
int parent_of(int slot);
const char *name_of(int slot);
bool is_linked(int slot);
bool is_held(int slot);
Object *change(int slot);
size_t size_of(const Object *object);
void copy_model(Model *to, const Model *from);
const Object *find(const Model *in, int id);

/* job.c */
void start_job(void);
int finish_job(void);
void create_file(int seed);
void open_file(unsigned flags, int choice);
void flush_file(void);
void close_file(void);
void announce(void);
hid_t dataset_access(const Object *object);
hid_t handle(int slot);
void hold(int slot, hid_t opened);
void release(int slot);
void write_cells(hid_t dataset, const Object *object, Box box, bool is_collective);
void read_cells(hid_t dataset, const Object *object, const Box *box, int *cells);

/* datasets.c */
void create_dataset(int slot);
void write_box(int slot, Box box);
void write_within(int slot, Box box, int writes);
void resize(int slot, int axis, hsize_t length);
void write_much(int slot);
void write_little(int slot);
void read_some(int slot);
void grow(int slot);
void shrink(int slot);
void drop_chunks(int slot);
void change_cache(int slot);

/* attributes.c */
void write_id(int slot);
int read_id(hid_t object);
void change_attributes(int slot);
void delete_attributes(int slot);
void observe_attributes(hid_t opened, Object *found);

/* entries.c */
void change_entries(int slot);
void delete_entries(int slot);
int observe_entry(hid_t group, const char *name, int *value);

/* objects.c */
void create_object(int slot);
void delete_object(int slot);
void replace_object(int slot);
void unlink_object(int slot);
void settle_object(int slot);
void drop_held_objects(void);

/* steps.c */
int read_history(const char *history, int *last_turn);
void use_mix(char letter);
void take_step(void);

/* verify.c */
void observe_file(Model *found, const Object *(*known)(int id));
const char *outline_difference(const Object *found, const Object *object);
void verify_box(int slot, const Box *box);
void verify_object(int slot);
void verify_file(void);

/* judge.c */
void note_deletion(const Object *object);
void judge_files(int steps);

#endif
