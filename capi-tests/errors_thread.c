/* An error that is printed on a thread which may not call MPI names no rank. ranks: 2; only: h5keel */
#include <pthread.h>

#include "check.h"

static void *print_error(void *ending)
{
    char line[256];
    FILE *printed = tmpfile();
    CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    EXPECT(H5Pclose(H5I_INVALID_HID) < 0);
    CHECK(H5Eprint2(H5E_DEFAULT, printed));
    rewind(printed);
    EXPECT(fgets(line, sizeof line, printed) && strstr(line, ending));
    fclose(printed);
    return NULL;
}

int main(int argc, char **argv)
{
    int level, rank;
    char named[32];
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sprintf(named, ") MPI-process %d:\n", rank);
    print_error(named);
    EXPECT(pthread_create(&thread, NULL, print_error, level == MPI_THREAD_MULTIPLE ? named : ") thread 0:\n") == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
    return MPI_Finalize();
}
