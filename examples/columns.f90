! Each rank writes a block of columns of one 7 x COLUMNS array, in a single collective call.
!
!   h5pfc -O2 -o columns columns.f90
!   mpiexec -n 2 ./columns FILE COLUMNS [COLUMNS_IN_A_CHUNK]
program columns
  use hdf5
  use mpi
  implicit none
  integer(hsize_t), parameter :: rows = 7
  integer(hsize_t) :: whole(2), mine(2), offset(2), chunk(2), i, j
  integer(hid_t) :: access, creation, transfer, file, in_file, in_memory, dataset
  integer, allocatable :: values(:, :)
  integer :: rank, ranks, status
  character(4096) :: path, word
  double precision :: seconds, gigabytes

  call mpi_init(status)
  call mpi_comm_rank(mpi_comm_world, rank, status)
  call mpi_comm_size(mpi_comm_world, ranks, status)
  call get_command_argument(1, path)
  call get_command_argument(2, word)
  whole = [rows, 0_hsize_t]
  read (word, *, iostat=status) whole(2)
  if (status /= 0 .or. whole(2) < 1) error stop 'usage: columns FILE COLUMNS [COLUMNS_IN_A_CHUNK]'
  call get_command_argument(3, word)
  chunk = [rows, 0_hsize_t]
  if (word /= '') read (word, *) chunk(2)

  offset = [0_hsize_t, whole(2)*rank/ranks]
  mine = [rows, whole(2)*(rank + 1)/ranks - offset(2)]
  allocate (values(mine(1), mine(2)))
  do j = 1, mine(2)
    do i = 1, rows
      values(i, j) = int(mod((offset(2) + j)*rows + i, int(huge(0), hsize_t)))
    end do
  end do

  call h5open_f(status); call check
  call h5pcreate_f(h5p_file_access_f, access, status); call check
  call h5pset_fapl_mpio_f(access, mpi_comm_world, mpi_info_null, status); call check
  call h5pcreate_f(h5p_dataset_xfer_f, transfer, status); call check
  call h5pset_dxpl_mpio_f(transfer, h5fd_mpio_collective_f, status); call check
  call h5pcreate_f(h5p_dataset_create_f, creation, status); call check
  if (chunk(2) > 0) call h5pset_chunk_f(creation, 2, chunk, status); call check
  call h5screate_simple_f(2, whole, in_file, status); call check
  call h5screate_simple_f(2, mine, in_memory, status); call check

  call mpi_barrier(mpi_comm_world, status)
  seconds = mpi_wtime()
  call h5fcreate_f(path, h5f_acc_trunc_f, file, status, access_prp=access); call check
  call h5dcreate_f(file, 'columns', h5t_native_integer, in_file, dataset, status, creation); call check
  call h5sselect_hyperslab_f(in_file, h5s_select_set_f, offset, mine, status); call check
  call h5dwrite_f(dataset, h5t_native_integer, values, mine, status, in_memory, in_file, transfer); call check
  call h5dclose_f(dataset, status); call check
  call h5fclose_f(file, status); call check
  seconds = mpi_wtime() - seconds

  gigabytes = product(whole)*(storage_size(values)/8)/1d9
  if (rank == 0) print '(a, f6.2, a, i0, a, f6.2, a, f6.2, a)', &
    'Wrote', gigabytes, ' GB from ', ranks, ' ranks in', seconds, ' s:', gigabytes/seconds, ' GB/s, from create to close'

  call h5sclose_f(in_memory, status); call check
  call h5sclose_f(in_file, status); call check
  call h5pclose_f(creation, status); call check
  call h5pclose_f(transfer, status); call check
  call h5pclose_f(access, status); call check
  call h5close_f(status); call check
  call mpi_finalize(status)
contains
  ! The library has already printed the cause.
  subroutine check
    if (status < 0) call mpi_abort(mpi_comm_world, 1, status)
  end subroutine
end program
