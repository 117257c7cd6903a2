! A 7 x COLUMNS array of bytes, so that 4.38 GB is more than 2^32 elements. Each rank writes a block of
! columns through the C_PTR form of h5dwrite_f, and reads it back through both forms of h5dread_f.
!
!   mpiexec -n P pointer_columns FILE COLUMNS [independent]
program pointer_columns
  use hdf5
  use mpi
  implicit none
  integer(hsize_t), parameter :: rows = 7
  integer(hsize_t) :: whole(2), mine(2), offset(2)
  integer(hid_t) :: access, transfer, file, in_file, in_memory, dataset, byte
  integer(c_int8_t), allocatable, target :: values(:)
  integer(c_int8_t) :: period(127)
  integer(hsize_t) :: at, last
  integer :: me, ranks, status, i
  type(c_ptr) :: address
  character(4096) :: path, word

  call mpi_init(status)
  call mpi_comm_rank(mpi_comm_world, me, status)
  call mpi_comm_size(mpi_comm_world, ranks, status)
  call get_command_argument(1, path)
  call get_command_argument(2, word)
  whole(1) = rows
  read (word, *) whole(2)
  call get_command_argument(3, word)

  offset = [0_hsize_t, whole(2)*me/ranks]
  mine = [rows, whole(2)*(me + 1)/ranks - offset(2)]
  period = [(int(mod((offset(2) + 1)*rows + i, 127_hsize_t), c_int8_t), i=1, 127)]
  allocate (values(product(mine)))
  do at = 1, product(mine), 127
    last = min(at + 126, product(mine))
    values(at:last) = period(:last - at + 1)
  end do
  address = c_loc(values)

  call h5open_f(status); call check
  byte = h5kind_to_type(c_int8_t, h5_integer_kind)
  call h5pcreate_f(h5p_file_access_f, access, status); call check
  call h5pset_fapl_mpio_f(access, mpi_comm_world, mpi_info_null, status); call check
  call h5pcreate_f(h5p_dataset_xfer_f, transfer, status); call check
  if (word /= 'independent') call h5pset_dxpl_mpio_f(transfer, h5fd_mpio_collective_f, status)
  call h5screate_simple_f(2, whole, in_file, status); call check
  call h5screate_simple_f(1, [product(mine)], in_memory, status); call check

  call h5fcreate_f(path, h5f_acc_trunc_f, file, status, access_prp=access); call check
  call h5dcreate_f(file, 'columns', byte, in_file, dataset, status); call check
  call h5sselect_hyperslab_f(in_file, h5s_select_set_f, offset, mine, status); call check
  call h5dwrite_f(dataset, byte, address, status, in_memory, in_file, transfer); call check

  values = -1
  call h5dread_f(dataset, byte, address, status, in_memory, in_file, transfer); call check
  call compare
  values = -1
  call h5dread_f(dataset, byte, values, [product(mine)], status, in_memory, in_file, transfer); call check
  call compare

  call h5dclose_f(dataset, status); call check
  call h5fclose_f(file, status); call check
  call mpi_finalize(status)
contains
  subroutine compare
    do at = 1, product(mine), 127
      last = min(at + 126, product(mine))
      if (any(values(at:last) /= period(:last - at + 1))) error stop 'a value read back wrong'
    end do
  end subroutine

  subroutine check
    if (status < 0) call mpi_abort(mpi_comm_world, 1, status)
  end subroutine
end program
