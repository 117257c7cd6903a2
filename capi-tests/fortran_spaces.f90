! Dataspace calls reverse the dimensions, count points from 1, and return what stock returns in hdferr.
program fortran_spaces
  use hdf5
  implicit none
  integer(hid_t) :: space, copy
  integer(hsize_t) :: dims(3), most(3), start(3), stride(3), count(3), block(3), list(24), points(3, 2), elements
  integer(hssize_t) :: number
  integer :: status, value
  logical :: truth

  call h5open_f(status)
  call h5screate_simple_f(3, [4_hsize_t, 9_hsize_t, 2_hsize_t**33], space, status, [4_hsize_t, h5s_unlimited_f, 2_hsize_t**34])
  call h5sget_simple_extent_dims_f(space, dims, most, status)
  print *, status, dims, most
  call h5sget_simple_extent_ndims_f(space, value, status)
  call h5sget_simple_extent_npoints_f(space, elements, status)
  print *, status, value, elements

  call h5sselect_hyperslab_f(space, h5s_select_set_f, [integer(hsize_t) :: 1, 2, 5], [integer(hsize_t) :: 1, 2, 1], status, &
                             block=[integer(hsize_t) :: 2, 2, 3], stride=[integer(hsize_t) :: 2, 4, 3])
  call h5sis_regular_hyperslab_f(space, truth, status)
  call h5sget_regular_hyperslab_f(space, start, stride, count, block, status)
  print *, status, truth, start, stride(2), count, block
  call h5sget_select_bounds_f(space, dims, most, status)
  print *, status, dims, most
  call h5sget_select_hyper_nblocks_f(space, number, status)
  call h5sget_select_hyper_blocklist_f(space, 0_hsize_t, number, list, status)
  print *, status, list(:6*number)
  call h5soffset_simple_f(space, [integer(hssize_t) :: 2, 0, 0], status)
  call h5sselect_valid_f(space, truth, status)
  print *, status, truth
  call h5soffset_simple_f(space, [integer(hssize_t) :: 0, 0, 2], status)
  call h5sselect_valid_f(space, truth, status)
  print *, status, truth

  points = reshape([1, 2, 3, 4, 9, 7], shape(points))
  call h5scopy_f(space, copy, status)
  call h5sselect_elements_f(copy, h5s_select_set_f, 3, 2_size_t, points, status)
  call h5sget_select_type_f(copy, value, status)
  call h5sget_select_elem_pointlist_f(copy, 1_hsize_t, 1_hsize_t, list, status)
  print *, status, value == h5s_sel_points_f, list(:3)

  call h5sset_extent_simple_f(copy, 2, [integer(hsize_t) :: 3, 5], [integer(hsize_t) :: 6, 7], status)
  call h5sget_simple_extent_dims_f(copy, dims, most, status)
  print *, status, dims(:2), most(:2)
  call h5sclose_f(copy, status)

  call h5eset_auto_f(0, status)
  call h5sclose_f(copy, status)
  print *, status
  call h5sselect_hyperslab_f(copy, h5s_select_set_f, start, count, status)
  print *, status
  call h5sget_simple_extent_dims_f(copy, dims, most, status)
  print *, status
  call h5iis_valid_f(copy, truth, status)
  print *, status, truth
end program
