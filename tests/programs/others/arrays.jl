# Small arrays on Julia's own heap, large ones from malloc, and a call to the BLAS that it bundles.
using LinearAlgebra

function main()
    rows = [fill(i, 120) for i in 1:150_000]
    columns = [fill(Float64(i), 500_000) for i in 1:40]
    GC.gc()
    square = [Float64((i * j) % 7) for i in 1:300, j in 1:300]
    println(sum(sum, rows), " ", sum(sum, columns), " ", tr(square * square))
end

main()
