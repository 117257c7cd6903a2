/* Random selections, each both as a dataspace and as a list of places that is worked out here. */
#include "random.h"

/* In a larger dataset stock gets plain boxes only, as it takes minutes over anything else. */
enum { LARGE = 30000 };

typedef struct {
    hsize_t start[AXES], stride[AXES], count[AXES], block[AXES];
} Slab;

static hsize_t least(hsize_t one, hsize_t other)
{
    return one < other ? one : other;
}

/* The dataset must have elements. No side is longer than `longest`. */
Box draw_box(const Dataset *dataset, hsize_t longest)
{
    Box box;
    EACH(axis, AXES) {
        box.start[axis] = draw(5) < 2 ? 0 : draw(dataset->dims[axis]);
        hsize_t rest = least(dataset->dims[axis] - box.start[axis], longest);
        box.count[axis] = draw(5) < 2 ? rest : 1 + (hsize_t)draw(one_in(3) ? least(rest, 3) : rest);
    }
    return box;
}

static Slab slab_of(const Box *box)
{
    Slab slab = {.stride = {1, 1, 1}, .block = {1, 1, 1}};
    memcpy(slab.start, box->start, sizeof slab.start);
    memcpy(slab.count, box->count, sizeof slab.count);
    return slab;
}

static Slab draw_slab(const Dataset *dataset)
{
    Box box = draw_box(dataset, HSIZE_UNDEF);
    Slab slab = slab_of(&box);
    EACH(axis, dataset->rank) {
        if (one_in(2)) continue;
        slab.block[axis] = 1 + draw(least(box.count[axis], 4));
        slab.stride[axis] = slab.block[axis] + draw(one_in(3) ? box.count[axis] : 4);
        slab.count[axis] = (box.count[axis] - slab.block[axis]) / slab.stride[axis] + 1;
    }
    return slab;
}

/* One of `count` slabs that take the blocks along an axis of a box in turn. */
static Slab interleaved(const Box *box, int axis, hsize_t block, int part, int count)
{
    Slab slab = slab_of(box);
    hsize_t first_end = (part + 1) * block;
    slab.start[axis] += part * block;
    slab.block[axis] = block;
    slab.stride[axis] = count * block;
    slab.count[axis] = box->count[axis] < first_end ? 0 : (box->count[axis] - first_end) / slab.stride[axis] + 1;
    return slab;
}

/* Cuts the next of `left` uneven shares off a box. */
static Slab next_share(Box *rest, int axis, int left)
{
    Slab slab = slab_of(rest);
    if (left > 1) slab.count[axis] = least(draw(2 * rest->count[axis] / left + 1), rest->count[axis]);
    rest->start[axis] += slab.count[axis];
    rest->count[axis] -= slab.count[axis];
    return slab;
}

static Selection select_none(const Dataset *dataset)
{
    Selection selection = {.space = H5I_INVALID_HID};
    if (!job.is_live) return selection;
    selection.space = CHECK(H5Screate_simple(dataset->rank, dataset->dims, NULL));
    CHECK(H5Sselect_none(selection.space));
    return selection;
}

static Selection select_union(const Dataset *dataset, const Slab *slabs, int count)
{
    Selection selection = select_none(dataset);
    long room = product(dataset->room), marked = 0;
    bool *marks = calloc(room, sizeof *marks);
    for (const Slab *slab = slabs; slab < slabs + count; slab++) {
        hsize_t lengths[AXES], at[AXES];
        EACH(axis, AXES) lengths[axis] = slab->count[axis] * slab->block[axis];
        if (!product(lengths)) continue;
        H5S_seloper_t operation = marked ? H5S_SELECT_OR : H5S_SELECT_SET;
        if (job.is_live)
            CHECK(H5Sselect_hyperslab(selection.space, operation, slab->start, slab->stride, slab->count, slab->block));
        EACH(index, product(lengths)) {
            coordinates_of(lengths, index, at);
            EACH(axis, AXES) {
                hsize_t block = slab->block[axis];
                at[axis] = slab->start[axis] + at[axis] / block * slab->stride[axis] + at[axis] % block;
            }
            marks[place_of(dataset, at)] = true;
        }
        marked += product(lengths);
    }
    selection.places = calloc(marked + 1, sizeof *selection.places);
    EACH(place, room) if (marks[place]) selection.places[selection.count++] = place;
    free(marks);
    return selection;
}

Selection select_box(const Dataset *dataset, const Box *box)
{
    Slab slab = slab_of(box);
    return select_union(dataset, &slab, 1);
}

/* Points in no order, of those that are not yet `taken`. */
static Selection draw_points(const Dataset *dataset, bool *taken)
{
    Selection selection = select_none(dataset);
    long elements = product(dataset->dims), tries = 1 + draw(one_in(4) ? least(elements, 1000) : 30);
    hsize_t *points = calloc(tries, AXES * sizeof *points), at[AXES];
    selection.places = calloc(tries, sizeof *selection.places);
    EACH(try, tries) {
        coordinates_of(dataset->dims, draw(elements), at);
        long place = place_of(dataset, at);
        if (taken[place]) continue;
        taken[place] = true;
        memcpy(points + selection.count * dataset->rank, at, dataset->rank * sizeof *at);
        selection.places[selection.count++] = place;
    }
    if (job.is_live && selection.count)
        CHECK(H5Sselect_elements(selection.space, H5S_SELECT_SET, selection.count, points));
    free(points);
    return selection;
}

void draw_selections(const Dataset *dataset, Selection *parts, int count, bool are_disjoint)
{
    if (!product(dataset->dims)) {
        EACH(part, count) parts[part] = select_none(dataset);
        return;
    }
    enum { POINTS, INTERLEAVED, SHARES, MORE_SHARES } shape = draw(4);
    bool is_plain = job.is_stock && product(dataset->dims) > LARGE;
    bool *taken = calloc(product(dataset->room), sizeof *taken);
    Box box = draw_box(dataset, HSIZE_UNDEF);
    int axis = draw(dataset->rank);
    hsize_t block = 1 + draw(one_in(2) ? 3 : 40);
    EACH(part, count) {
        Slab slabs[4];
        int used = 1;
        if (one_in(7)) {
            used = 0;
        } else if (is_plain || (are_disjoint && shape >= SHARES)) {
            slabs[0] = next_share(&box, axis, count - part);
        } else if (shape == POINTS) {
            if (!are_disjoint) memset(taken, 0, product(dataset->room) * sizeof *taken);
            parts[part] = draw_points(dataset, taken);
            continue;
        } else if (are_disjoint) {
            slabs[0] = interleaved(&box, axis, block, part, count);
        } else {
            /* Stock 1.10 gets some unions wrong. */
            used = one_in(3) && !job.is_stock ? 2 + draw(3) : 1;
            EACH(slab, used) slabs[slab] = draw_slab(dataset);
        }
        parts[part] = select_union(dataset, slabs, used);
    }
    free(taken);
}

void discard(Selection *selection)
{
    free(selection->places);
    if (selection->space >= 0) CHECK(H5Sclose(selection->space));
}
