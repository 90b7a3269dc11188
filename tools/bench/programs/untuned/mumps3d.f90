! mumps3d EDGE: factors a shifted Laplacian on a cube as L D L' with sequential MUMPS, and solves.
program mumps3d
  implicit none
  include 'dmumps_struc.h'
  integer, parameter :: world = -987654, general_symmetric = 2, pord_ordering = 4
  integer, parameter :: initialise = -1, analyse_factor_solve = 6
  type(dmumps_struc) :: solver
  character(16) :: argument
  integer :: edge, point, axis

  call get_command_argument(1, argument)
  read (argument, *) edge

  solver%comm = world
  solver%par = 1
  solver%sym = general_symmetric
  solver%job = initialise
  call dmumps(solver)
  solver%icntl(2:3) = 0 ! no diagnostics or statistics
  solver%icntl(4) = 1   ! only errors
  solver%icntl(7) = pord_ordering

  solver%n = edge**3
  solver%nnz = 0
  allocate (solver%irn(4*solver%n), solver%jcn(4*solver%n), solver%a(4*solver%n))
  allocate (solver%rhs(solver%n))
  do point = 1, solver%n
    call add_entry(point, point, 6.1d0 + sin(real(point, 8))/10)
    do axis = 0, 2
      if (mod((point - 1)/edge**axis, edge) > 0) call add_entry(point, point - edge**axis, -1d0)
    end do
    solver%rhs(point) = cos(point/1000d0)
  end do

  solver%job = analyse_factor_solve
  call dmumps(solver)
  if (solver%infog(1) < 0) error stop 'MUMPS failed'
  print '(a, es24.16)', 'answer ', norm2(solver%rhs)

contains

  subroutine add_entry(row, column, coefficient)
    integer, intent(in) :: row, column
    real(8), intent(in) :: coefficient

    solver%nnz = solver%nnz + 1
    solver%irn(solver%nnz) = row
    solver%jcn(solver%nnz) = column
    solver%a(solver%nnz) = coefficient
  end subroutine

end program
