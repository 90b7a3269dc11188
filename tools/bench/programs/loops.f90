! loops fill|read|update|rewrite|stencil|transpose N PASSES: a program's own loops, with no BLAS,
! over one N by N array (the first three) or two.
include 'support.inc'

program loops
   use support
   implicit none
   real(dp), allocatable :: a(:, :), b(:, :)
   real(dp) :: totals(8, 1) = 0
   character(16) :: work
   integer :: n, pass

   work = word(1)
   n = number(2)
   allocate (a(n, n))
   if (work /= 'fill') call fill(1, a)
   if (work == 'rewrite' .or. work == 'stencil') then
      allocate (b(n, n))
      call fill(2, b)
   end if
   if (work == 'transpose') allocate (b(n, n))

   call say('begin')
   do pass = 1, number(3)
      call run_pass()
   end do
   call say('end')

   select case (work)
   case ('read')
      call print_answer(totals)
   case ('transpose')
      call print_answer(b)
      call expect(b(1, n), element(1, n, 1))
   case default
      call print_answer(a)
   end select
contains
   subroutine run_pass()
      select case (work)
      case ('fill')
         a = real(pass, dp)
      case ('read')
         call add_up(a, size(a, kind=int64)/8)
      case ('update')
         a = 0.5_dp*a + 0.125_dp
      case ('rewrite')
         a = 0.5_dp*a + 0.25_dp*b
         b = 0.5_dp*b + a
      case ('stencil')
         call smooth(a, b)
         call smooth(b, a)
      case ('transpose')
         b = transpose(a)
      case default
         error stop 'unknown work'
      end select
   end subroutine

   ! Eight running sums, so that the adder's latency does not set the pace.
   subroutine add_up(values, groups)
      integer(int64), intent(in) :: groups
      real(dp), intent(in) :: values(8, groups)
      integer(int64) :: group
      do group = 1, groups
         totals(:, 1) = totals(:, 1) + values(:, group)
      end do
   end subroutine

   subroutine smooth(old, new)
      real(dp), intent(in) :: old(n, n)
      real(dp), intent(inout) :: new(n, n)
      new(2:n - 1, 2:n - 1) = 0.25_dp*(old(1:n - 2, 2:n - 1) + old(3:n, 2:n - 1) &
                                       + old(2:n - 1, 1:n - 2) + old(2:n - 1, 3:n))
   end subroutine
end program
