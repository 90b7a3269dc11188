# dense.R WORK ROWS COLUMNS: one decomposition or fit of a random matrix.
words <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(words[2])
set.seed(1)
x <- matrix(runif(rows * as.integer(words[3]), -1, 1), rows)
answer <- switch(words[1],
  eigen = with(eigen(x, symmetric = TRUE), c(mean(abs(values)), sum(abs(vectors[, 1])))),
  prcomp = with(prcomp(x), c(mean(sdev), sum(abs(rotation[, 1])))),
  pivoted = sum(abs(diag(qr(x, LAPACK = TRUE)$qr))),
  lm = sum(abs(coef(lm(rnorm(rows) ~ x)))),
  chol2inv = {
    x[cbind(seq_len(rows), seq_len(rows))] <- 2 * sqrt(rows)
    sum(abs(chol2inv(chol(x))[, 1]))
  }
)
cat("answer", sprintf("%.15g", answer), "\n")
