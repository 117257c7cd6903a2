/* All that hdf5.h needs of MPI. The library's own C is compiled with this, so that it belongs to no MPI. */
typedef struct h5keel_opaque_communicator *MPI_Comm;
typedef struct h5keel_opaque_info *MPI_Info;
