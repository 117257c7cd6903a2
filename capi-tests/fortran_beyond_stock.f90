! Calls that go wrong in stock's Fortran library, or that only some of its releases take.
! only: h5keel
program fortran_beyond_stock
  use h5lt
  implicit none
  integer(hid_t) :: list, file, space, set
  integer(haddr_t) :: address, expected
  integer(size_t) :: bytes
  type(h5o_token_t_f) :: token
  integer, target :: number
  integer :: status, cset, order, class, unit, lines
  logical :: ordered
  real(8) :: fraction
  character(200) :: line

  call h5open_f(status)

  ! Stock's h5pset_f gets an integer, a real or a string, in place of setting it.
  call h5pcreate_f(h5p_dataset_xfer_f, list, status)
  call h5pinsert_f(list, 'integer', storage_size(number, size_t)/8, 1, status)
  call h5pinsert_f(list, 'real', 8_size_t, 1d0, status)
  call h5pset_f(list, 'integer', 2, status)
  call h5pset_f(list, 'real', 0.25d0, status)
  call h5pget_f(list, 'integer', number, status)
  call h5pget_f(list, 'real', fraction, status)
  call h5pinsert_f(list, 'string', 3_size_t, 'old', status)
  call h5pset_f(list, 'string', 'new', status)
  call h5pget_f(list, 'string', line(:3), status)
  if (number /= 2 .or. nint(100*fraction) /= 25 .or. line(:3) /= 'new') error stop 'h5pset_f'

  ! Stock's h5pget_fapl_multi_f gives 0 for every address.
  block
    integer(hid_t) :: members(7)
    integer :: map(7), i
    real :: starts(7)
    character(8) :: names(7)
    call h5pcreate_f(h5p_file_access_f, list, status)
    call h5pset_fapl_multi_f(list, [(i, i=0, 6)], spread(h5p_default_f, 1, 7), spread('%s', 1, 7), [(i/8.0, i=0, 6)], &
                             .true., status)
    call h5pget_fapl_multi_f(list, map, members, names, starts, ordered, status)
    if (any(nint(8*starts) /= [(i, i=0, 6)])) error stop 'h5pget_fapl_multi_f'
  end block

  ! Stock's h5dwrite_async_f needs its optional identifiers.
  call h5fcreate_f('beyond.h5', h5f_acc_trunc_f, file, status)
  call h5screate_f(h5s_scalar_f, space, status)
  call h5dcreate_f(file, 'set', h5t_native_integer, space, set, status)
  call h5dwrite_async_f(set, h5t_native_integer, c_loc(number), h5es_none_f, status)
  number = 0
  call h5dread_async_f(set, h5t_native_integer, c_loc(number), h5es_none_f, status)
  if (status /= 0 .or. number /= 2) error stop 'h5dwrite_async_f'

  ! This program does not use iso_c_binding itself, so gfortran would let c_loc match the form for any scalar.
  block
    integer(hid_t) :: colours
    integer :: found(4)
    call h5ltmake_dataset_f(file, 'one', 1, [1_hsize_t], h5t_native_integer, c_loc(number), status)
    call h5ltread_dataset_f(file, 'one', h5t_native_integer, found(1:1), [1_hsize_t], status)
    call h5tenum_create_f(h5t_native_integer, colours, status)
    call h5tenum_insert_f(colours, 'red', c_loc(number), status)
    call h5tenum_valueof_f(colours, 'red', found(2), status)
    call h5pcreate_f(h5p_dataset_create_f, list, status)
    call h5pset_fill_value_f(list, h5t_native_integer, c_loc(number), status)
    call h5pget_fill_value_f(list, h5t_native_integer, found(3), status)
    call h5pinsert_f(list, 'integer', storage_size(number, size_t)/8, c_loc(number), status)
    call h5pget_f(list, 'integer', found(4), status)
    if (any(found /= 2)) error stop 'c_loc'
  end block

  ! 1.10 gives an address, and later releases a token.
  call h5lget_info_f(file, 'set', cset, order, ordered, class, token, bytes, status)
  call h5vlnative_token_to_addr_f(file, token, expected, status)
  call h5lget_info_f(file, 'set', cset, order, ordered, class, address, bytes, status)
  if (status /= 0 .or. address /= expected .or. address <= 0) error stop 'h5lget_info_f'

  ! A message is no format for printf, and a type that is no sequence has no length.
  call h5eset_auto_f(0, status)
  call h5dvlen_get_max_len_f(set, h5t_native_integer, space, bytes, status)
  if (status /= -1) error stop 'h5dvlen_get_max_len_f'
  block
    integer(hid_t) :: library, major, minor
    call h5eregister_class_f('class', 'library', '1', library, status)
    call h5ecreate_msg_f(library, h5e_major_f, 'major', major, status)
    call h5ecreate_msg_f(library, h5e_minor_f, 'minor', minor, status)
    call h5epush_f(h5e_default_f, 'file', 'function', 1, library, major, minor, '90% new %n [%s]%', status)
  end block
  call h5eprint_f(status, 'errors.txt')
  open (newunit=unit, file='errors.txt')
  lines = 0
  do while (status == 0)
    read (unit, '(a)', iostat=status) line
    if (status == 0 .and. index(line, '90% new %n []%') > 0) lines = lines + 1
  end do
  if (lines /= 1) error stop 'h5epush_f'

  call h5dclose_f(set, status)
  call h5fclose_f(file, status)
end program
