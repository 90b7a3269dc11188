! spectrum dsyevd|zheevd|dsysv|power N: all eigenpairs of a random symmetric matrix, one solution with
! it, or 50 steps of the power iteration.
include 'support.inc'

program spectrum
   use support
   implicit none
   real(dp), allocatable :: values(:)
   integer, allocatable :: integers(:)
   integer :: n, info

   n = number(2)
   info = 0
   allocate (values(n), integers(5*n + 3))
   select case (word(1))
   case ('dsyevd')
      call symmetric()
   case ('zheevd')
      call hermitian()
   case ('dsysv')
      call indefinite()
   case ('power')
      call power()
   case default
      error stop 'unknown work'
   end select
   if (info /= 0) error stop 'the routine failed'
contains
   subroutine symmetric()
      real(dp), allocatable :: a(:, :), work(:)
      allocate (a(n, n), work(2*n*n + 6*n + 1))
      call fill(1, a)
      call say('begin')
      call dsyevd('V', 'L', n, a, n, values, work, size(work), integers, size(integers), info)
      call say('end')
      print '(a, 2es24.16)', 'answer ', sum(abs(values))/n, sum(abs(a(:, 1)))
   end subroutine

   subroutine hermitian()
      complex(dp), allocatable :: a(:, :), work(:)
      real(dp), allocatable :: reals(:)
      integer :: i, j
      ! With only the least WORK, the library would apply one reflector at a time.
      allocate (a(n, n), work(n*n + 128*n), reals(2*n*n + 5*n + 1))
      do j = 1, n
         do i = 1, n
            a(i, j) = cmplx(element(1, i, j), merge(0.0_dp, element(2, i, j), i == j), dp)
         end do
      end do
      call say('begin')
      call zheevd('V', 'L', n, a, n, values, work, size(work), reals, size(reals), integers, &
                  size(integers), info)
      call say('end')
      print '(a, 2es24.16)', 'answer ', sum(abs(values))/n, sum(abs(a(:, 1)))
   end subroutine

   subroutine indefinite()
      real(dp), allocatable :: a(:, :), work(:)
      allocate (a(n, n), work(64*n))
      call fill(1, a)
      values = 1
      call say('begin')
      call dsysv('L', n, 1, a, n, integers, values, n, work, size(work), info)
      call say('end')
      print '(a, 2es24.16)', 'answer ', norm2(values), sum(abs(values))
   end subroutine

   subroutine power()
      real(dp), allocatable :: a(:, :), image(:)
      integer :: step
      allocate (a(n, n), image(n))
      call fill(1, a)
      values = 1
      call say('begin')
      do step = 1, 50
         call dgemv('N', n, n, 1.0_dp, a, n, values, 1, 0.0_dp, image, 1)
         values = image/norm2(image)
      end do
      call say('end')
      print '(a, 2es24.16)', 'answer ', norm2(image), sum(abs(values))
   end subroutine
end program
