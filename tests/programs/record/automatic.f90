! automatic N: holds 80 MB on the heap, and then needs N*N numbers on the stack.
program automatic
  implicit none
  real(8), allocatable :: kept(:)
  character(16) :: word
  integer :: n
  call get_command_argument(1, word)
  read (word, *) n
  allocate (kept(10000000))
  kept = 1
  call smooth(n, kept)
  print *, sum(kept)
contains
  subroutine smooth(n, x)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(:)
    real(8) :: work(n, n)
    call random_number(work)
    x(1) = x(1) + floor(maxval(work))
  end subroutine
end program
