! h5dwrite_f, h5dread_f, h5awrite_f and h5aread_f take scalars, arrays up to rank 7, sections, expressions,
! strings and C pointers, of each common kind. Dimensions are stored in the opposite order.
program fortran_buffers
  use, intrinsic :: iso_fortran_env
  use hdf5
  implicit none
  type :: particle
    integer(int8) :: species
    real(real64) :: position(3)
  end type
  integer(hsize_t), parameter :: none(1) = 0
  integer(hid_t) :: file, set, space, type, attribute, triple
  integer :: status, i
  integer(int8) :: bytes(2, 3)
  integer(int16) :: shorts(2, 1, 2, 1, 2, 1, 3)
  integer(int64) :: long
  integer :: grid(4, 5), back(4, 5)
  real(real32) :: singles(2, 3, 2)
  real(real64), target :: doubles(2, 3, 2)
  character(5) :: words(2), word
  character(9) :: texts(3)
  integer(size_t) :: lengths(3)
  type(particle), target :: particles(2), copies(2)
  type(c_ptr) :: address

  call h5open_f(status); call check
  call h5close_f(status); call check
  call h5open_f(status); call check
  call h5fcreate_f('buffers.h5    ', h5f_acc_trunc_f, file, status); call check

  call create('bytes', h5kind_to_type(int8, h5_integer_kind), shape(bytes))
  call h5dwrite_f(set, type, reshape([(int(-i, int8), i=1, 6)], [2, 3]), none, status); call check
  call h5dread_f(set, type, bytes, shape(bytes, hsize_t), status); call check
  print *, bytes

  call create('shorts', h5kind_to_type(int16, h5_integer_kind), shape(shorts))
  shorts = reshape([(int(1000*i, int16), i=1, size(shorts))], shape(shorts))
  call h5dwrite_f(set, type, shorts, shape(shorts, hsize_t), status); call check
  shorts = 0
  call h5dread_f(set, type, shorts, shape(shorts, hsize_t), status); call check
  print *, shorts(2, 1, 1, 1, 2, 1, :)

  call create('long', h5kind_to_type(int64, h5_integer_kind), shape(long))
  call h5dwrite_f(set, type, 2_int64**60 + 1, none, status); call check
  call h5dread_f(set, type, long, none, status); call check
  print *, long

  grid = reshape([(i, i=1, 20)], shape(grid))
  back = -1
  call create('section', h5t_native_integer, [2, 3])
  call h5dwrite_f(set, type, grid(1:4:2, 5:1:-2), [2_hsize_t, 3_hsize_t], status); call check
  call h5dread_f(set, type, back(2:4:2, 2:4), [2_hsize_t, 3_hsize_t], status); call check
  print *, back

  call create('reals', h5t_native_real, shape(singles))
  singles = reshape([(i/4.0, i=1, 12)], shape(singles))
  call h5dwrite_f(dset_id=set, mem_type_id=type, buf=singles, dims=shape(singles, hsize_t), hdferr=status, &
                  mem_space_id=h5s_all_f, file_space_id=h5s_all_f, xfer_prp=h5p_default_f); call check
  address = c_loc(doubles)
  call h5dread_f(set, h5t_native_double, address, status); call check
  print *, doubles(:, 3, 2)

  call h5acreate_f(set, 'same shape  ', h5t_ieee_f64be, space, attribute, status); call check
  call h5awrite_f(attribute, h5t_native_double, -doubles, shape(doubles, hsize_t), status); call check
  call h5aread_f(attribute, h5t_native_real, singles, shape(singles, hsize_t), status); call check
  print *, singles(:, 1, 1)
  call h5aclose_f(attribute, status); call check

  call h5tcopy_f(h5t_native_character, triple, status); call check
  call h5tset_size_f(triple, 5_size_t, status); call check
  call create('words', triple, [2])
  call h5dwrite_f(set, type, ['ion  ', 'muons'], [2_hsize_t], status); call check
  call h5dread_f(set, type, words, [2_hsize_t], status); call check
  call create('word', triple, shape(word))
  call h5dwrite_f(set, type, 'pion ', none, status); call check
  call h5dread_f(set, type, word, none, status); call check
  print *, words, word

  call h5tarray_create_f(h5t_native_double, 1, [3_hsize_t], triple, status); call check
  call h5tcreate_f(h5t_compound_f, h5offsetof(c_loc(particles(1)), c_loc(particles(2))), type, status); call check
  call h5tinsert_f(type, 'species', 0_size_t, h5kind_to_type(int8, h5_integer_kind), status); call check
  call h5tinsert_f(type, 'position', h5offsetof(c_loc(particles(1)), c_loc(particles(1)%position)), triple, status); call check
  call create('particles', (type), [2])
  particles = [particle(1, [1, 2, 3]), particle(2, [4, 5, 6])]
  call h5dwrite_f(set, type, c_loc(particles), status); call check
  address = c_loc(copies)
  call h5dread_f(set, type, address, status); call check
  print *, copies

  call create('texts', h5t_string, [3])
  texts = ['one      ', 'three    ', 'seventeen']
  call h5dwrite_vl_f(set, type, texts, [9_hsize_t, 3_hsize_t], len_trim(texts, size_t), status); call check
  texts = '?'
  call h5dread_vl_f(set, type, texts, [9_hsize_t, 3_hsize_t], lengths, status); call check
  print *, texts, lengths

  call h5tvlen_create_f(h5t_native_integer, triple, status); call check
  call create('sequences', triple, [3])
  call h5dwrite_vl_f(set, type, grid, [4_hsize_t, 3_hsize_t], [1_size_t, 4_size_t, 2_size_t], status); call check
  call h5dvlen_get_max_len_f(set, type, space, lengths(1), status); call check
  print *, lengths(1)

  call h5dclose_f(set, status); call check
  call h5fclose_f(file, status); call check
  call h5close_f(status); call check
contains
  ! Closes the last dataset, and leaves the new one in `set`, `type` and `space`.
  subroutine create(name, element, dims)
    character(*), intent(in) :: name
    integer(hid_t), intent(in) :: element
    integer, intent(in) :: dims(:)
    logical, save :: first = .true.
    if (.not. first) call h5dclose_f(set, status)
    first = .false.
    type = element
    if (size(dims) == 0) call h5screate_f(h5s_scalar_f, space, status)
    if (size(dims) > 0) call h5screate_simple_f(size(dims), int(dims, hsize_t), space, status)
    call h5dcreate_f(file, name, type, space, set, status); call check
  end subroutine

  subroutine check
    if (status /= 0) error stop 'a call failed'
  end subroutine
end program
