! Code that only HDF5 1.10 takes: addresses in place of tokens, and the calls whose arguments have changed since.
module visitors
  use hdf5
  implicit none
  integer(haddr_t) :: target_address
contains
  integer(c_int) function on_link(group, name, info, unused) bind(c)
    integer(c_int64_t), value :: group
    character(kind=c_char) :: name(*)
    type(h5l_info_t) :: info
    type(c_ptr), value :: unused
    print *, group > 0, name(1), info%u%address == target_address, c_associated(unused)
    on_link = 0
  end function

  integer(c_int) function on_object(group, name, info, unused) bind(c)
    integer(c_int64_t), value :: group
    character(kind=c_char) :: name(*)
    type(c_h5o_info_t) :: info
    type(c_ptr), value :: unused
    print *, group > 0, name(1), info%addr == target_address, info%type, info%rc, c_associated(unused)
    on_object = 0
  end function
end module

program fortran_1_10
  use visitors
  implicit none
  integer(hid_t) :: file, space, set, object
  integer(haddr_t) :: address
  integer(hsize_t) :: next
  integer(size_t) :: bytes
  type(h5o_info_t) :: info
  type(hobj_ref_t_f) :: reference
  type(c_funptr) :: visitor
  integer :: status, cset, order, class, returned
  logical :: ordered
  character(200) :: text

  call h5open_f(status)
  call h5fcreate_f('old.h5', h5f_acc_trunc_f, file, status)
  call h5screate_simple_f(1, [3_hsize_t], space, status)
  call h5dcreate_f(file, 'set', h5t_native_integer, space, set, status)
  call h5dclose_f(set, status)
  call h5lcreate_hard_f(file, 'set', file, 'twin', status)

  call h5oget_info_by_name_f(file, 'set', info, status)
  target_address = info%addr
  print *, status, info%type, info%rc, info%num_attrs, info%hdr%version > 0, info%meta_size%attr%heap_size
  call h5lget_info_f(file, 'twin', cset, order, ordered, class, address, bytes, status)
  print *, status, class, address == target_address
  call h5lget_info_by_idx_f(file, '.', h5_index_name_f, h5_iter_inc_f, 0_hsize_t, class, ordered, order, cset, &
                            address=address, val_size=bytes, hdferr=status)
  call h5oopen_by_addr_f(file, address, object, status)
  call h5iget_type_f(object, class, status)
  print *, status, class == h5i_dataset_f
  call h5oclose_f(object, status)

  next = 0
  visitor = c_funloc(on_link)
  call h5literate_f(file, h5_index_name_f, h5_iter_inc_f, next, visitor, c_null_ptr, returned, status)
  visitor = c_funloc(on_object)
  call h5ovisit_f(file, h5_index_name_f, h5_iter_inc_f, visitor, c_null_ptr, returned, status)

  call h5rcreate_f(file, 'set', reference, status)
  print *, status, reference%ref == target_address
  bytes = len(text)
  call h5sencode_f(space, text, bytes, status)
  call h5sdecode_f(text, object, status)
  call h5sget_simple_extent_npoints_f(object, next, status)
  print *, status, next
  bytes = len(text)
  call h5tencode_f(h5t_std_i16be, text, bytes, status)
  call h5tdecode_f(text, object, status)
  call h5tget_size_f(object, bytes, status)
  print *, status, bytes
  call h5fclose_f(file, status)
end program
