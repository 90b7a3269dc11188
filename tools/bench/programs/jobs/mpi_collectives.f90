! Little arithmetic between many collectives, small and large, so that any cost of them shows.
! Usage: mpi_collectives STEPS
program mpi_collectives
  use mpi
  implicit none
  integer, parameter :: length = 2**20, slice = 2**14
  character(16) :: word
  integer :: rank, ranks, error, steps, step, i
  real(8), allocatable :: field(:), other(:)
  real(8) :: own, total

  call get_command_argument(1, word)
  read (word, *) steps
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  allocate (field(length), other(length))
  field = [(sin(real(i + rank, 8)), i = 1, length)]
  do step = 1, steps
    call mpi_alltoall(field, length/ranks, mpi_real8, other, length/ranks, mpi_real8, &
                      mpi_comm_world, error)
    field = 0.5d0*(field + other) + 1d0/step
    do i = 1, length, slice
      own = sum(field(i:i + slice - 1))
      call mpi_allreduce(own, total, 1, mpi_real8, mpi_sum, mpi_comm_world, error)
      call mpi_bcast(field(i), slice, mpi_real8, mod(step, ranks), mpi_comm_world, error)
    end do
  end do
  if (rank == 0) print '(a, es22.14)', 'answer', total
  call mpi_finalize(error)
end program
