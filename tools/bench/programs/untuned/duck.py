"""duck.py VISITS: a hash join, a grouping with many groups and a window, in DuckDB's memory."""

import sys

import duckdb

visits = int(sys.argv[1])
users = visits * 3 // 20
database = duckdb.connect()
database.execute(
    f"""CREATE TABLE visits AS
        SELECT range AS moment, CAST(hash(range) % {users} AS INTEGER) AS visitor,
               CAST(hash(range + 7) % 10000 AS INTEGER) AS page
        FROM range({visits})"""
)
database.execute(
    f"""CREATE TABLE users AS
        SELECT CAST(range AS INTEGER) AS visitor, CAST(hash(range + 1) % 1000 AS INTEGER) AS town
        FROM range({users})"""
)
((mean_total, groups),) = database.execute(
    """WITH totals AS (SELECT town, page, sum(moment) AS total
                       FROM visits JOIN users USING (visitor) GROUP BY town, page)
       SELECT avg(total), count(*) FROM totals"""
).fetchall()
((mean_weight,),) = database.execute(
    """WITH ranked AS (SELECT page, row_number() OVER (PARTITION BY visitor ORDER BY moment) AS nth
                       FROM visits)
       SELECT avg(nth * page) FROM ranked"""
).fetchall()
print("answer", mean_total, groups, mean_weight)
