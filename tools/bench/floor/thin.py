"""thin.py TRACE ROOM_UNITS RESULT: shortens a trace, so that the tests can keep it.

A loop over a few more units than the tracer keeps open fills a trace with hits. This keeps every
free and every event that LRU would miss in the room. Of the hits, it keeps each unit's first read
and first write in every stretch of misses, so hot units still show as hot.
"""

import array
import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from pathlib import Path

# As in trace.h.
HEADER_WORDS, ACTION_BITS, FREE = 2, 2, 2
STRETCH_MISSES = 64


def thinned(events: Iterable[int], room_units: int) -> Iterator[int]:
    # For each resident unit, the events that have been kept in this stretch.
    residents: OrderedDict[int, set[int]] = OrderedDict()
    misses = 0
    for event in events:
        unit, action = divmod(event, 1 << ACTION_BITS)
        if action == FREE:
            residents.pop(unit, None)
            yield event
            continue
        if unit not in residents:
            if len(residents) == room_units:
                residents.popitem(last=False)
            misses += 1
            if misses % STRETCH_MISSES == 0:
                for kept in residents.values():
                    kept.clear()
            residents[unit] = set()
        residents.move_to_end(unit)
        if event not in residents[unit]:
            residents[unit].add(event)
            yield event


if __name__ == "__main__":
    words = array.array("I", Path(sys.argv[1]).read_bytes())
    words[HEADER_WORDS:] = array.array("I", thinned(words[HEADER_WORDS:], int(sys.argv[2])))
    Path(sys.argv[3]).write_bytes(words.tobytes())
