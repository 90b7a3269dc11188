! What the Fortran programs share. Matrices come from a formula, so that a few entries of a result
! can be checked without reading the operands again.
module support
   use iso_fortran_env, only: int64, output_unit, dp => real64
   implicit none
   integer, parameter :: probes = 16
contains
   function word(position)
      integer, intent(in) :: position
      character(16) :: word
      call get_command_argument(position, word)
   end function

   integer function number(position)
      integer, intent(in) :: position
      character(16) :: text
      text = word(position)
      read (text, *) number
   end function

   subroutine say(text)
      character(*), intent(in) :: text
      print '(a)', text
      flush (output_unit)
   end subroutine

   ! Entry (i, j) of the pseudo-random matrix `seed`, between -0.5 and 0.5.
   elemental real(dp) function element(seed, i, j)
      integer, intent(in) :: seed, i, j
      integer(int64) :: h
      h = iand(i*1103515245_int64 + j*740729449_int64 + seed*625341585_int64, 2147483647_int64)
      h = ieor(h, ishft(h, -15))
      element = iand(ishft(h*h, -20), 1048575_int64)*(1/1048573.0_dp) - 0.5_dp
   end function

   subroutine fill(seed, a)
      integer, intent(in) :: seed
      real(dp), contiguous, intent(out) :: a(:, :)
      integer :: i, j
      do j = 1, size(a, 2)
         do i = 1, size(a, 1)
            a(i, j) = element(seed, i, j)
         end do
      end do
   end subroutine

   ! Entry (i, j) of matrix `seed`, or of its transpose.
   elemental real(dp) function operand(seed, trans, i, j)
      integer, intent(in) :: seed, i, j
      character, intent(in) :: trans
      operand = merge(element(seed, i, j), element(seed, j, i), trans == 'N')
   end function

   ! The index of a probe: they are spread from 1 to `last`.
   integer function probe_index(probe, last)
      integer, intent(in) :: probe, last
      probe_index = 1 + int((last - 1_int64)*(probe - 1)/(probes - 1))
   end function

   subroutine expect(found, wanted)
      real(dp), intent(in) :: found, wanted
      if (.not. abs(found - wanted) <= 1e-6_dp) error stop 'wrong answer'
   end subroutine

   ! Reads all of `a`. Prints a weighted sum, to compare to rounding, and a hash of the exact bits.
   subroutine print_answer(a)
      real(dp), contiguous, intent(in) :: a(:, :)
      real(dp) :: total, column
      integer(int64) :: bits
      integer :: i, j
      total = 0
      bits = 0
      do j = 1, size(a, 2)
         column = 0
         do i = 1, size(a, 1)
            column = column + (1 + iand(i, 7))*abs(a(i, j) + 0.5_dp)
            bits = ieor(ishftc(bits, 1), transfer(a(i, j), bits))
         end do
         total = total + (1 + mod(j, 5))*column
      end do
      print '(a, es24.16)', 'answer ', total
      print '(a, z16.16)', 'bits ', bits
   end subroutine
end module
