! mpirun pdgesv N random|dominant: solves a dense system of order N with ScaLAPACK. Its solution is
! all ones. A random matrix needs a row swap at almost every step; a dominant diagonal needs none.
program distributed_solve
   use iso_fortran_env, only: int64, dp => real64
   implicit none
   integer, parameter :: nb = 192
   integer, external :: numroc, indxl2g
   real(dp), allocatable :: a(:, :), x(:)
   integer, allocatable :: pivots(:), row_of(:)
   integer :: n, rank, ranks, grid, grid_rows, grid_columns, my_row, my_column, rows, columns
   integer :: a_layout(9), x_layout(9), diagonal, info, i, j
   real(dp) :: total(1)
   character(16) :: argument

   call get_command_argument(1, argument)
   read (argument, *) n
   call get_command_argument(2, argument)
   diagonal = merge(n, 0, argument == 'dominant')
   call blacs_pinfo(rank, ranks)
   grid_rows = merge(2, 1, ranks >= 4 .and. mod(ranks, 2) == 0)
   grid_columns = ranks/grid_rows
   call blacs_get(-1, 0, grid)
   call blacs_gridinit(grid, 'R', grid_rows, grid_columns)
   call blacs_gridinfo(grid, grid_rows, grid_columns, my_row, my_column)
   rows = numroc(n, nb, my_row, 0, grid_rows)
   columns = numroc(n, nb, my_column, 0, grid_columns)
   call descinit(a_layout, n, n, nb, nb, 0, 0, grid, max(1, rows), info)
   call descinit(x_layout, n, 1, nb, nb, 0, 0, grid, max(1, rows), info)

   allocate (a(rows, columns))
   allocate (x(rows), source=0.0_dp)
   allocate (pivots(rows + nb))
   row_of = [(indxl2g(i, nb, my_row, 0, grid_rows), i=1, rows)]
   do j = 1, columns
      a(:, j) = coefficient(row_of, indxl2g(j, nb, my_column, 0, grid_columns))
      x = x + a(:, j)
   end do
   call dgsum2d(grid, 'Row', ' ', rows, 1, x, max(1, rows), -1, -1)

   call pdgesv(n, 1, a, 1, 1, a_layout, pivots, x, 1, 1, x_layout, info)
   if (info /= 0) error stop 'pdgesv failed'
   if (my_column == 0) then
      if (.not. all(abs(x - 1) < 1e-6_dp)) error stop 'wrong answer'
      total = sum(x)
      call dgsum2d(grid, 'Column', ' ', 1, 1, total, 1, -1, -1)
      if (my_row == 0) print '(a, f0.4)', 'answer ', total
   end if
   call blacs_gridexit(grid)
   call blacs_exit(0)
contains
   elemental real(dp) function coefficient(row, column)
      integer, intent(in) :: row, column
      integer(int64), parameter :: prime = 2147483647
      integer(int64) :: h
      h = mod(row*1000003_int64 + column*998244353_int64, prime)
      h = ieor(h, ishft(h, -13))
      coefficient = real(mod(h*h, prime), dp)/prime - 0.5_dp + merge(diagonal, 0, row == column)
   end function
end program
