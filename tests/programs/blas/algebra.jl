# Products, a solve and an eigenproblem, each checked by its residual.
using LinearAlgebra
n = 300
a = [1 / (1 + abs(i - j)) for i in 1:n, j in 1:n]
b = [cos(i + 2.0j) + sin(i * j) * im for i in 1:n, j in 1:n]
c = a * real(b)
values, vectors = eigen(Symmetric(a))
errors = [
    c[5, 7] - sum(a[5, :] .* real(b[:, 7])),
    (b * b)[5, 7] - sum(b[5, :] .* b[:, 7]),
    norm(lu(a) \ c - real(b)),
    norm(a * vectors - vectors .* values'),
]
println(maximum(abs, errors) < 1e-8 ? "all right" : errors)
