! Groups, links, attributes by name, open-object counts and h5lt. Names lose trailing blanks and come back padded.
program fortran_objects
  use hdf5
  use h5lt
  implicit none
  integer(hid_t) :: file, group, space, attribute, set, ids(4)
  integer(hsize_t) :: dims(2), most(2), bytes
  integer(size_t) :: count
  integer :: status, i, value, grid(2, 3)
  real(8) :: reals(2, 3)
  logical :: truth
  character(24) :: name

  call h5open_f(status)
  call h5fcreate_f('objects.h5', h5f_acc_trunc_f, file, status)
  name = 'first'
  call h5gcreate_f(file, name, group, status, size_hint=object_namelen_default_f)
  call h5iget_name_f(group, name, len(name, size_t), count, status)
  print *, status, '['//name//']', count
  call h5fget_name_f(group, name, count, status)
  print *, status, name(:count)
  call h5iget_type_f(group, value, status)
  print *, value == h5i_group_f
  call h5fget_obj_count_f(file, h5f_obj_all_f, count, status)
  print *, status, count
  call h5fget_obj_ids_f(file, h5f_obj_group_f, 4_size_t, ids, status, count)
  print *, status, count, ids(1) == group

  grid = reshape([(i, i=1, 6)], shape(grid))
  call h5ltmake_dataset_f(group, 'grid', 2, shape(grid, hsize_t), h5t_native_integer, grid, status)
  call h5ltmake_dataset_double_f(group, 'halves', 2, shape(grid, hsize_t), grid/2d0, status)
  call h5ltget_dataset_ndims_f(file, 'first/grid', value, status)
  call h5ltget_dataset_info_f(file, 'first/grid', dims, i, count, status)
  call h5ltread_dataset_f(group, 'grid', h5t_native_double, reals, dims, status)
  print *, status, value, dims, i, count, reals
  call h5ltset_attribute_string_f(group, 'grid', 'unit', 'metre', status)
  call h5ltget_attribute_string_f(group, 'grid', 'unit', name, status)
  print *, status, name(:5)

  call h5dopen_f(group, 'grid', set, status)
  call h5dget_space_f(set, space, status)
  call h5sget_simple_extent_dims_f(space, dims, most, status)
  call h5dget_storage_size_f(set, bytes, status)
  print *, status, dims, bytes
  call h5dclose_f(set, status)

  call h5acreate_by_name_f(file, 'first', 'weights', h5t_native_integer, space, attribute, status)
  call h5awrite_f(attribute, h5t_native_integer, grid, dims, status)
  call h5aget_storage_size_f(attribute, bytes, status)
  call h5aget_name_f(attribute, len(name, size_t), name, status)
  print *, status, name(:7), bytes
  call h5aclose_f(attribute, status)
  call h5adelete_by_name_f(group, 'grid', 'unit', status)
  call h5aexists_by_name_f(group, 'grid', 'unit', truth, status)
  print *, status, truth
  call h5gclose_f(group, status)

  call h5gmove_f(file, 'first', 'second', status)
  call h5lcreate_soft_f('/first', file, 'dangling', status)
  call h5lexists_f(file, 'dangling', truth, status)
  print *, status, truth
  call h5oexists_by_name_f(file, 'dangling', truth, status)
  print *, status, truth
  call h5ltpath_valid_f(file, '/second/grid', .true., truth, status)
  print *, status, truth
  call h5ldelete_f(file, 'dangling', status)
  call h5gn_members_f(file, 'second', value, status)
  call h5gget_obj_info_idx_f(file, 'second', 1, name, i, status)
  print *, status, value, trim(name), i == h5g_dataset_f

  call h5fflush_f(file, h5f_scope_global_f, status)
  call h5fclose_f(file, status)
  call h5fis_hdf5_f('objects.h5', truth, status)
  print *, status, truth
  call h5eset_auto_f(0, status)
  call h5fopen_f('missing.h5', h5f_acc_rdonly_f, file, status)
  print *, status
  call h5close_f(status)
end program
