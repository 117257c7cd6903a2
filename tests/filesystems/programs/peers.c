/* After an independent write of variable-length strings and a barrier, every peer reads them, and a peer's later write
 * wins. It is a short form of capi-tests/peers_after_barrier.c, which takes minutes on some file systems.
 */
#include "../../../capi-tests/parallel.h"

enum layout { CONTIGUOUS, COMPACT, COMPRESSED, LAYOUTS };
enum { LENGTH = 8 };

/* In each turn one rank writes the turn's number, from the element of that number to the end. */
static void write_turn(hid_t dataset, hid_t type, int turn)
{
    char word[16], *words[LENGTH];
    sprintf(word, "turn %d", turn);
    for (int at = 0; at < LENGTH; at++) words[at] = word;
    hid_t space = CHECK(H5Dget_space(dataset));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(turn), NULL, DIMS(LENGTH - turn), NULL));
    CHECK(H5Dwrite(dataset, type, space, space, H5P_DEFAULT, words));
    CHECK(H5Sclose(space));
}

static void expect_turn(hid_t dataset, hid_t type, int turn)
{
    char word[16], *words[LENGTH];
    CHECK(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, words));
    for (int at = 0; at < LENGTH; at++) {
        sprintf(word, "turn %d", at < turn ? at : turn);
        EXPECT(words[at] && !strcmp(words[at], word));
        free(words[at]);
    }
}

int main(void)
{
    start_ranks();
    hid_t file = open_together("peers.h5", H5F_ACC_TRUNC), datasets[LAYOUTS];
    hid_t type = CHECK(H5Tcopy(H5T_C_S1)), space = CHECK(H5Screate_simple(1, DIMS(LENGTH), NULL));
    CHECK(H5Tset_size(type, H5T_VARIABLE));
    for (enum layout layout = 0; layout < LAYOUTS; layout++) {
        hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
        if (layout == COMPACT) CHECK(H5Pset_layout(dcpl, H5D_COMPACT));
        if (layout == COMPRESSED) CHECK(H5Pset_chunk(dcpl, 1, DIMS(3)));
        if (layout == COMPRESSED) CHECK(H5Pset_deflate(dcpl, 1));
        datasets[layout] = CHECK(H5Dcreate2(file, (char[]){'a' + layout, 0}, type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
        CHECK(H5Pclose(dcpl));
    }

    /* The last rank goes first and last, and the journals are emptied before its second turn. */
    for (int turn = 0; turn <= ranks; turn++) {
        if (turn == ranks) CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
        for (enum layout layout = 0; layout < LAYOUTS; layout++)
            if (rank == ranks - 1 - turn % ranks) write_turn(datasets[layout], type, turn);
        MPI_Barrier(MPI_COMM_WORLD);
        for (enum layout layout = 0; layout < LAYOUTS; layout++) expect_turn(datasets[layout], type, turn);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (enum layout layout = 0; layout < LAYOUTS; layout++) CHECK(H5Dclose(datasets[layout]));
    CHECK(H5Fclose(file));
    CHECK(H5Sclose(space));
    CHECK(H5Tclose(type));
    return MPI_Finalize();
}
