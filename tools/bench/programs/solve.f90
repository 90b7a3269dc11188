! solve dgesv|dposv|dgetrs N RIGHT_HAND_SIDES: A X = B. For dgetrs, the factoring is not "the call".
include 'support.inc'

program solve
   use support
   implicit none
   real(dp), allocatable :: a(:, :), b(:, :)
   integer, allocatable :: pivots(:)
   logical :: definite
   integer :: n, sides, info, i, j, l, probe

   definite = word(1) == 'dposv'
   n = number(2)
   sides = number(3)
   allocate (a(n, n), b(n, sides), pivots(n))
   do j = 1, n
      do i = 1, n
         a(i, j) = coefficient(i, j)
      end do
   end do
   call fill(2, b)

   if (word(1) == 'dgetrs') call dgetrf(n, n, a, n, pivots, info)
   call say('begin')
   select case (word(1))
   case ('dgesv')
      call dgesv(n, sides, a, n, pivots, b, n, info)
   case ('dposv')
      call dposv('L', n, sides, a, n, b, n, info)
   case ('dgetrs')
      call dgetrs('N', n, sides, a, n, pivots, b, n, info)
   case default
      error stop 'unknown routine'
   end select
   call say('end')
   if (info /= 0) error stop 'the routine failed'

   call print_answer(b)
   do probe = 1, probes
      i = probe_index(probes + 1 - probe, n)
      j = probe_index(probe, sides)
      call expect(sum([(coefficient(i, l)*b(l, j), l=1, n)]), element(2, i, j))
   end do
contains
   pure real(dp) function coefficient(row, column)
      integer, intent(in) :: row, column
      if (definite) then
         coefficient = element(1, max(row, column), min(row, column)) + merge(n, 0, row == column)
      else
         coefficient = element(1, row, column)
      end if
   end function
end program
