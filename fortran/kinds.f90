! Prints the kinds that the compiler has, for h5keel-generate.
program kinds
  use, intrinsic :: iso_fortran_env, only: integer_kinds, real_kinds
  use, intrinsic :: iso_c_binding, only: c_double, c_long_double
  implicit none
  print '(a, *(1x, i0))', 'integer_kinds', integer_kinds
  print '(a, *(1x, i0))', 'real_kinds', real_kinds
  if (c_long_double > 0 .and. c_long_double /= c_double) print '(a)', 'long_double yes'
end program
