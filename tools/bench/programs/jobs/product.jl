# product.jl ORDER: a product and a solve, which Julia sends through libblastrampoline.
using LinearAlgebra

function main(order)
    left = [1 / (1 + abs(row - column)) for row in 1:order, column in 1:order]
    right = [cos(row + 2.0 * column) for row in 1:order, column in 1:order]
    product = left * right
    solution = lu!(left) \ product[:, 7]
    norm(solution - right[:, 7]) < 1e-8 || error("wrong solution")
    println("answer ", sum(abs, product))
end

main(parse(Int, ARGS[1]))
