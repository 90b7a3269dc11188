! stack_arrays ORDER: a product of automatic arrays, which -Ofast puts on the stack, as ifort does.
program stack_arrays
  implicit none
  character(16) :: argument
  integer :: order

  call get_command_argument(1, argument)
  read (argument, *) order
  call multiply(order)

contains

  subroutine multiply(n)
    integer, intent(in) :: n
    real(8) :: a(n, n), b(n, n), c(n, n)
    integer :: row, column

    do column = 1, n
      do row = 1, n
        a(row, column) = mod(7*row + 3*column, 11) - 5
        b(row, column) = mod(5*row + column, 13) - 6
      end do
    end do
    call dgemm('N', 'N', n, n, n, 1d0, a, n, b, n, 0d0, c, n)
    print '(a, es24.16)', 'answer ', sum(abs(c))
  end subroutine

end program
