/* The model: what the file should hold. Between turns it is kept in a file of its own. */
#include "random.h"

Model model = {.counter = 1};

long product(const hsize_t *lengths)
{
    return (long)(lengths[0] * lengths[1] * lengths[2]);
}

/* An element's place is its row-major index in the dataset's room, and so outlasts changes of extent. */
long place_of(const Dataset *dataset, const hsize_t *coordinates)
{
    return (long)((coordinates[0] * dataset->room[1] + coordinates[1]) * dataset->room[2] + coordinates[2]);
}

void coordinates_of(const hsize_t *lengths, long index, hsize_t *coordinates)
{
    for (int axis = AXES - 1; axis >= 0; axis--) {
        coordinates[axis] = (hsize_t)index % lengths[axis];
        index /= (long)lengths[axis];
    }
}

long place_in_box(const Dataset *dataset, const Box *box, long index)
{
    hsize_t coordinates[AXES];
    coordinates_of(box->count, index, coordinates);
    EACH(axis, AXES) coordinates[axis] += box->start[axis];
    return place_of(dataset, coordinates);
}

Box whole(const Dataset *dataset)
{
    return (Box){.count = {dataset->dims[0], dataset->dims[1], dataset->dims[2]}};
}

bool holds(const Dataset *dataset, const Box *box)
{
    EACH(axis, AXES) if (box->start[axis] + box->count[axis] > dataset->dims[axis]) return false;
    return true;
}

bool is_chunked(const Dataset *dataset)
{
    return dataset->layout == CHUNKED || dataset->layout == FILTERED;
}

Cell fill_of(const Dataset *dataset)
{
    return (Cell){dataset->fill, dataset->type == PAIR ? dataset->fill : 0};
}

Cell cell_for(const Dataset *dataset, int value)
{
    return (Cell){value, dataset->type == PAIR ? -value : 0};
}

void store(Dataset *dataset, long place, Cell cell)
{
    dataset->cells[place] = cell;
    note_write(dataset, place, cell);
}

void set_dims(Dataset *dataset, const hsize_t *dims)
{
    Box old = whole(dataset);
    memcpy(dataset->dims, dims, sizeof dataset->dims);
    EACH(index, product(old.count)) {
        Box element = {.count = {1, 1, 1}};
        coordinates_of(old.count, index, element.start);
        if (!holds(dataset, &element)) dataset->cells[place_of(dataset, element.start)] = fill_of(dataset);
    }
}

Dataset *find(Model *in, int id)
{
    EACH(slot, SLOTS) if (id > 0 && in->datasets[slot].id == id) return &in->datasets[slot];
    return NULL;
}

static size_t size_of_cells(const Dataset *dataset)
{
    return (size_t)product(dataset->room) * sizeof(Cell);
}

Dataset duplicate(const Dataset *dataset)
{
    Dataset copy = *dataset;
    if (dataset->id) copy.cells = memcpy(malloc(size_of_cells(dataset)), dataset->cells, size_of_cells(dataset));
    return copy;
}

void copy_model(Model *to, const Model *from)
{
    EACH(slot, SLOTS) free(to->datasets[slot].cells);
    *to = *from;
    EACH(slot, SLOTS) to->datasets[slot] = duplicate(&from->datasets[slot]);
}

void save_model(const char *path)
{
    FILE *out = fopen(path, "wb");
    EXPECT(out && fwrite(&model, sizeof model, 1, out) == 1);
    EACH(slot, SLOTS) {
        const Dataset *dataset = &model.datasets[slot];
        if (dataset->id) EXPECT(fwrite(dataset->cells, size_of_cells(dataset), 1, out) == 1);
    }
    EXPECT(fclose(out) == 0);
}

void load_model(const char *path)
{
    FILE *in = fopen(path, "rb");
    EXPECT(in && fread(&model, sizeof model, 1, in) == 1);
    EACH(slot, SLOTS) {
        Dataset *dataset = &model.datasets[slot];
        dataset->cells = dataset->id ? malloc(size_of_cells(dataset)) : NULL;
        if (dataset->id) EXPECT(fread(dataset->cells, size_of_cells(dataset), 1, in) == 1);
    }
    EXPECT(fclose(in) == 0);
}
