! ranks leak|window|node_window MIB: each rank holds that much, until all have it.
program ranks
  use, intrinsic :: iso_c_binding
  use mpi
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      import :: c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  character(16) :: kind, word
  integer :: mib, step, piece, window, error
  integer(mpi_address_kind) :: bytes
  type(c_ptr) :: start
  real(8), pointer, volatile :: shared(:, :), leaked(:)

  call mpi_init(error)
  call get_command_argument(1, kind)
  call get_command_argument(2, word)
  read (word, *) mib
  bytes = mib*1048576_8
  if (kind == 'window') call mpi_win_allocate(bytes, 1, mpi_info_null, mpi_comm_world, start, window, error)
  if (kind == 'node_window') call mpi_win_allocate_shared(bytes, 1, mpi_info_null, mpi_comm_world, start, window, error)
  if (kind /= 'leak') call c_f_pointer(start, shared, [131072, mib])
  do step = 1, mib
    if (kind /= 'leak') shared(:, step) = step
    do piece = 1, merge(128, 0, kind == 'leak')
      allocate (leaked(1024))
      leaked = step
    end do
    call usleep(5000)
  end do
  call mpi_barrier(mpi_comm_world, error)
  call usleep(700000)
  call mpi_barrier(mpi_comm_world, error)
  if (kind /= 'leak') call mpi_win_free(window, error)
  call mpi_finalize(error)
end program
