! matmul M N K [scattered]: MATMUL with arguments laid out in each way that gfortran passes to its
! library. "scattered" adds sections with no contiguous dimension, which are not blocked.
! Compile with -cpp -DWP=4 or 8, and -DNUMBER=complex for complex matrices.
#ifndef NUMBER
#define NUMBER real
#endif
program matmul_layouts
   implicit none
   integer, parameter :: dp = kind(1d0)
   NUMBER(WP), parameter :: untouched = -77
   NUMBER(WP), allocatable :: a(:, :), b(:, :), at(:, :), bt(:, :), c(:, :), fresh(:, :), v(:)
   integer :: m, n, k

   m = number(1)
   n = number(2)
   k = number(3)
   allocate (a(2*m, k), b(k, 2*n), at(k, m), bt(n, k), c(2*m, n + 2))
   call fill(a)
   call fill(b)
   call fill(at)
   call fill(bt)

   fresh = matmul(a, b)
   call check('whole arrays', a, b, fresh)
   fresh = matmul(transpose(at), b(:, :n))
   call check('transposed A', transpose(at), b(:, :n), fresh)
   fresh = matmul(a(:m, :), transpose(bt))
   call check('transposed B', a(:m, :), transpose(bt), fresh)
   fresh = matmul(transpose(at), transpose(bt))
   call check('both transposed', transpose(at), transpose(bt), fresh)
   fresh = matmul(a(m + 1:, :), b(:, ::2))
   call check('every other column', a(m + 1:, :), b(:, ::2), fresh)
   fresh = matmul(a(:m, :0), b(:0, :n))
   call check('nothing inside', a(:m, :0), b(:0, :n), fresh)
   fresh = matmul(a(:0, :), b)
   call check('no rows', a(:0, :), b, fresh)

   c = untouched
   call multiply(a(:m, :), b(:, :n), c(2:m + 1, 2:n + 1))
   call check('into a section', a(:m, :), b(:, :n), c(2:m + 1, 2:n + 1))
   if (count(c == untouched) /= size(c) - m*n) error stop 'wrote outside the section'

   if (command_argument_count() > 3) then
      fresh = matmul(a(::2, :), b(:, :n))
      call check('every other row', a(::2, :), b(:, :n), fresh)
      fresh = matmul(a(m:1:-1, :), b(:, n:1:-1))
      call check('reversed', a(m:1:-1, :), b(:, n:1:-1), fresh)
      c = untouched
      call multiply(a(:m, :), b(:, :n), c(::2, :n))
      call check('into every other row', a(:m, :), b(:, :n), c(::2, :n))
      if (count(c == untouched) /= size(c) - m*n) error stop 'wrote between the rows'
   end if

   v = matmul(a, b(:, 1))
   call check('matrix by vector', a, b(:, :1), reshape(v, [2*m, 1]))
   v = matmul(a(1, :), b)
   call check('vector by matrix', a(:1, :), b, reshape(v, [1, 2*n]))
   print '(a)', 'all agree'
contains
   integer function number(position)
      integer, intent(in) :: position
      character(16) :: text
      call get_command_argument(position, text)
      read (text, *) number
   end function

   subroutine fill(x)
      NUMBER(WP), intent(out) :: x(:, :)
      real(WP) :: parts(size(x, 1), 2)
      integer :: column
      do column = 1, size(x, 2)
         call random_number(parts)
         x(:, column) = cmplx(parts(:, 1), parts(:, 2)/4, WP)
      end do
   end subroutine

   subroutine multiply(x, y, z)
      NUMBER(WP), intent(in) :: x(:, :), y(:, :)
      NUMBER(WP), intent(out) :: z(:, :)
      z = matmul(x, y)
   end subroutine

   function times(matrix, vector)
      NUMBER(WP), intent(in) :: matrix(:, :)
      NUMBER(dp), intent(in) :: vector(:)
      NUMBER(dp) :: times(size(matrix, 1))
      integer :: column
      times = 0
      do column = 1, size(matrix, 2)
         times = times + matrix(:, column)*vector(column)
      end do
   end function

   ! If Z = X Y, then Z w = X (Y w). All entries are near the positive axis, so nothing cancels.
   subroutine check(label, x, y, z)
      character(*), intent(in) :: label
      NUMBER(WP), intent(in) :: x(:, :), y(:, :), z(:, :)
      NUMBER(dp) :: w(size(y, 2)), wanted(size(x, 1))
      real(dp) :: weights(size(y, 2))
      if (any(shape(z) /= [size(x, 1), size(y, 2)])) error stop 'wrong shape: '//label
      call random_number(weights)
      w = weights
      wanted = times(x, times(y, w))
      if (.not. all(abs(times(z, w) - wanted) <= 100*epsilon(real(1, WP))*abs(wanted))) &
         error stop 'wrong: '//label
   end subroutine
end program
