! Prints the lines of H5config_f.inc that describe the compiler.
program config
  use, intrinsic :: iso_fortran_env, only: integer_kinds, real_kinds
  use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_long_double
  implicit none
  integer, parameter :: widest = real_kinds(size(real_kinds))

  if (c_long_double > 0) call define('H5_FORTRAN_HAVE_C_LONG_DOUBLE', 1)
  call define('H5_FORTRAN_C_LONG_DOUBLE_IS_UNIQUE', merge(1, 0, c_long_double > 0 .and. c_long_double /= c_double))
  if (c_bool /= kind(.true.)) call define('H5_FORTRAN_C_BOOL_IS_UNIQUE', 1)
  call define('H5_HAVE_Fortran_INTEGER_SIZEOF_16', merge(1, 0, selected_int_kind(36) > 0))
  call define('H5_SIZEOF_DOUBLE', storage_size(0.0_c_double) / 8)
  call define('H5_PAC_FC_MAX_REAL_PRECISION', precision(real(0, widest)))
  if (precision(real(0, widest)) == 33) call define('H5_HAVE_FLOAT128', 1)
  call declare('RKIND', 'rkind', real_kinds)
  call declare('IKIND', 'ikind', integer_kinds)
contains
  subroutine define(name, value)
    character(*), intent(in) :: name
    integer, intent(in) :: value
    print '(3a, i0)', '#define ', name, ' ', value
  end subroutine

  ! Each of these two macros stands for a whole declaration.
  subroutine declare(macro, name, kinds)
    character(*), intent(in) :: macro, name
    integer, intent(in) :: kinds(:)
    character(64) :: list
    write (list, '(*(i0, :, ","))') kinds
    print '(5a, i0)', '#define H5_H5CONFIG_F_NUM_', macro, ' integer, parameter :: num_', name, 's = ', size(kinds)
    print '(*(a))', '#define H5_H5CONFIG_F_', macro, ' integer :: ', name, '(num_', name, 's) = [', trim(list), ']'
  end subroutine
end program
