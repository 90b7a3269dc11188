! Multiplies two matrices with dgemm and checks the result. It knows nothing of Spillway.
program product
   implicit none
   integer, parameter :: dp = kind(1d0)
   real(dp), allocatable :: a(:, :), b(:, :), c(:, :), x(:), bx(:), abx(:), cx(:)
   character(16) :: argument
   integer :: n, j

   call get_command_argument(1, argument)
   read (argument, *) n
   allocate (a(n, n), b(n, n), c(n, n))
   call random_number(a)
   call random_number(b)

   call dgemm('N', 'N', n, n, n, 1.0_dp, a, n, b, n, 0.0_dp, c, n)

   ! If C = A B, then C x = A (B x) for any x.
   x = [(real(j, dp)/n, j=1, n)]
   bx = times(b, x)
   abx = times(a, bx)
   cx = times(c, x)
   if (.not. all(abs(cx - abx) <= 1e-11_dp*abx)) error stop 'The answer is WRONG.'
   print '(a, es16.10, a)', 'The answer is right: the checksum is ', sum(cx), '.'
contains
   function times(matrix, vector)
      real(dp), intent(in) :: matrix(n, n), vector(n)
      real(dp) :: times(n)
      integer :: column
      times = 0
      do column = 1, n
         times = times + matrix(:, column)*vector(column)
      end do
   end function
end program
