! mpicg EDGE: takes 40 steps of conjugate gradients for Poisson's equation on a cube.
! Each rank has a slab of the cube, and swaps its outer planes with its neighbours at every step.
program mpicg
  use mpi
  implicit none
  integer, parameter :: steps = 40
  real(8), allocatable, dimension(:, :, :) :: solution, residual, direction, image
  real(8) :: squares, last_squares, length
  character(16) :: argument
  integer :: edge, planes, rank, ranks, step, error

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  call get_command_argument(1, argument)
  read (argument, *) edge
  planes = edge/ranks

  allocate (solution(edge, edge, planes), source=0d0)
  allocate (residual(edge, edge, planes), source=1d0)
  allocate (image(edge, edge, planes))
  allocate (direction(0:edge + 1, 0:edge + 1, 0:planes + 1), source=0d0)
  direction(1:edge, 1:edge, 1:planes) = residual
  squares = over_ranks(sum(residual**2))

  do step = 1, steps
    call pass_plane(planes, rank + 1, 0, rank - 1)
    call pass_plane(1, rank - 1, planes + 1, rank + 1)
    length = squares/over_ranks(apply_laplacian())
    last_squares = squares
    squares = over_ranks(advance(length))
    direction(1:edge, 1:edge, 1:planes) = &
      residual + squares/last_squares*direction(1:edge, 1:edge, 1:planes)
  end do

  length = over_ranks(sum(solution))
  if (rank == 0) print '(a, 2es24.16)', 'answer ', squares, length
  call mpi_finalize(error)

contains

  real(8) function over_ranks(part)
    real(8), intent(in) :: part

    call mpi_allreduce(part, over_ranks, 1, mpi_real8, mpi_sum, mpi_comm_world, error)
  end function

  subroutine pass_plane(sent, receiver, received, sender)
    integer, intent(in) :: sent, receiver, received, sender

    call mpi_sendrecv(direction(0, 0, sent), (edge + 2)**2, mpi_real8, if_any(receiver), 0, &
                      direction(0, 0, received), (edge + 2)**2, mpi_real8, if_any(sender), 0, &
                      mpi_comm_world, mpi_status_ignore, error)
  end subroutine

  integer function if_any(neighbour)
    integer, intent(in) :: neighbour

    if_any = merge(neighbour, mpi_proc_null, neighbour >= 0 .and. neighbour < ranks)
  end function

  ! Sets the image of the direction, and returns their product.
  real(8) function apply_laplacian() result(total)
    integer :: y, z

    total = 0
    do z = 1, planes
      do y = 1, edge
        image(:, y, z) = 6*direction(1:edge, y, z) &
                         - direction(0:edge - 1, y, z) - direction(2:edge + 1, y, z) &
                         - direction(1:edge, y - 1, z) - direction(1:edge, y + 1, z) &
                         - direction(1:edge, y, z - 1) - direction(1:edge, y, z + 1)
        total = total + dot_product(image(:, y, z), direction(1:edge, y, z))
      end do
    end do
  end function

  ! Moves the solution along the direction, and returns the squares of the new residual.
  real(8) function advance(distance) result(total)
    real(8), intent(in) :: distance
    integer :: z

    total = 0
    do z = 1, planes
      solution(:, :, z) = solution(:, :, z) + distance*direction(1:edge, 1:edge, z)
      residual(:, :, z) = residual(:, :, z) - distance*image(:, :, z)
      total = total + sum(residual(:, :, z)**2)
    end do
  end function

end program
