! A job that is killed at its peak: solver ORDER [finish]. Tests find lines by their comments.
module grid
  implicit none
  real(8), allocatable :: stiffness(:, :), loads(:, :)
contains
  subroutine assemble(n)
    integer, intent(in) :: n
    allocate (stiffness(n, n)) ! site: stiffness
    stiffness = 1
    allocate (loads(n, n/4)) ! site: loads
    loads = 2
  end subroutine
end module

program solver
  use grid
  implicit none
  real(8), allocatable :: scratch(:), forces(:, :)
  character(16) :: word
  integer :: n

  call get_command_argument(1, word)
  read (word, *) n
  allocate (scratch(n*n/2)) ! site: scratch
  call random_number(scratch)
  print *, sum(scratch) > 0
  deallocate (scratch)

  call assemble(n) ! call: assemble
  allocate (forces(n, n/8)) ! site: forces
  call dgemm('N', 'N', n, n/8, n, 1d0, stiffness, n, loads, n, 0d0, forces, n)
  if (command_argument_count() == 1) call kill(getpid(), 9)
  print *, forces(1, 1)
end program
