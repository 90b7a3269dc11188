-- Each of sysbench's threads has a LuaJIT of its own, whose table grows with every event.
local rows = {}

function event()
    for _ = 1, 1000 do
        rows[#rows + 1] = { #rows, "row " .. #rows % 1000, 3, 4, 5, 6, 7, 8, 9, 10 }
    end
    return #rows >= 300000
end

function thread_done()
    local sum = 0
    for _, row in ipairs(rows) do
        sum = (sum * 31 + row[1] + row[2]:byte(-1)) % 1000000007
    end
    io.write(sum .. "\n")
end
