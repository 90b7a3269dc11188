-- SQLite fills a database in memory, takes a change back and checks its pages.
CREATE TABLE rows (i INTEGER PRIMARY KEY, name TEXT);
INSERT INTO rows SELECT value, printf('%0200d', value * 7919) FROM generate_series(1, 350000);
BEGIN;
DELETE FROM rows WHERE i < 50000;
ROLLBACK;
SELECT count(*), sum(substr(name, -6)) FROM rows;
PRAGMA quick_check;
