! Constants, datatypes and property lists, with MPI handles from `use mpi`.
! ranks: 1
program fortran_properties
  use hdf5
  use mpi
  implicit none
  integer(hid_t) :: list, type
  integer(hsize_t) :: dims(3), first, second
  integer(size_t) :: bytes, count
  integer :: status, value, flags, filter, values(4), comm, info
  logical :: truth
  real(8) :: fill
  character(12) :: name

  call mpi_init(status)
  call h5open_f(status)
  print *, h5f_acc_rdonly_f, h5f_acc_rdwr_f, h5f_acc_trunc_f, h5f_acc_excl_f, h5f_obj_all_f, h5f_scope_global_f
  print *, h5d_compact_f, h5d_contiguous_f, h5d_chunked_f, h5fd_mpio_independent_f, h5fd_mpio_collective_f
  print *, h5s_scalar_f, h5s_select_set_f, h5s_select_or_f, h5s_unlimited_f, h5s_all_f, h5p_default_f, h5p_crt_order_indexed_f
  print *, h5t_integer_f, h5t_float_f, h5t_string_f, h5t_compound_f, h5t_dir_ascend_f, h5t_str_spacepad_f
  print *, h5z_filter_deflate_f, h5z_filter_encode_enabled_f, h5_integer_kind, h5_real_kind, object_namelen_default_f

  call describe(h5t_native_integer)
  call describe(h5t_native_real)
  call describe(h5t_native_double)
  call describe(h5t_native_character)
  call describe(h5t_std_i64be)
  call describe(h5kind_to_type(2, h5_integer_kind))
  call describe(h5kind_to_type(c_long_double, h5_real_kind))
  call h5tget_strpad_f(h5t_native_character, value, status)
  call h5tis_variable_str_f(h5t_string, truth, status)
  print *, value, truth

  ! A program may change a predefined type, and opening the library again restores it.
  call h5tset_size_f(h5t_fortran_s1, 7_size_t, status)
  call describe(h5t_fortran_s1)
  call own_properties
  call file_lists
  call h5close_f(status)
  call h5open_f(status)
  call describe(h5t_fortran_s1)

  call h5tarray_create_f(h5t_native_real, 2, [2_hsize_t, 5_hsize_t], type, status)
  call h5tget_array_dims_f(type, dims, status)
  print *, status, dims(:2)
  call h5tenum_create_f(h5t_native_integer, type, status)
  call h5tenum_insert_f(type, 'solid  ', 3, status)
  call h5tget_member_name_f(type, 0, name, value, status)
  print *, status, name(:value), value
  call h5tenum_valueof_f(type, 'solid', value, status)
  print *, status, value

  call h5pcreate_f(h5p_dataset_create_f, list, status)
  call h5pset_chunk_f(list, 2, [3_hsize_t, 8_hsize_t], status)
  call h5pget_chunk_f(list, 2, dims, status)
  print *, status, dims(:2)
  call h5pset_shuffle_f(list, status)
  call h5pset_deflate_f(list, 6, status)
  count = size(values)
  call h5pget_filter_f(list, 1, flags, count, values, len(name, size_t), name, filter, status)
  call h5pget_nfilters_f(list, value, status)
  print *, status, value, filter, flags, count, values(1), name(:7)
  call h5pset_fill_value_f(list, h5t_native_integer, 42, status)
  call h5pget_fill_value_f(list, h5t_native_double, fill, status)
  call h5pget_layout_f(list, value, status)
  print *, status, fill, value
  call h5pclose_f(list, status)

  call h5pcreate_f(h5p_file_access_f, list, status)
  call h5pset_fapl_mpio_f(list, mpi_comm_world, mpi_info_null, status)
  call h5pget_fapl_mpio_f(list, comm, info, status)
  call mpi_comm_compare(comm, mpi_comm_world, value, status)
  print *, value == mpi_congruent
  call h5pset_all_coll_metadata_ops_f(list, .true., status)
  call h5pget_all_coll_metadata_ops_f(list, truth, status)
  call h5pset_alignment_f(list, 1_hsize_t, 2_hsize_t**32, status)
  call h5pget_alignment_f(list, first, second, status)
  print *, status, truth, first, second
  call h5pclose_f(list, status)

  call h5zfilter_avail_f(h5z_filter_deflate_f, truth, status)
  call h5zget_filter_info_f(h5z_filter_deflate_f, flags, status)
  print *, status, truth, flags
  call h5close_f(status)
  call mpi_finalize(status)
contains
  subroutine own_properties
    integer(hid_t) :: class, other
    integer(c_int), target :: pair(2)
    type(c_ptr) :: address
    character(4) :: word

    call h5pcreate_class_f(h5p_root_f, 'mine ', class, status)
    call h5pget_class_name_f(class, name, value, status)
    print *, status, name(:value), value
    pair = [3, 4]
    call h5pregister_f(class, 'integer', 4_size_t, 7, status)
    call h5pregister_f(class, 'real', 8_size_t, 0.5d0, status)
    call h5pregister_f(class, 'pair', 8_size_t, c_loc(pair), status)
    call h5pregister_f(class, 'unused', 4_size_t, 0, status)
    call h5punregister_f(class, 'unused', status)
    call h5pcreate_f(class, list, status)
    call h5pinsert_f(list, 'word', 4_size_t, 'word', status)
    call h5pinsert_f(list, 'extra', 4_size_t, 9, status)
    call h5pget_nprops_f(list, count, status)
    call h5pget_f(list, 'real', fill, status)
    call h5pget_f(list, 'word', word, status)
    print *, status, count, fill, word

    pair = [8, 9]
    call h5pset_f(list, 'integer', c_loc(pair), status)
    call h5pcreate_f(class, other, status)
    call h5pcopy_prop_f(other, list, 'word', status)
    call h5premove_f(list, 'extra', status)
    call h5pexist_f(list, 'extra', truth, status)
    pair = 0
    address = c_loc(pair)
    call h5pget_f(other, 'pair', address, status)
    call h5pget_f(list, 'integer', value, status)
    call h5pget_f(other, 'word', word, status)
    print *, status, truth, pair, value, word
  end subroutine

  subroutine file_lists
    integer(hid_t) :: member, members(0:6)
    integer :: versions(1, 4), map(0:6), i
    real :: starts(0:6)
    character(8) :: names(0:6)
    character(6), target :: image
    type(c_ptr) :: room(1)

    call h5pcreate_f(h5p_file_create_f, list, status)
    call h5pget_version_f(list, versions(:, 1), versions(:, 2), versions(:, 3), versions(:, 4), status)
    print *, status, versions

    call h5pcreate_f(h5p_file_access_f, list, status)
    image = 'image!'
    call h5pset_file_image_f(list, c_loc(image), 6_size_t, status)
    image = ''
    room(1) = c_loc(image)
    call h5pget_file_image_f(list, room, bytes, status)
    print *, status, image, bytes

    call h5pset_fapl_family_f(list, 2_hsize_t**33, h5p_default_f, status)
    call h5pget_fapl_family_f(list, first, member, status)
    call h5pset_family_offset_f(list, 5_hsize_t, status)
    print *, status, first
    call h5pset_fapl_split_f(list, '.meta ', h5p_default_f, '.raw', h5p_default_f, status)
    print *, status
    call h5pset_fapl_multi_f(list, .false., status)
    call h5pget_fapl_multi_f(list, map, members, names, starts, truth, status)
    print *, status, map, names, truth
    members = h5p_default_f
    names(1) = '%s.one'
    call h5pset_fapl_multi_f(list, [(h5fd_mem_super_f, i=0, 6)], members, names, [(i/8.0, i=0, 6)], .true., status)
    call h5pget_fapl_multi_f(list, map, members, names, starts, truth, status, value)
    print *, status, map, names(1), truth, value
  end subroutine

  subroutine describe(id)
    integer(hid_t), intent(in) :: id
    integer :: class, order
    call h5tget_class_f(id, class, status)
    call h5tget_order_f(id, order, status)
    call h5tget_size_f(id, bytes, status)
    print *, status, class, order, bytes
  end subroutine
end program
