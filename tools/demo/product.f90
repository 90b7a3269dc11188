! Multiplies two matrices with dgemm and checks the result. It knows nothing of Spillway.
program product
   implicit none
   integer, parameter :: dp = kind(1d0)
   integer, parameter :: a = 1, b = 2, c = 3
   real(dp), allocatable :: matrices(:, :, :), x(:), bx(:), abx(:), cx(:)
   character(16) :: argument
   integer :: n, j, seed_words

   call get_command_argument(1, argument)
   read (argument, *) n
   ! One allocation, which fails whole. If part of it took the room that an OpenBLAS thread was
   ! about to ask for, that thread would retry for ever, and the failing program would never exit.
   allocate (matrices(n, n, a:c))
   call random_seed(size=seed_words)
   call random_seed(put=[(104729*j, j=1, seed_words)])
   call random_number(matrices(:, :, a:b))

   call dgemm('N', 'N', n, n, n, 1.0_dp, matrices(1, 1, a), n, matrices(1, 1, b), n, &
              0.0_dp, matrices(1, 1, c), n)

   ! If C = A B, then C x = A (B x) for any x.
   x = [(real(j, dp)/n, j=1, n)]
   bx = times(b, x)
   abx = times(a, bx)
   cx = times(c, x)
   if (.not. all(abs(cx - abx) <= 1e-11_dp*abx)) error stop 'The answer is WRONG.'
   print '(a, es16.10, a)', 'The answer is right: the checksum is ', sum(cx), '.'
contains
   function times(matrix, vector)
      integer, intent(in) :: matrix
      real(dp), intent(in) :: vector(n)
      real(dp) :: times(n)
      integer :: column
      times = 0
      do column = 1, n
         times = times + matrices(:, column, matrix)*vector(column)
      end do
   end function
end program
