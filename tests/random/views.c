/* Steps on virtual datasets, whose sources are the other datasets of the file. */
#include "random.h"

enum { GAP_FILL = -9, LONGEST_SIDE = 8 };

static const char *path_of(const View *view)
{
    static char path[PATH];
    snprintf(path, sizeof path, "/views/%d", view->id);
    return path;
}

static hid_t line(hsize_t length, hsize_t start, hsize_t count)
{
    hid_t space = CHECK(H5Screate_simple(1, &length, NULL));
    CHECK(count ? H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &count, NULL) : H5Sselect_none(space));
    return space;
}

static void create_in_file(const View *view)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_CREATE)), all = CHECK(H5Screate_simple(1, &view->length, NULL));
    CHECK(H5Pset_fill_value(list, H5T_NATIVE_INT, &(int){GAP_FILL}));
    EACH(index, view->pieces) {
        const struct Piece *piece = &view->piece[index];
        Selection source = select_box(find(&model, piece->source), &piece->box);
        hid_t mapped = line(view->length, piece->offset, source.count);
        CHECK(H5Pset_virtual(list, mapped, ".", piece->path, source.space));
        CHECK(H5Sclose(mapped));
        discard(&source);
    }
    CHECK(H5Dclose(CHECK(H5Dcreate2(job.file, path_of(view), H5T_NATIVE_INT, all, H5P_DEFAULT, list, H5P_DEFAULT))));
    CHECK(H5Sclose(all));
    CHECK(H5Pclose(list));
}

static void create_view(View *view)
{
    long first = draw(SLOTS);
    *view = (View){.length = draw(3)};
    for (long slot = first; slot < first + SLOTS && view->pieces < PIECES; slot++) {
        const Dataset *source = &model.datasets[slot % SLOTS];
        if (!source->id || source->type == PAIR || source->type == TEXT || !product(source->dims)) continue;
        struct Piece *piece = &view->piece[view->pieces++];
        *piece = (struct Piece){.source = source->id, .box = draw_box(source, LONGEST_SIDE), .offset = view->length};
        strcpy(piece->path, source->path);
        view->length += product(piece->box.count) + draw(3);
    }
    if (!view->pieces) return;
    view->id = model.counter++;
    say("create the view %d of %d pieces", view->id, view->pieces);
    if (job.is_live) create_in_file(view);
}

/* The dataset and the place that an element of a view comes from. There is none in a gap. */
static Dataset *source_of(const View *view, hsize_t at, long *place)
{
    EACH(index, view->pieces) {
        const struct Piece *piece = &view->piece[index];
        if (at < piece->offset || at >= piece->offset + product(piece->box.count)) continue;
        Dataset *source = find(&model, piece->source);
        *place = place_in_box(source, &piece->box, at - piece->offset);
        return source;
    }
    return NULL;
}

static void verify_stretch(const View *view, hsize_t start, hsize_t count, hid_t transfer)
{
    hid_t opened = CHECK(H5Dopen2(job.file, path_of(view), H5P_DEFAULT));
    Selection stretch = {.count = count, .space = line(view->length, start, count)};
    Cell *cells = read_cells(opened, INTEGER, &stretch, BOTH, 1, transfer);
    EACH(index, count) {
        long place = 0;
        const Dataset *source = source_of(view, start + index, &place);
        EXPECT(cells[index].first == (source ? source->cells[place].first : GAP_FILL));
    }
    free(cells);
    discard(&stretch);
    CHECK(H5Dclose(opened));
}

/* One rank writes a stretch of one piece. */
static void write_stretch(const View *view, bool is_collective)
{
    const struct Piece *piece = &view->piece[draw(view->pieces)];
    long skipped = draw(product(piece->box.count)), count = 1 + draw(product(piece->box.count) - skipped);
    long writer = draw(6), place = 0;
    Cell *cells = calloc(count, sizeof *cells);
    EACH(index, count) {
        Dataset *source = source_of(view, piece->offset + skipped + index, &place);
        cells[index].first = model.counter++;
        store(source, place, cells[index]);
    }
    if (is_mine(writer) || (job.is_live && is_collective)) {
        hid_t opened = CHECK(H5Dopen2(job.file, path_of(view), H5P_DEFAULT));
        Selection stretch = {.count = is_mine(writer) ? count : 0};
        stretch.space = line(view->length, piece->offset + skipped, stretch.count);
        write_cells(opened, INTEGER, &stretch, cells, BOTH, 1, is_collective ? job.collective : H5P_DEFAULT);
        discard(&stretch);
        CHECK(H5Dclose(opened));
    }
    free(cells);
}

void use_view(void)
{
    View *view = &model.views[draw(VIEWS)];
    if (!view->id) create_view(view);
    if (!view->id) return;
    bool writes = one_in(2), is_collective = one_in(3);
    say("%s the view %d, %s", writes ? "write" : "read", view->id, is_collective ? "collective" : "independent");
    if (writes) write_stretch(view, is_collective);
    barrier();
    hsize_t start = draw(view->length), count = 1 + draw(view->length - start);
    if (job.is_live) verify_stretch(view, start, count, is_collective ? job.collective : H5P_DEFAULT);
}

/* Whether each source is still under its name, and as large as it was mapped. */
bool has_its_sources(const View *view)
{
    EACH(index, view->pieces) {
        const struct Piece *piece = &view->piece[index];
        const Dataset *source = find(&model, piece->source);
        if (!source || strcmp(source->path, piece->path) || !holds(source, &piece->box)) return false;
    }
    return true;
}

void drop_broken_views(void)
{
    for (View *view = model.views; view < model.views + VIEWS; view++) {
        if (!view->id || has_its_sources(view)) continue;
        say("delete the view %d", view->id);
        if (job.is_live) CHECK(H5Ldelete(job.file, path_of(view), H5P_DEFAULT));
        *view = (View){0};
    }
}

void verify_views(void)
{
    for (const View *view = model.views; view < model.views + VIEWS; view++)
        if (view->id) verify_stretch(view, 0, view->length, H5P_DEFAULT);
}
