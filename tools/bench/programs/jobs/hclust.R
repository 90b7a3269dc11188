# hclust.R POINTS: clusters by average linkage, with scattered reads of the table of distances.
count <- as.integer(commandArgs(trailingOnly = TRUE)[1])
set.seed(1)
points <- matrix(rnorm(count * 30), ncol = 30)
tree <- hclust(dist(points), "average")
cat("answer", sprintf("%.15g", sum(tree$height)), "\n")
