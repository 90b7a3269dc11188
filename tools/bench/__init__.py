"""The benchmarks: `make bench`, or `python3 -m tools.bench --help` from the top folder."""
