/* Steps that write and read chunks as they are stored. */
#include "random.h"

/* The most that one stored block of a deflate stream holds. */
enum { LONGEST_BLOCK = 65535 };

typedef struct {
    uint32_t skipped;
    hsize_t size;
    unsigned char *bytes;
} Stored;

static bool takes_stored_chunks(const Dataset *dataset)
{
    /* Stock does not always give back the mask that a chunk was written with. */
    if (job.is_stock && dataset->filters) return false;
    return is_chunked(dataset) && dataset->type != TEXT && product(dataset->dims);
}

/* It may reach past the extent. */
static Box draw_chunk(const Dataset *dataset)
{
    Box box;
    EACH(axis, AXES) {
        box.count[axis] = dataset->chunk[axis];
        box.start[axis] = draw(dataset->dims[axis]) / box.count[axis] * box.count[axis];
    }
    return box;
}

static void append(Stored *stored, const void *bytes, size_t size)
{
    memcpy(stored->bytes + stored->size, bytes, size);
    stored->size += size;
}

static void append_big_endian(Stored *stored, uint32_t word)
{
    append(stored, (unsigned char[]){word >> 24, word >> 16, word >> 8, word}, 4);
}

static void append_cell(Stored *stored, Type type, Cell cell)
{
    if (type == BIG_ENDIAN_INTEGER) append_big_endian(stored, cell.first);
    else if (type == REAL) append(stored, &(double){cell.first}, sizeof(double));
    else append(stored, &cell, type == PAIR ? sizeof cell : sizeof cell.first);
}

/* Wraps the bytes in a zlib stream that compresses nothing, which no library would make of them again. */
static void deflate_plainly(Stored *stored)
{
    Stored stream = {.skipped = stored->skipped, .bytes = malloc(stored->size + 16)};
    unsigned size = stored->size, sum = 1, sum_of_sums = 0;
    append(&stream, (unsigned char[]){0x78, 0x01, 1, size, size >> 8, ~size, ~size >> 8}, 7);
    append(&stream, stored->bytes, size);
    EACH(index, size) {
        sum = (sum + stored->bytes[index]) % 65521;
        sum_of_sums = (sum_of_sums + sum) % 65521;
    }
    append_big_endian(&stream, sum_of_sums << 16 | sum);
    free(stored->bytes);
    *stored = stream;
}

static Stored read_stored(const Dataset *dataset, const Box *chunk)
{
    Stored stored = {0};
    CHECK(H5Dget_chunk_storage_size(handle(dataset), chunk->start, &stored.size));
    stored.bytes = malloc(stored.size);
#if H5_VERSION_GE(2, 0, 0)
    CHECK(H5Dread_chunk1(handle(dataset), H5P_DEFAULT, chunk->start, &stored.skipped, stored.bytes));
#else
    CHECK(H5Dread_chunk(handle(dataset), H5P_DEFAULT, chunk->start, &stored.skipped, stored.bytes));
#endif
    return stored;
}

static void write_stored(const Dataset *dataset, const Box *chunk, const Stored *stored)
{
    CHECK(H5Dwrite_chunk(handle(dataset), H5P_DEFAULT, stored->skipped, chunk->start, stored->size, stored->bytes));
}

/* One rank writes a chunk that is filtered here, and the next must get the same bytes back. */
void write_stored_chunk(Dataset *dataset)
{
    if (!takes_stored_chunks(dataset)) return;
    Box chunk = draw_chunk(dataset);
    long writer = draw(6), elements = product(chunk.count);
    Stored stored = {.bytes = malloc(elements * sizeof(Cell))};
    EACH(index, elements) {
        Box element = {.count = {1, 1, 1}};
        coordinates_of(chunk.count, index, element.start);
        EACH(axis, AXES) element.start[axis] += chunk.start[axis];
        Cell cell = holds(dataset, &element) ? cell_for(dataset, model.counter + index % 1000) : fill_of(dataset);
        if (holds(dataset, &element)) store(dataset, place_of(dataset, element.start), cell);
        append_cell(&stored, dataset->type, cell);
    }
    model.counter += 1000;
    stored.skipped = (1u << __builtin_popcount(dataset->filters)) - 1;
    if (dataset->filters & DEFLATE && stored.size <= LONGEST_BLOCK && one_in(2)) {
        stored.skipped ^= dataset->filters & SHUFFLE ? 2 : 1;
        deflate_plainly(&stored);
    }
    say("write the chunk of %d at place %ld, skipping %u", dataset->id, place_of(dataset, chunk.start), stored.skipped);
    if (is_mine(writer)) write_stored(dataset, &chunk, &stored);
    barrier();
    if (is_mine(writer + 1)) {
        Stored found = read_stored(dataset, &chunk);
        EXPECT(found.skipped == stored.skipped && found.size == stored.size);
        /* Nothing is promised of what an unfiltered chunk holds past the extent. */
        if (dataset->filters || holds(dataset, &chunk)) EXPECT(!memcmp(found.bytes, stored.bytes, stored.size));
        free(found.bytes);
    }
    free(stored.bytes);
}

/* One rank writes an element, and the next copies the stored chunk that holds it over another. */
void copy_stored_chunk(Dataset *dataset)
{
    if (!takes_stored_chunks(dataset)) return;
    Box from = draw_chunk(dataset), to = draw_chunk(dataset), corner = from;
    if (!holds(dataset, &from) || !holds(dataset, &to)) return;
    say("copy the chunk of %d at place %ld to %ld", dataset->id, place_of(dataset, from.start),
        place_of(dataset, to.start));
    EACH(axis, AXES) corner.count[axis] = 1;
    Selection element = select_box(dataset, &corner);
    Cell cell = cell_for(dataset, model.counter++);
    long writer = draw(6);
    store(dataset, element.places[0], cell);
    if (is_mine(writer)) write_cells(handle(dataset), dataset->type, &element, &cell, BOTH, 1, H5P_DEFAULT);
    discard(&element);
    barrier();
    EACH(index, product(from.count))
        store(dataset, place_in_box(dataset, &to, index), dataset->cells[place_in_box(dataset, &from, index)]);
    if (!is_mine(writer + 1)) return;
    Stored stored = read_stored(dataset, &from);
    write_stored(dataset, &to, &stored);
    free(stored.bytes);
}
