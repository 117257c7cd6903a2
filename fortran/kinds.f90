! Prints the kinds that the compiler has, for generate.awk.
program kinds
  use, intrinsic :: iso_fortran_env, only: integer_kinds, real_kinds
  implicit none
  print '(a, *(1x, i0))', 'integer_kinds', integer_kinds
  print '(a, *(1x, i0))', 'real_kinds', real_kinds
end program
