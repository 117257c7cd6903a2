! A block's corners are given as in C, and a call that asks for a length leaves the string or buffer alone.
! stock: 2
program queries
  use hdf5
  use iso_c_binding
  implicit none
  integer :: status

  call h5open_f(status)
  call blocks
  call lengths
  call image
  call h5close_f(status)

contains

  subroutine blocks
    integer(hid_t) :: space
    integer(hsize_t) :: i, j, k
    logical :: meets

    call h5screate_simple_f(3, [integer(hsize_t) :: 4, 5, 6], space, status)
    call h5sselect_hyperslab_f(space, h5s_select_set_f, [integer(hsize_t) :: 0, 2, 4], [integer(hsize_t) :: 1, 1, 2], status)
    do i = 0, 5
      do j = 0, 4
        do k = 0, 3
          call h5sselect_intersect_block_f(space, [i, j, k], [i, j, k], meets, status)
          if (meets .or. status /= 0) print *, i, j, k, status
        end do
      end do
    end do
    call h5sselect_intersect_block_f(space, [integer(hsize_t) :: 0, 0, 0], [integer(hsize_t) :: 3, 4, 3], meets, status)
    print *, meets, status
  end subroutine

  subroutine lengths
    integer(hid_t) :: file, space, attribute, class, message
    integer(size_t) :: length
    integer :: kind
    type(h5r_ref_t), target :: reference
    character(12) :: name

    call h5fcreate_f('names.h5', h5f_acc_trunc_f, file, status)
    call h5screate_f(h5s_scalar_f, space, status)
    call h5acreate_f(file, 'units', h5t_native_integer, space, attribute, status)
    call h5rcreate_attr_f(file, '/', 'units', c_loc(reference), status)
    call h5rget_file_name_f(c_loc(reference), 'a constant', status, length)
    print *, length, status
    call h5rget_obj_name_f(c_loc(reference), '', status, name_len=length)
    print *, length, status
    name = 'untouched'
    call h5rget_attr_name_f(c_loc(reference), name, status, length)
    print *, name, length, status
    call h5rget_attr_name_f(c_loc(reference), name, status)
    print *, name, status
    call h5rdestroy_f(c_loc(reference), status)
    call h5aclose_f(attribute, status)
    call h5fclose_f(file, status)

    call h5eregister_class_f('class', 'library', '1', class, status)
    call h5ecreate_msg_f(class, h5e_major_f, 'message', message, status)
    length = 0
    call h5eget_class_name_f(class, 'a constant', status, length)
    print *, length, status
    length = 0
    call h5eget_msg_f(message, kind, 'a constant', status, length)
    print *, length, status
    length = len(name)
    call h5eget_msg_f(message, kind, name, status, length)
    print *, name, length, status
    name = ''
    length = 3
    call h5eget_class_name_f(class, name, status, length)
    print *, name, length, status
  end subroutine

  subroutine image
    integer(hid_t) :: file
    integer(size_t) :: length
    character, allocatable, target :: bytes(:)
    type(c_ptr) :: buffer

    call h5fcreate_f('image.h5', h5f_acc_trunc_f, file, status)
    call h5fflush_f(file, h5f_scope_local_f, status)
    bytes = ['x']
    buffer = c_loc(bytes)
    call h5fget_file_image_f(file, buffer, 1_size_t, status, length)
    print *, status, length > 8, bytes
    deallocate (bytes)
    allocate (bytes(length))
    buffer = c_loc(bytes)
    call h5fget_file_image_f(file, buffer, length, status)
    print *, status, bytes(2:4)
    call h5fclose_f(file, status)
  end subroutine
end program
