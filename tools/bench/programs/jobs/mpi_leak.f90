! Each rank follows pendulums, and forgets to free the small array that holds each one's path.
! Usage: mpi_leak STEPS. A step loses 3.8 MiB on each rank.
program mpi_leak
  use mpi
  implicit none
  integer, parameter :: pendulums = 500, points = 1000
  character(16) :: word
  integer :: rank, error, steps, step, pendulum
  real(8) :: own, total

  call get_command_argument(1, word)
  read (word, *) steps
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  own = 0
  do step = 1, steps
    do pendulum = 1, pendulums
      own = own + swing(real(step + pendulum + rank, 8))
    end do
    call mpi_allreduce(own, total, 1, mpi_real8, mpi_sum, mpi_comm_world, error)
  end do
  if (rank == 0) print '(a, es22.14)', 'answer', total
  call mpi_finalize(error)

contains

  real(8) function swing(phase)
    real(8), intent(in) :: phase
    real(8), pointer, volatile :: path(:)
    integer :: i

    allocate (path(points))
    do i = 1, points
      path(i) = cos(phase + 0.02d0*i)*sin(0.25d0*i) + exp(-0.001d0*i*phase)
    end do
    swing = sum(path)
  end function
end program
