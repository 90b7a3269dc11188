# Holds 400 MiB in arrays that are too small to spill, through collections, and prints their sum.
function total()
    records = Vector{Vector{Int}}()
    for i in 1:6400
        push!(records, fill(i, 8192))
        i % 50 == 0 && sleep(0.005)
    end
    GC.gc()
    return sum(sum, records)
end
println(total())
