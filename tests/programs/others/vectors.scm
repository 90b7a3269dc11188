;;; Vectors and strings, for Guile's conservative collector and for Chez Scheme's copying one.
(define (make-rows count)
  (do ((i 0 (+ i 1))
       (rows '() (cons (make-vector 40 (number->string i)) rows)))
      ((= i count) rows)))

(define (checksum rows sum)
  (if (null? rows)
      sum
      (checksum (cdr rows)
                (modulo (+ (* sum 31) (string->number (vector-ref (car rows) 39))) 1000000007))))

(display (checksum (make-rows 250000) 0))
(newline)
