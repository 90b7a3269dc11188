C     FORTRAN 77 WITH ITS MATRICES IN COMMON: IT NEVER ALLOCATES.
C     FORMS C = A*B, THEN SOLVES A*X = C FOR A TENTH OF THE COLUMNS,
C     WHICH MUST GIVE B AGAIN. COMPILE WITH -cpp -DORDER=N.
      PROGRAM STATIC
      INTEGER N, NRHS
      PARAMETER (N = ORDER, NRHS = N / 10)
      DOUBLE PRECISION A, B, C, TOTAL
      INTEGER IPIV(N), ISEED(4), INFO, I, J
      COMMON /WORK/ A(N, N), B(N, N), C(N, N)
      DATA ISEED /1, 2, 3, 5/
      DO 10 J = 1, N
         CALL DLARNV(2, ISEED, N, A(1, J))
         CALL DLARNV(2, ISEED, N, B(1, J))
   10 CONTINUE
      WRITE (6, '(A)') 'begin'
      CALL FLUSH(6)
      CALL DGEMM('N', 'N', N, N, N, 1D0, A, N, B, N, 0D0, C, N)
      CALL DGETRF(N, N, A, N, IPIV, INFO)
      IF (INFO .NE. 0) STOP 1
      CALL DGETRS('N', N, NRHS, A, N, IPIV, C, N, INFO)
      WRITE (6, '(A)') 'end'
      CALL FLUSH(6)
      TOTAL = 0
      DO 30 J = 1, N
         DO 20 I = 1, N
            TOTAL = TOTAL + ABS(C(I, J))
            IF (J .GT. NRHS) GO TO 20
            IF (.NOT. ABS(C(I, J) - B(I, J)) .LE. 1D-6) STOP 2
   20    CONTINUE
   30 CONTINUE
      WRITE (6, '(A, E24.16)') 'answer ', TOTAL
      END
