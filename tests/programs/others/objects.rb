# Strings made on a fiber's own stack, a compaction, and a fork.
require "zlib"

maker = Fiber.new { Fiber.yield(Array.new(300_000) { |i| [i, "row #{i} " * 16] }) }
rows = maker.resume
GC.compact
checksum = -> { rows.reduce(0) { |sum, row| Zlib.crc32(row[1], sum) } }
Process.wait(fork { exit!(checksum.call % 100) })
puts "#{$?.exitstatus} #{checksum.call}"
