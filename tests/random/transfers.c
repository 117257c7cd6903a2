/* Steps that write and read elements. Each is cut into parts, which the ranks take in turn. */
#include "random.h"

enum { MOST_PARTS = 12 };

typedef struct {
    int count, members, stride;
    bool is_collective, are_disjoint;
    Selection parts[MOST_PARTS];
    Selection nothing; /* For a rank that joins a collective call without a part. */
} Transfer;

static Transfer draw_transfer(const Dataset *dataset, const char *verb)
{
    Transfer transfer;
    transfer.count = 1 + draw(one_in(2) ? 4 : MOST_PARTS);
    transfer.members = dataset->type == PAIR && one_in(2) ? FIRST + draw(2) : BOTH;
    transfer.stride = one_in(3) ? 2 : 1;
    transfer.is_collective = one_in(3);
    transfer.are_disjoint = one_in(2);
    transfer.nothing = select_box(dataset, &(Box){0});
    draw_selections(dataset, transfer.parts, transfer.count, transfer.are_disjoint);
    say("%s %d: %d %s parts, %s, members %d", verb, dataset->id, transfer.count,
        transfer.are_disjoint ? "disjoint" : "overlapping", transfer.is_collective ? "collective" : "independent",
        transfer.members);
    return transfer;
}

static hid_t mode_of(const Transfer *transfer)
{
    return transfer->is_collective ? job.collective : H5P_DEFAULT;
}

/* What this rank does in a round in which the parts from `first` up to `end` are done at once, if anything. */
static const Selection *share_of(const Transfer *transfer, long first, long end)
{
    for (long part = first; part < end && part < transfer->count; part++)
        if (is_mine(part)) return &transfer->parts[part];
    return job.is_live && transfer->is_collective ? &transfer->nothing : NULL;
}

static void finish(Transfer *transfer)
{
    EACH(part, transfer->count) discard(&transfer->parts[part]);
    discard(&transfer->nothing);
}

static void store_part(Dataset *dataset, const Selection *part, int members)
{
    EACH(index, part->count) {
        Cell cell = dataset->cells[part->places[index]], fresh = cell_for(dataset, model.counter + index % 1000);
        if (members & FIRST) cell.first = fresh.first;
        if (members & SECOND) cell.second = fresh.second;
        store(dataset, part->places[index], cell);
    }
    model.counter += 1000;
}

static void write_part(const Dataset *dataset, const Transfer *transfer, const Selection *part)
{
    /* Stock can lose the members that a write leaves out, so it writes them again. */
    int members = job.is_stock ? BOTH : transfer->members;
    Cell *cells = calloc(part->count + 1, sizeof *cells);
    EACH(index, part->count) {
        if (members & FIRST) cells[index].first = dataset->cells[part->places[index]].first;
        if (members & SECOND) cells[index].second = dataset->cells[part->places[index]].second;
    }
    write_cells(handle(dataset), dataset->type, part, cells, members, transfer->stride, mode_of(transfer));
    free(cells);
}

/* Nothing but a barrier orders parts that overlap, and lets the next rank see each. */
void write_parts(Dataset *dataset)
{
    Transfer transfer = draw_transfer(dataset, "write");
    bool is_watched = !transfer.are_disjoint && one_in(2);
    int at_once = transfer.are_disjoint ? job.ranks : 1;
    for (int first = 0; first < transfer.count; first += at_once) {
        for (int part = first; part < first + at_once && part < transfer.count; part++)
            store_part(dataset, &transfer.parts[part], transfer.members);
        const Selection *share = share_of(&transfer, first, first + at_once);
        if (share) write_part(dataset, &transfer, share);
        if (!transfer.are_disjoint) barrier();
        if (is_watched && is_mine(first + 1)) verify_selection(dataset, &transfer.parts[first], BOTH, 1, H5P_DEFAULT);
    }
    finish(&transfer);
}

void read_parts(Dataset *dataset)
{
    Transfer transfer = draw_transfer(dataset, "read");
    for (int first = 0; first < transfer.count; first += job.ranks) {
        const Selection *share = share_of(&transfer, first, first + job.ranks);
        if (share) verify_selection(dataset, share, transfer.members, transfer.stride, mode_of(&transfer));
    }
    finish(&transfer);
}

void verify_selection(const Dataset *dataset, const Selection *selection, int members, int stride, hid_t transfer)
{
    Cell *cells = read_cells(handle(dataset), dataset->type, selection, members, stride, transfer);
    EACH(index, selection->count) {
        Cell found = cells[index], expected = dataset->cells[selection->places[index]];
        bool is_right = (!(members & FIRST) || found.first == expected.first) &&
                        (!(members & SECOND) || found.second == expected.second);
        if (!is_right)
            fprintf(stderr, "rank %d finds (%d, %d) for (%d, %d) at place %ld of dataset %d\n", job.rank, found.first,
                    found.second, expected.first, expected.second, selection->places[index], dataset->id);
        EXPECT(is_right);
    }
    free(cells);
}
