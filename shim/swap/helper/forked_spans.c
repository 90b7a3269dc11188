#include "shim/swap/helper/internal.h"

struct forked_span {
    struct keyed span;
    uint64_t token; /* that the children who can see it hold */
};

static struct forked {
    struct helper_list by_token;
    struct helper_list spans;
} forked;

void forked_spans_prepare(void)
{
    forked = (struct forked){0};
    fork_token_prepare();
}

void spans_join(struct helper_list *spans)
{
    struct keyed *list = spans->items;
    size_t kept = 0;
    sort_keyed(list, spans->count);
    for (size_t i = 0; i < spans->count; i++) {
        if (kept > 0 && list[i].key <= list[kept - 1].value)
            list[kept - 1].value = max_u64(list[kept - 1].value, list[i].value);
        else
            list[kept++] = list[i];
    }
    spans->count = kept;
}

size_t spans_first_after(const struct helper_list *spans, uint64_t place)
{
    const struct keyed *list = spans->items;
    size_t low = 0;
    for (size_t high = spans->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (list[middle].value <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void forget_children_gone(void)
{
    struct forked_span *list = forked.by_token.items;
    size_t kept = 0;
    uint64_t token = UNBOUNDED;
    bool is_held = false;
    for (size_t i = 0; i < forked.by_token.count; i++) {
        is_held = list[i].token == token ? is_held : fork_token_is_held(list[i].token);
        token = list[i].token;
        if (is_held)
            list[kept++] = list[i];
    }
    forked.by_token.count = kept;
}

bool forked_spans_update(struct helper_list *visible)
{
    spans_join(visible);
    const size_t most = forked.by_token.count + visible->count + 1;
    if (!helper_list_reserve(&forked.by_token, most, sizeof(struct forked_span)) ||
        !helper_list_reserve(&forked.spans, most, sizeof(struct keyed)))
        return false;
    struct forked_span *list = forked.by_token.items;
    const uint64_t token = fork_token_renew();
    for (size_t i = 0; i < visible->count; i++)
        list[forked.by_token.count++] =
            (struct forked_span){((const struct keyed *)visible->items)[i], token};
    forget_children_gone();
    for (size_t i = 0; i < forked.by_token.count; i++)
        ((struct keyed *)forked.spans.items)[i] = list[i].span;
    forked.spans.count = forked.by_token.count;
    spans_join(&forked.spans);
    return true;
}

const struct helper_list *forked_spans(void)
{
    return &forked.spans;
}
