"""objects.py COUNT: parses JSON records and indexes them. They lie in arenas from mmap."""

import collections
import json
import sys

TEMPLATE = '{"id":%d,"gene":"G%d","pos":[%d,%d],"q":%f}'

records = [
    json.loads(TEMPLATE % (i, i * 7919 % 50021, 3 * i, 5 * i, i % 997 / 9.97))
    for i in range(int(sys.argv[1]))
]
by_gene = collections.defaultdict(list)
for record in records:
    by_gene[record["gene"]].append(record)
print("answer", len(by_gene), sum(max(each["q"] for each in group) for group in by_gene.values()))
