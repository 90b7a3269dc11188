#include "shim/blas/kernels/kernels.h"

struct best_lengths work_query(const struct call *call, const struct problem *problem,
                               const struct arguments *arguments)
{
    struct best_lengths lengths = {0};
    static const int64_t asking = -1;
    bool has_work = false;
    void *words[MOST_WORDS];
    memcpy(words, arguments->words, arguments->count * sizeof *words);
    for (size_t kind = 0; kind < WORK_KINDS; kind++) {
        const size_t length_word = problem->work[kind].length_word;
        if (length_word == 0)
            continue;
        words[length_word - 1] = &lengths.of[kind];
        words[length_word] = WORD(&asking);
        has_work = true;
    }
    if (has_work) {
        opening_begin(OPENING_FOR_LIBRARY);
        call_with(call->binding->real, &(struct arguments){words, arguments->count, NO_REALS});
        opening_end();
    }
    return lengths;
}

bool work_is_ample(const struct call *call, const struct problem *problem,
                   const struct best_lengths *lengths)
{
    const struct work_array *work = &problem->work[WORK_ELEMENTS];
    return work->length >= work->safe_length ||
           (double)work->length >= real_get(call->element, &lengths->of[WORK_ELEMENTS], 0);
}

void work_store_lengths(const struct call *call, const struct problem *problem,
                        const struct best_lengths *lengths)
{
    const size_t entry_bytes[WORK_KINDS] = {[WORK_ELEMENTS] = call->element->bytes,
                                            [WORK_REALS] = element_real(call->element)->bytes,
                                            [WORK_INTEGERS] = integer_bytes(call)};
    for (size_t kind = 0; kind < WORK_KINDS; kind++)
        if (problem->work[kind].length_word != 0)
            memcpy(problem->work[kind].base, &lengths->of[kind], entry_bytes[kind]);
}
