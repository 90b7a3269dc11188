! product dgemm|matmul NN|NT|TN|TT M N K [CALLS]: C = op(A) op(B).
! With CALLS, dgemm makes C in that many slices of columns, which all share A.
include 'support.inc'

program product
   use support
   implicit none
   real(dp), allocatable :: a(:, :), b(:, :), c(:, :)
   character(2) :: trans
   integer :: m, n, k, calls

   call get_command_argument(2, trans)
   m = number(3)
   n = number(4)
   k = number(5)
   calls = 1
   if (command_argument_count() > 5) calls = number(6)

   allocate (a(merge(m, k, trans(1:1) == 'N'), merge(k, m, trans(1:1) == 'N')))
   allocate (b(merge(k, n, trans(2:2) == 'N'), merge(n, k, trans(2:2) == 'N')))
   allocate (c(m, n))
   call fill(1, a)
   call fill(2, b)

   call say('begin')
   if (word(1) == 'matmul') then
      if (trans /= 'NN') error stop 'matmul takes only NN'
      c = matmul(a, b)
   else
      call multiply_in_slices()
   end if
   call say('end')

   call print_answer(c)
   call check_probes()
contains
   subroutine multiply_in_slices()
      integer :: first, width
      width = (n + calls - 1)/calls
      do first = 1, n, width
         call dgemm(trans(1:1), trans(2:2), m, min(width, n - first + 1), k, &
                    1.0_dp, a, size(a, 1), &
                    b(merge(1, first, trans(2:2) == 'N'), merge(first, 1, trans(2:2) == 'N')), &
                    size(b, 1), 0.0_dp, c(1, first), m)
      end do
   end subroutine

   subroutine check_probes()
      real(dp) :: wanted
      integer :: probe, i, j, l
      do probe = 1, probes
         i = probe_index(probes + 1 - probe, m)
         j = probe_index(probe, n)
         wanted = 0
         do l = 1, k
            wanted = wanted + operand(1, trans(1:1), i, l)*operand(2, trans(2:2), l, j)
         end do
         call expect(c(i, j), wanted)
      end do
   end subroutine
end program
