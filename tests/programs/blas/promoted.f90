! Its own SGEMM and SGETRF, for compiling with -fdefault-real-8. Their numbers then take 8 bytes.
program promoted
   real :: a(2, 2) = 2, c(2, 2) = -1
   integer :: pivots(2), info
   call sgemm('N', 'N', 2, 2, 2, 1.0, a, 2, a, 2, 0.0, c, 2)
   call sgetrf(2, 2, c, 2, pivots, info)
   print *, c, info
end program

subroutine sgemm(trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
   character :: trans_a, trans_b
   real :: a(lda, *), b(ldb, *), c(ldc, *)
   c(:m, :n) = alpha*matmul(a(:m, :k), b(:k, :n)) + beta*c(:m, :n)
end subroutine

subroutine sgetrf(m, n, a, lda, pivots, info)
   real :: a(lda, *)
   integer :: pivots(*)
   info = 0
   do j = 1, min(m, n)
      pivots(j) = j
      a(j + 1:m, j) = a(j + 1:m, j)/a(j, j)
   end do
end subroutine
