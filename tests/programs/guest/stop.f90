! Multiplies, and ends by STOP with a code.
program stops
  implicit none
  integer, parameter :: n = 1100
  double precision, allocatable :: a(:, :), c(:, :)
  allocate (a(n, 2), c(n, n))
  a = 1
  call dgemm('N', 'T', n, n, 2, 1d0, a, n, a, n, 0d0, c, n)
  if (all(c == 2)) stop 42
end program
