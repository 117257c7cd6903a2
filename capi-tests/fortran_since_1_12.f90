! What HDF5 1.10 lacks: the _async forms, event sets, connectors, tokens, appending and pushing errors.
! stock: 2
module callbacks
  use hdf5
  implicit none
contains
  integer(c_int) function count_link(group, name, info, total) bind(c)
    integer(c_int64_t), value :: group
    character(kind=c_char) :: name(*)
    type(h5l_info_t) :: info
    integer(c_int) :: total
    print *, group > 0, name(1), info%type
    total = total + 1
    count_link = 0
  end function

  integer(c_int) function at_boundary(set, dims, calls) bind(c)
    integer(c_int64_t), value :: set
    integer(c_int64_t) :: dims(2)
    integer(c_int) :: calls
    print *, set > 0, dims
    calls = calls + 1
    at_boundary = 0
  end function

  integer(c_int) function show_error(number, error, unused) bind(c)
    integer(c_int), value :: number
    type(h5e_error_t) :: error
    type(c_ptr), value :: unused
    character(kind=c_char), pointer :: text(:)
    integer :: i
    call c_f_pointer(error%desc, text, [100])
    do i = 1, size(text)
      if (text(i) == c_null_char) exit
    end do
    print *, number, error%line, text(:i - 1), c_associated(unused)
    show_error = 0
  end function
end module

program fortran_since_1_12
  use h5do
  use callbacks
  implicit none
  integer(hid_t) :: file, events
  integer :: status
  type(c_funptr) :: given

  call h5open_f(status)
  call h5escreate_f(events, status)
  call create_objects
  call use_objects
  call connectors
  call appends
  call errors
  call h5fclose_async_f(file, events, status)
  call finish
  call h5esclose_f(events, status)
  print *, status
contains
  subroutine finish
    integer(size_t) :: left
    logical :: failed
    call h5eswait_f(events, h5es_wait_forever_f, left, failed, status)
    if (status /= 0 .or. left /= 0 .or. failed) error stop 'the event set did not drain'
  end subroutine

  subroutine create_objects
    integer(hid_t) :: group, set, space, creation, attribute
    integer, target :: values(6), i
    character(8, c_char), target :: here
    logical :: failed
    integer(size_t) :: count
    integer(c_int64_t) :: counter

    here = 'here'//c_null_char
    values = [(i, i=1, 6)]
    call h5fcreate_async_f('since.h5', h5f_acc_trunc_f, file, events, status, file=c_loc(here), func=c_loc(here), line=7)
    call h5gcreate_async_f(file, 'group ', group, events, status)
    call h5screate_simple_f(2, [2_hsize_t, 1_hsize_t], space, status, [2_hsize_t, h5s_unlimited_f])
    call h5pcreate_f(h5p_dataset_create_f, creation, status)
    call h5pset_chunk_f(creation, 2, [2_hsize_t, 2_hsize_t], status)
    call h5dcreate_async_f(group, 'set', h5t_native_integer, space, set, events, status, creation)
    call h5dset_extent_async_f(set, [2_hsize_t, 3_hsize_t], events, status)
    call h5dwrite_async_f(set, h5t_native_integer, c_loc(values), events, status, h5s_all_f, h5s_all_f, h5p_default_f)

    call h5screate_f(h5s_scalar_f, space, status)
    call h5acreate_async_f(set, 'a', h5t_native_integer, space, attribute, events, status)
    call h5awrite_async_f(attribute, h5t_native_integer, c_loc(values(5)), events, status)
    call h5aclose_async_f(attribute, events, status)
    call h5acreate_by_name_async_f(group, 'set', 'b', h5t_native_integer, space, attribute, events, status)
    call h5aclose_async_f(attribute, events, status)
    call h5arename_async_f(set, 'a', 'first', events, status)
    call h5arename_by_name_async_f(group, 'set', 'b', 'second', events, status)
    call h5dclose_async_f(set, events, status)

    call h5lcreate_hard_async_f(group, 'set', file, 'hard', events, status)
    call h5lcreate_soft_async_f('group/set', file, 'soft', events, status)
    call h5lcreate_soft_async_f('nowhere', file, 'a', events, status)
    call h5lcreate_soft_async_f('nowhere', file, 'z', events, status)
    call h5ldelete_async_f(file, 'z', events, status)
    call h5ldelete_by_idx_async_f(file, '.', h5_index_name_f, h5_iter_inc_f, 0_hsize_t, events, status)
    call h5ocopy_async_f(group, 'set', file, 'copy', events, status)
    call h5gclose_async_f(group, events, status)
    call h5fflush_async_f(file, h5f_scope_local_f, events, status)
    call h5fclose_async_f(file, events, status)
    call finish

    call h5esget_count_f(events, count, status)
    call h5esget_op_counter_f(events, counter, status)
    call h5esget_err_status_f(events, failed, status)
    print *, status, count, counter, failed
    call h5esget_err_count_f(events, count, status)
    print *, status, count
    call h5escancel_f(events, count, failed, status)
    print *, status, count, failed
  end subroutine

  subroutine use_objects
    integer(hid_t) :: again, object, set, space, attributes(3)
    integer(hsize_t) :: dims(2), most(2), next
    integer, target :: values(6)
    integer(c_int), target :: total
    logical(c_bool), target :: exists(3)
    type(c_h5o_info_t), target :: info
    type(h5g_info_t) :: groups(3)
    integer :: i, returned

    call h5fopen_async_f('since.h5', h5f_acc_rdwr_f, file, events, status)
    call h5freopen_async_f(file, again, events, status)
    call h5dopen_async_f(again, 'soft', set, events, status)
    call h5dget_space_async_f(set, space, events, status)
    call h5dread_async_f(set, h5t_native_integer, c_loc(values), events, status, h5s_all_f, space, h5p_default_f)
    call finish
    call h5sget_simple_extent_dims_f(space, dims, most, status)
    print *, values, dims

    call h5aopen_async_f(set, 'first', attributes(1), events, status)
    call h5aopen_by_name_async_f(file, 'copy', 'second', attributes(2), events, status)
    call h5aopen_by_idx_async_f(file, 'hard', h5_index_name_f, h5_iter_inc_f, 0_hsize_t, attributes(3), events, status)
    do i = 1, 3
      call h5aread_async_f(attributes(i), h5t_native_integer, c_loc(values(i)), events, status)
      call h5aclose_async_f(attributes(i), events, status)
    end do
    call h5aexists_async_f(set, 'first', c_loc(exists(1)), events, status)
    call h5aexists_by_name_async_f(file, 'hard', 'second', c_loc(exists(2)), events, status)
    call h5lexists_async_f(file, 'z', c_loc(exists(3)), events, status)
    call h5oget_info_by_name_async_f(file, 'hard', c_loc(info), events, status)
    call h5dclose_async_f(set, events, status)
    call h5fclose_async_f(again, events, status)
    call finish
    print *, values(:3), exists, info%rc, info%num_attrs

    call h5gopen_async_f(file, 'group', object, events, status)
    call h5gget_info_async_f(object, groups(1), events, status)
    call h5oclose_async_f(object, events, status)
    call h5oopen_async_f(file, '/', object, events, status)
    call h5gget_info_by_name_async_f(object, '.', groups(2), events, status)
    call h5gget_info_by_idx_async_f(object, '.', h5_index_name_f, h5_iter_inc_f, 1_hsize_t, groups(3), events, status)
    call h5oclose_async_f(object, events, status)
    call h5oopen_by_idx_async_f(file, '.', h5_index_name_f, h5_iter_inc_f, 0_hsize_t, object, events, status)
    call h5iget_type_f(object, i, status)
    call h5oclose_async_f(object, events, status)
    total = 0
    next = 1
    given = c_funloc(count_link)
    call h5literate_async_f(file, h5_index_name_f, h5_iter_inc_f, next, given, c_loc(total), returned, events, status)
    call finish
    print *, groups%nlinks, i == h5i_dataset_f, total, next, returned
  end subroutine

  subroutine connectors
    integer(hid_t) :: ids(6), access
    integer(c_int64_t) :: flags
    integer(haddr_t) :: address
    integer(size_t) :: length
    type(h5o_info_t) :: info
    type(h5o_token_t_f) :: token
    character(10) :: name
    logical :: truths(3)
    integer :: i

    call h5vlis_connector_registered_by_name_f('native ', truths(1), status)
    call h5vlis_connector_registered_by_name_f('other', truths(2), status)
    call h5vlis_connector_registered_by_value_f(h5_vol_native_f, truths(3), status)
    call h5vlget_connector_name_f(file, name, status)
    print *, status, truths, '['//name//']'
    call h5vlget_connector_name_f(file, name, status, length)
    print *, status, length
    call h5vlget_connector_id_f(file, ids(1), status)
    call h5vlget_connector_id_by_name_f('native', ids(2), status)
    call h5vlget_connector_id_by_value_f(h5_vol_native_f, ids(3), status)
    call h5vlregister_connector_by_name_f('native', ids(4), status)
    call h5vlregister_connector_by_value_f(h5_vol_native_f, ids(5), status)
    call h5pcreate_f(h5p_file_access_f, access, status)
    call h5pset_vol_f(access, ids(1), status)
    call h5pget_vol_id_f(access, ids(6), status)
    call h5pget_vol_cap_flags_f(access, flags, status)
    print *, status, iand(flags, h5vl_cap_flag_file_basic_f), iand(flags, h5vl_cap_flag_async_f)
    do i = 6, 1, -1
      call h5vlcmp_connector_cls_f(truths(1), ids(1), ids(i), status)
      call h5vlclose_f(ids(i), status)
      print *, status, truths(1)
    end do

    call h5oget_info_by_name_f(file, 'hard', info, status)
    call h5vlnative_token_to_addr_f(file, info%token, address, status)
    call h5vlnative_addr_to_token_f(file, address, token, status)
    print *, status, all(transfer(token, flags, 2) == transfer(info%token, flags, 2))
  end subroutine

  subroutine appends
    integer(hid_t) :: access, set
    integer(hsize_t) :: boundary(2)
    integer(c_int), target :: calls
    integer, target :: column(2)
    type(c_funptr) :: callback
    type(c_ptr) :: context
    logical :: tree
    integer :: i

    calls = 0
    given = c_funloc(at_boundary)
    call h5pcreate_f(h5p_dataset_access_f, access, status)
    call h5pset_virtual_spatial_tree_f(access, .false., status)
    call h5pget_virtual_spatial_tree_f(access, tree, status)
    call h5pset_append_flush_f(access, 2, [2_hsize_t, 0_hsize_t], status, given, c_loc(calls))
    call h5pget_append_flush_f(access, 2, boundary, status, callback, context)
    print *, status, tree, boundary, transfer(callback, boundary(1)) == transfer(given, boundary(1)), &
      transfer(context, boundary(1)) == transfer(c_loc(calls), boundary(1))
    call h5dopen_f(file, 'copy', set, status, access)
    do i = 1, 2
      column = [10*i, 10*i + 1]
      context = c_loc(column)
      call h5doappend_f(set, h5p_default_f, 0, 1_size_t, h5t_native_integer, context, status)
      print *, status, calls
    end do
    call h5dclose_f(set, status)
  end subroutine

  subroutine errors
    integer(hid_t) :: class, major, minor, stack
    integer(size_t) :: length
    character(16) :: names(2)

    call h5eregister_class_f('class', 'library', '1', class, status)
    call h5ecreate_msg_f(class, h5e_major_f, 'the major', major, status)
    call h5ecreate_msg_f(class, h5e_minor_f, 'the minor', minor, status)
    length = len(names)
    call h5eget_major_f(major, names(1), length, status)
    call h5eget_minor_f(minor, names(2), status)
    print *, status, names, length
    call h5ecreate_stack_f(stack, status)
    call h5epush_f(stack, 'file', 'function', 12, class, major, minor, 'plain ', status)
    call h5epush_f(stack, 'file', 'function', 13, class, major, minor, '%s is 100%% %s', status, &
                   'this '//c_null_char, arg2='%d'//c_null_char)
    given = c_funloc(show_error)
    call h5ewalk_f(stack, h5e_walk_upward_f, given, c_null_ptr, status)
  end subroutine
end program
