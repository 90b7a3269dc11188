;;; Vectors on the heap, and text in a buffer.  -*- lexical-binding: t -*-
(setq gc-cons-threshold (* 32 1024 1024))
(let (rows)
  (dotimes (i 200000)
    (push (make-vector 40 (format "row %d\n" i)) rows))
  (garbage-collect)
  (with-temp-buffer
    (dolist (row rows)
      (insert (aref row 39)))
    (princ (md5 (current-buffer)))))
