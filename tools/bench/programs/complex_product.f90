! complex_product N: C = A B by zgemm.
include 'support.inc'

program complex_product
   use support
   implicit none
   complex(dp), allocatable :: a(:, :), b(:, :), c(:, :)
   complex(dp), parameter :: one = 1, zero = 0
   real(dp), allocatable :: sums(:, :)
   integer :: n, i, j, l, probe

   n = number(1)
   allocate (a(n, n), b(n, n), c(n, n), sums(2, n))
   call fill_complex(1, a)
   call fill_complex(3, b)

   call say('begin')
   call zgemm('N', 'N', n, n, n, one, a, n, b, n, zero, c, n)
   call say('end')

   do j = 1, n
      sums(:, j) = [sum(abs(c(:, j)%re)), sum(abs(c(:, j)%im))]
   end do
   call print_answer(sums)
   do probe = 1, probes
      i = probe_index(probes + 1 - probe, n)
      j = probe_index(probe, n)
      call expect(abs(c(i, j) - sum([(pair(1, i, l)*pair(3, l, j), l=1, n)])), 0.0_dp)
   end do
contains
   pure complex(dp) function pair(seed, row, column)
      integer, intent(in) :: seed, row, column
      pair = cmplx(element(seed, row, column), element(seed + 1, row, column), dp)
   end function

   subroutine fill_complex(seed, matrix)
      integer, intent(in) :: seed
      complex(dp), intent(out) :: matrix(n, n)
      integer :: row, column
      do column = 1, n
         do row = 1, n
            matrix(row, column) = pair(seed, row, column)
         end do
      end do
   end subroutine
end program
