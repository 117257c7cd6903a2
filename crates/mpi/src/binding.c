/* MPI's predefined handles, which are macros, for a library that is not linked to MPI. */
#include <mpi.h>

struct constants {
    MPI_Comm world, self, null_communicator;
    MPI_Datatype byte;
    MPI_Info null_info;
    MPI_Status *ignore_status;
    int any_source;
};

/* Open MPI's are the addresses of its variables. Those of MPICH and its descendants are numbers. */
#ifdef OPEN_MPI
#define HANDLE(macro, variable) find(library, #variable)
#else
#define HANDLE(macro, variable) ((void)find, (void)library, macro)
#endif

struct constants h5keel_mpi_constants(void *(*find)(void *library, const char *name), void *library)
{
    return (struct constants){
        .world = HANDLE(MPI_COMM_WORLD, ompi_mpi_comm_world),
        .self = HANDLE(MPI_COMM_SELF, ompi_mpi_comm_self),
        .null_communicator = HANDLE(MPI_COMM_NULL, ompi_mpi_comm_null),
        .byte = HANDLE(MPI_BYTE, ompi_mpi_byte),
        .null_info = HANDLE(MPI_INFO_NULL, ompi_mpi_info_null),
        .ignore_status = MPI_STATUS_IGNORE,
        .any_source = MPI_ANY_SOURCE,
    };
}
