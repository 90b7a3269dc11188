# cholmod.R EDGE: factors a random field's precision on a cube by supernodes, and solves 4 times.
suppressPackageStartupMessages(library(Matrix))
edge <- as.integer(commandArgs(trailingOnly = TRUE)[1])
points <- edge^3
set.seed(1)
line <- bandSparse(edge, k = c(0, 1), diagonals = list(rep(2, edge), rep(-1, edge - 1)),
                   symmetric = TRUE)
same <- Diagonal(edge)
across <- function(x, y, z) kronecker(kronecker(x, y), z)
precision <- forceSymmetric(across(line, same, same) + across(same, line, same) +
                            across(same, same, line) + Diagonal(x = runif(points)))
root <- Cholesky(precision, super = TRUE)
fields <- solve(root, matrix(rnorm(4 * points), points, 4))
cat("answer", sprintf("%.15g", sum(fields^2)), "\n")
