# Many small vectors, and a forked worker that reads them.
rows <- lapply(1:60000, function(i) i + numeric(200))
checksum <- function() sum(vapply(rows, sum, 0))
child <- parallel::mccollect(parallel::mcparallel(checksum()))
cat(format(c(child[[1]], checksum()), digits = 15), "\n")
