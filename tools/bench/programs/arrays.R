# Rscript arrays.R product|crossprod|solve|chol N: one operation on matrices of order N.

work <- commandArgs(TRUE)[1]
n <- as.numeric(commandArgs(TRUE)[2])
set.seed(1)

random <- function(rows, columns) {
  values <- runif(rows * columns)
  dim(values) <- c(rows, columns)
  values
}

say <- function(text) {
  writeLines(text)
  flush(stdout())
}

a <- random(if (work == "crossprod") 2 * n else n, n)
b <- random(n, if (work == "product") n else 100)
if (work == "chol") a[cbind(1:n, 1:n)] <- n

say("begin")
result <- switch(work,
  product = a %*% b,
  crossprod = crossprod(a),
  solve = solve(a, b),
  chol = chol(a),
  stop("unknown work")
)
say("end")

say(sprintf("answer %.17g", sum(abs(result %*% runif(ncol(result))) * runif(nrow(result)))))
