# prcomp.R ROWS COLUMNS: finds the principal components of a tall matrix, by dgesdd.
shape <- as.integer(commandArgs(trailingOnly = TRUE))
set.seed(1)
samples <- matrix(rnorm(shape[1] * shape[2]), shape[1], shape[2])
related <- seq_len(min(50, shape[2]))
samples[, related] <- samples[, related] + 2 * rnorm(shape[1])
components <- prcomp(samples, scale. = TRUE)
answer <- c(sum(head(components$sdev, 20)), mean(abs(components$x[, 1])))
cat("answer", sprintf("%.15g", answer), "\n")
