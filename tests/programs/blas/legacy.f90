! legacy [bad]: a product, a solve, and a routine that Spillway leaves alone but that makes products
! of its own. With "bad", it passes a bad argument to its own XERBLA instead.
program legacy
   implicit none
   integer, parameter :: n = 300
   real(8), allocatable :: a(:, :), x(:, :), b(:, :), factors(:, :), solved(:, :), tau(:), work(:)
   integer :: pivots(n), info, i

   allocate (a(n, n), x(n, n), b(n, n), tau(n), work(100*n))
   call random_number(a)
   call random_number(x)
   if (command_argument_count() > 0) then
      call dgemm('N', 'N', n, n, n, 1d0, a, n - 1, x, n, 0d0, b, n)
      call dgesv(n, -1, a, n, pivots, b, n, info)
      print '(a, i3)', 'INFO', info
      stop
   end if

   call dgemm('N', 'N', n, n, n, 1d0, a, n, x, n, 0d0, b, n)
   if (maxval(abs(b(:, 7) - [(sum(a(i, :)*x(:, 7)), i=1, n)])) > 1d-10) error stop 'wrong product'
   factors = a
   solved = b
   call dgesv(n, n, factors, n, pivots, solved, n, info)
   if (info /= 0 .or. maxval(abs(solved - x)) > 1d-6) error stop 'wrong solution'
   if (any(pivots < [(i, i=1, n)] .or. pivots > n)) error stop 'wrong pivots'
   factors = a
   call dgehrd(n, 1, n, factors, n, tau, work, size(work), info)
   if (abs(sum([(factors(i, i) - a(i, i), i=1, n)])) > 1d-9) error stop 'the trace has changed'
   print '(a)', 'all right'
end program

subroutine xerbla(name, position)
   character(*), intent(in) :: name
   integer, intent(in) :: position
   print '(a, a, i3)', 'own XERBLA: ', name(:5), position
end subroutine
