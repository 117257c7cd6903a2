/* A seeded random program, and a model in memory of the file that it makes. See main.c for its use. */
#ifndef RANDOM_H
#define RANDOM_H

#include <stdbool.h>

#include "check.h"

#define EACH(index, count) for (long index = 0; index < (long)(count); index++)

enum { AXES = 3, SLOTS = 6, ATTRIBUTES = 14, GROUPS = 3, VIEWS = 2, PIECES = 3, REFERENCES = 6, STRAYS = 32 };

/* The room for a path or a name. */
enum { PATH = 48 };

typedef enum { CONTIGUOUS, CHUNKED, FILTERED, COMPACT } Layout;
typedef enum { INTEGER, BIG_ENDIAN_INTEGER, REAL, PAIR, TEXT } Type;
typedef enum { OBJECTS, REGIONS, TABLES } Table;

/* Filters, in the order of a pipeline. */
enum { SHUFFLE = 1, DEFLATE = 2, FLETCHER32 = 4 };

/* The members of a pair. */
enum { FIRST = 1, SECOND = 2, BOTH = 3 };

/* One element. Only a pair has a second member, and a string stands for the number that it spells. */
typedef struct {
    int first, second;
} Cell;

/* Here and below, the axes past a dataset's rank have a length of one. */
typedef struct {
    hsize_t start[AXES], count[AXES];
} Box;

typedef struct {
    int id; /* The file has it as an attribute. Zero is an empty slot. */
    char path[PATH];
    Layout layout;
    Type type;
    int rank, fill, filters;
    hsize_t dims[AXES], chunk[AXES];
    hsize_t room[AXES]; /* The largest extent that it will get. */
    int attributes[ATTRIBUTES]; /* Zero is an absent one. */
    bool may_have_leftovers; /* A killed job may have written past its extent. */
    Cell *cells; /* All of its room, by place. Those outside the extent hold the fill value. */
} Dataset;

/* A virtual dataset of one dimension, in which boxes of datasets lie end to end, with gaps between them. */
typedef struct {
    int id, pieces;
    hsize_t length;
    struct Piece {
        int source;
        char path[PATH];
        Box box;
        hsize_t offset;
    } piece[PIECES];
} View;

/* The target is a dataset's id, zero for a null reference, or UNKNOWN. */
enum { UNKNOWN = -1 };
typedef struct {
    int target;
    Box box;
} Reference;

typedef struct {
    int counter; /* The source of ids and values, so that none comes twice. */
    Dataset datasets[SLOTS];
    View views[VIEWS];
    Reference references[TABLES][REFERENCES];
    int strays; /* Links that a killed job has left, and that the next turn deletes. */
    char stray[STRAYS][PATH];
} Model;

/* Places in the order of a transfer, and the dataspace that selects them. */
typedef struct {
    long count, *places;
    hid_t space;
} Selection;

typedef struct {
    bool is_live; /* Otherwise steps change the model alone. */
    bool is_stock, is_parallel, has_large_datasets;
    int rank, ranks;
    const char *path;
    hid_t file, access, collective;
} Job;

extern Job job;
extern Model model;
extern const char *const groups[GROUPS];

/* job.c */
void seed_draws(long seed, long stream);
long draw(long bound);
bool one_in(long odds);
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void barrier(void);
bool is_mine(long part);
hid_t handle(const Dataset *dataset);
void release(const Dataset *dataset);
void close_file(void);

/* model.c */
long product(const hsize_t *lengths);
long place_of(const Dataset *dataset, const hsize_t *coordinates);
void coordinates_of(const hsize_t *lengths, long index, hsize_t *coordinates);
long place_in_box(const Dataset *dataset, const Box *box, long index);
Box whole(const Dataset *dataset);
bool holds(const Dataset *dataset, const Box *box);
bool is_chunked(const Dataset *dataset);
Cell fill_of(const Dataset *dataset);
Cell cell_for(const Dataset *dataset, int value);
void store(Dataset *dataset, long place, Cell cell);
void set_dims(Dataset *dataset, const hsize_t *dims);
Dataset *find(Model *in, int id);
Dataset duplicate(const Dataset *dataset);
void copy_model(Model *to, const Model *from);
void save_model(const char *path);
void load_model(const char *path);

/* selections.c */
Box draw_box(const Dataset *dataset, hsize_t longest);
Selection select_box(const Dataset *dataset, const Box *box);
void draw_selections(const Dataset *dataset, Selection *parts, int count, bool are_disjoint);
void discard(Selection *selection);

/* elements.c */
hid_t stored_type(Type type);
void write_cells(hid_t dataset, Type type, const Selection *selection, const Cell *cells, int members, int stride,
                 hid_t transfer);
Cell *read_cells(hid_t dataset, Type type, const Selection *selection, int members, int stride, hid_t transfer);
void write_attribute(hid_t object, const char *name, Type type, int value);
int read_attribute(hid_t object, const char *name, Type type);

/* datasets.c */
void create_dataset(Dataset *dataset);
void delete_dataset(Dataset *dataset);
void copy_dataset(Dataset *dataset);
void move_dataset(Dataset *dataset);
void swap_names(Dataset *dataset);
void resize_dataset(Dataset *dataset);
void change_attributes(Dataset *dataset);
Dataset observe(hid_t opened, const Dataset *like);
void verify_dataset(const Dataset *dataset);

/* transfers.c */
void write_parts(Dataset *dataset);
void read_parts(Dataset *dataset);
void verify_selection(const Dataset *dataset, const Selection *selection, int members, int stride, hid_t transfer);

/* chunks.c */
void write_stored_chunk(Dataset *dataset);
void copy_stored_chunk(Dataset *dataset);

/* views.c */
void use_view(void);
bool has_its_sources(const View *view);
void drop_broken_views(void);
void verify_views(void);

/* references.c */
void create_tables(void);
void write_reference(Dataset *target);
Reference read_reference(Table table, long index);
bool is_same_reference(const Reference *one, const Reference *other);
void verify_references(void);

/* aftermath.c */
void note_commit(void);
void note_write(const Dataset *dataset, long place, Cell cell);
void note_deletion(const Dataset *dataset);
void note_reference(Table table, long index, const Reference *reference);
void judge_aftermath(bool was_committing);

#endif
