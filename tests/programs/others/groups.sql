-- DuckDB fills a table in memory, changes it and scans it, on two threads.
SET threads = 2;
CREATE TABLE rows AS
    SELECT i, i % 101 AS key, repeat('row ' || i, 4) AS name FROM range(1500000) t(i);
UPDATE rows SET key = 0 WHERE i % 1000 = 0;
SELECT key % 5 AS class, sum(i), bit_xor(hash(name)) FROM rows GROUP BY class ORDER BY class;
