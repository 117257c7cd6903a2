! With handles from mpi_f08, ranks append columns to one dataset. The first has none, and alone reopens the library.
! ranks: 1 3
! only: h5keel
program fortran_mpi_f08
  use hdf5
  use mpi_f08
  implicit none
  integer(hid_t) :: fapl, dcpl, dxpl, file, set, in_file, in_memory
  integer(hsize_t) :: whole(2), mine(2)
  integer :: me, ranks, status, i
  integer, allocatable :: values(:, :), back(:, :)
  type(mpi_comm) :: comm
  type(mpi_info) :: info

  call mpi_init
  call mpi_comm_rank(mpi_comm_world, me)
  call mpi_comm_size(mpi_comm_world, ranks)
  call h5open_f(status); call check
  if (me == 0) call h5close_f(status)
  if (me == 0) call h5open_f(status)

  call h5pcreate_f(h5p_file_access_f, fapl, status); call check
  call h5pset_fapl_mpio_f(fapl, mpi_comm_world, mpi_info_null, status); call check
  call h5pget_fapl_mpio_f(fapl, comm, info, status); call check
  call mpi_comm_compare(comm, mpi_comm_world, i)
  if (i /= mpi_congruent) error stop 'the communicator changed'
  call h5pcreate_f(h5p_dataset_xfer_f, dxpl, status); call check
  call h5pset_dxpl_mpio_f(dxpl, h5fd_mpio_collective_f, status); call check
  call h5pcreate_f(h5p_dataset_create_f, dcpl, status); call check
  call h5pset_chunk_f(dcpl, 2, [3_hsize_t, 2_hsize_t], status); call check

  call h5fcreate_f('appended.h5', h5f_acc_trunc_f, file, status, access_prp=fapl); call check
  call h5screate_simple_f(2, [3_hsize_t, 0_hsize_t], in_file, status, [3_hsize_t, h5s_unlimited_f]); call check
  call h5dcreate_f(file, 'columns', h5t_native_integer, in_file, set, status, dcpl); call check
  whole = [3, ranks - 1]
  call h5dset_extent_f(set, whole, status); call check

  mine = [3, min(me, 1)]
  values = reshape([(3*(me - 1) + i, i=1, int(product(mine)))], mine)
  call h5dget_space_f(set, in_file, status); call check
  call h5screate_simple_f(2, mine, in_memory, status); call check
  call h5sselect_hyperslab_f(in_file, h5s_select_set_f, [0_hsize_t, int(max(me - 1, 0), hsize_t)], mine, status); call check
  call h5dwrite_f(set, h5t_native_integer, values, whole, status, in_memory, in_file, dxpl); call check

  allocate (back(whole(1), whole(2)), source=0)
  call h5dread_f(set, h5t_native_integer, back, whole, status, xfer_prp=dxpl); call check
  if (any(reshape(back, [size(back)]) /= [(i, i=1, size(back))])) error stop 'wrong values'
  deallocate (values, back)
  call h5dclose_f(set, status); call check
  call h5fclose_f(file, status); call check
  call h5close_f(status); call check
  call mpi_finalize
contains
  subroutine check
    if (status /= 0) error stop 'a call failed'
  end subroutine
end program
