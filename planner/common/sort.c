#include "planner/common/common.h"

#include <stdbool.h>

static bool is_before(struct keyed a, struct keyed b)
{
    return a.key < b.key || (a.key == b.key && a.value < b.value);
}

static void sift_down(struct keyed *heap, size_t count, size_t at, struct keyed item)
{
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_before(heap[child], heap[child + 1]);
        if (!is_before(item, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

void sort_keyed(struct keyed *items, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        sift_down(items, count, at, items[at]);
    while (count-- > 1) {
        const struct keyed last = items[count];
        items[count] = items[0];
        sift_down(items, count, 0, last);
    }
}
