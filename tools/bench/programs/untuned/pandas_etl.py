"""pandas_etl.py SALES: joins sales to their shops, summarises them by group, and sorts them."""

import sys

import numpy
import pandas

sale_count = int(sys.argv[1])
shop_count = sale_count // 18
random = numpy.random.default_rng(1)
sales = pandas.DataFrame(
    {
        "shop": random.integers(shop_count, size=sale_count),
        "day": random.integers(365, size=sale_count),
        "price": random.random(sale_count),
    }
)
shops = pandas.DataFrame(
    {
        "shop": numpy.arange(shop_count),
        "district": random.integers(200, size=shop_count),
        "rate": random.random(shop_count),
    }
)
joined = pandas.merge(sales, shops, on="shop")
joined["tax"] = joined["price"] * joined["rate"]
daily = joined.groupby(["district", "day"])["tax"].agg(["mean", "std"])
joined = joined.sort_values("tax")
# A group of one sale has no deviation.
print("answer", numpy.nansum(daily.to_numpy()), joined["shop"].iloc[::100_000].mean())
