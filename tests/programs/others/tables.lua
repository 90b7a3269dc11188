-- Tables and strings, made in loops that a JIT compiles. Any Lua from 5.1 on runs this.
-- Few of the strings differ, since Lua looks each one up at a random place, which would thrash.
local rows = {}
for i = 1, 400000 do
    rows[i] = { i, i * 0.5, "row " .. i % 1000, 4, 5, 6, 7, 8, 9, 10, 11, 12 }
end
-- Compiled code that calls malloc leaves frames on the stack that no unwinder knows.
local has_ffi, ffi = pcall(require, "ffi")
local sum = 0
if has_ffi then
    ffi.cdef("void *malloc(size_t); void free(void *);")
    for i = 1, 2000 do
        local block = ffi.cast("int *", ffi.C.malloc(i % 2 == 0 and 2 ^ 21 or 2 ^ 16))
        block[i] = i
        sum = sum + block[i]
        ffi.C.free(block)
    end
end
for i = 1, #rows, 2 do
    rows[i][3] = rows[i][3] .. "!"
end
collectgarbage()
for _, row in ipairs(rows) do
    sum = (sum * 31 + row[1] + #row[3] + row[3]:byte(-1)) % 1000000007
end
io.write(string.format("%d\n", sum))
