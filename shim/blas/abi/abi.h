/*
 * How a BLAS or LAPACK call arrives and is passed on: its arguments, the table of routines
 * (routines.h), and the binding to the real library. This folder owns the bindings. Making one asks
 * the loader, so that is never done under a lock.
 */
#ifndef SPILLWAY_BLAS_ABI_ABI_H
#define SPILLWAY_BLAS_ABI_ABI_H

#include "shim/blas/abi/routines.h"
#include "shim/blas/matrix/matrix.h"
#include "shim/loader/loader.h"
#include "shim/record/record.h"

/* ---- arguments ---- */
/* Reads a call's words as flags, sizes, numbers and matrices. */

enum convention { CONVENTION_FORTRAN, CONVENTION_CBLAS, CONVENTION_GFORTRAN };

/* How one library's symbol takes its arguments. */
struct dialect {
    const struct element *element;
    bool by_value; /* CBLAS */
    bool wide_integers;
};

/* Reads arguments in order, and checks them as the reference BLAS does. */
struct reader {
    void *const *first_word;
    void *const *word;
    const double *real;
    const struct element *element;
    bool by_value;
    bool wide_integers;
    bool row_major;
    bool bad;
};

/* CBLAS numbers its flags by tens: 101 is row-major, 111 to 113 are N, T and C, and so on. */
enum {
    CBLAS_ORDER = 101,
    CBLAS_TRANSPOSE = 111,
    CBLAS_UPLO = 121,
    CBLAS_DIAG = 131,
    CBLAS_SIDE = 141
};

static inline void *read_pointer(struct reader *reader)
{
    return *reader->word++;
}

/* As a branch, which costs a tiny call less than gathering flags does. */
static inline void require(struct reader *reader, bool condition)
{
    if (!UNLIKELY(!condition))
        return;
    reader->bad = true;
}

static inline char read_choice(struct reader *reader, const char letters[3], int32_t first_code)
{
    const void *word = read_pointer(reader);
    const uint32_t index = (uint32_t)(uintptr_t)word - (uint32_t)first_code;
    const char coded = (char)(index < 3 ? letters[index] : '\0');
    const char letter = (char)(reader->by_value ? coded : *(const char *)word & ~('a' - 'A'));
    if (__builtin_expect(letter == letters[0], true))
        return letters[0];
    require(reader, letter && (letter == letters[1] || letter == letters[2]));
    return letter;
}

static inline struct reader reader_of(struct dialect dialect, const struct arguments *arguments)
{
    struct reader reader = {.first_word = arguments->words,
                            .word = arguments->words,
                            .real = arguments->reals,
                            .element = dialect.element,
                            .by_value = dialect.by_value,
                            .wide_integers = dialect.wide_integers};
    if (reader.by_value)
        reader.row_major = read_choice(&reader, "RC", CBLAS_ORDER) == 'R';
    return reader;
}

static inline char read_transpose(struct reader *reader)
{
    return read_choice(reader, "NTC", CBLAS_TRANSPOSE);
}

/* For the routines that take only N and T in a real precision, and N and C in a complex one. */
static inline char read_adjoint(struct reader *reader)
{
    return read_choice(reader, reader->element->is_complex ? "NC" : "NT", 0);
}

/* A row-major matrix is a column-major one transposed, which swaps UPLO, and SIDE too. */
static inline char read_uplo(struct reader *reader)
{
    return read_choice(reader, reader->row_major ? "LU" : "UL", CBLAS_UPLO);
}

static inline char read_side(struct reader *reader)
{
    return read_choice(reader, reader->row_major ? "RL" : "LR", CBLAS_SIDE);
}

static inline char read_diagonal(struct reader *reader)
{
    return read_choice(reader, "NU", CBLAS_DIAG);
}

static inline int64_t integer_at(const void *address, bool wide)
{
    int64_t wide_value = 0;
    int32_t value = 0;
    if (wide)
        memcpy(&wide_value, address, sizeof wide_value);
    else
        memcpy(&value, address, sizeof value);
    return wide ? wide_value : value;
}

static inline int64_t read_integer(struct reader *reader)
{
    void *const *word = reader->word++;
    return integer_at(reader->by_value ? (const void *)word : *word, reader->wide_integers);
}

static inline int64_t read_size(struct reader *reader)
{
    const int64_t size = read_integer(reader);
    require(reader, size >= 0);
    return size;
}

/* Where the number is. CBLAS passes a real one by value. */
static inline const void *read_scalar(struct reader *reader, bool is_real)
{
    if (reader->by_value && (is_real || !reader->element->is_complex))
        return reader->real++;
    return read_pointer(reader);
}

/* A matrix's address and leading dimension, given its shape as the caller sees it. */
static inline struct view read_matrix(struct reader *reader, int64_t rows, int64_t columns)
{
    struct view view = {.base = read_pointer(reader),
                        .rows = reader->row_major ? columns : rows,
                        .columns = reader->row_major ? rows : columns,
                        .element_bytes = reader->element->bytes};
    view.leading = read_size(reader);
    require(reader, view.leading > 0 && view.leading >= view.rows);
    return view;
}

/* The same for one that is `rows` by `columns` once its flag is applied. */
static inline struct view read_operand(struct reader *reader, char flag, int64_t rows,
                                       int64_t columns)
{
    return read_matrix(reader, flag == 'N' ? rows : columns, flag == 'N' ? columns : rows);
}

/* ---- problem ---- */
/* The column-major problem that a routine reads a call into. */

/* Raise either as routines need. A small call does not pay for the places that it leaves empty. */
enum { PROBLEM_OPERANDS = 6, PROBLEM_EXTRAS = 10 };

/* LAPACK's WORK, RWORK and IWORK, which hold elements, real numbers and integers. */
enum work_kind { WORK_ELEMENTS, WORK_REALS, WORK_INTEGERS, WORK_KINDS };

/* All zeroes if the routine has no such array. */
struct work_array {
    void *base;
    size_t length_word; /* the index of its length among the arguments; its address comes before */
    int64_t length;
    int64_t least_length;
    /*
     * Set where the least length varies with the library's tuning. With less than this, and less
     * than its answer to a query, the library may refuse the call, so that runs whole.
     */
    int64_t safe_length;
};

/* Each routine uses the fields that it has arguments for. */
struct problem {
    int64_t m, n, k; /* as the caller gave them, for the record */
    uint64_t flops;  /* in real arithmetic; a complex precision does four times as many */
    union {
        struct view operands[PROBLEM_OPERANDS];
        struct {
            struct view a, b, c;
        };
    };
    union {
        bool writes[PROBLEM_OPERANDS];
        struct {
            bool writes_a, writes_b, writes_c;
        };
    };
    bool unsupported; /* valid, but in a layout that has no blocked form */
    char side, uplo, diagonal, transpose_a, transpose_b, job, second_job, range;
    int64_t increment_x, increment_y;
    const void *alpha, *beta;
    void *pivots, *info;
    struct work_array work[WORK_KINDS];
    void *const *words;           /* the call's, kept by a routine that passes some of them on */
    void *extras[PROBLEM_EXTRAS]; /* any other arguments, numbered by the routine's own file */
};

/* The last operand that is written. Blocks are counted in its columns. */
static inline struct view problem_result(const struct problem *problem)
{
    size_t index = PROBLEM_OPERANDS - 1;
    while (index > 0 && !problem->writes[index])
        index--;
    return problem->operands[index];
}

/* A work array and then its length, which has to be `least_length` or more, or -1 for a query. */
static inline void read_work(struct reader *reader, struct problem *problem, enum work_kind kind,
                             int64_t least_length)
{
    struct work_array *work = &problem->work[kind];
    work->base = read_pointer(reader);
    work->length_word = (size_t)(reader->word - reader->first_word);
    work->length = read_integer(reader);
    work->least_length = max_i64(1, least_length);
}

/* square*n*n + each*n + more, for an n that is not negative, or INT64_MAX if that is larger. */
static inline int64_t work_length(int64_t square, int64_t each, int64_t more, int64_t order)
{
    const uint64_t n = (uint64_t)order;
    const uint64_t length =
        add_u64(mul_u64(add_u64(mul_u64((uint64_t)square, n), (uint64_t)each), n), (uint64_t)more);
    return (int64_t)min_u64(length, INT64_MAX);
}

/* Whether the call only asks how long its work arrays should be. */
static inline bool problem_is_query(const struct problem *problem)
{
    bool is_query = false;
#pragma GCC unroll WORK_KINDS
    for (size_t kind = 0; kind < WORK_KINDS; kind++)
        is_query |= problem->work[kind].length == -1;
    return is_query;
}

static inline bool problem_lacks_work(const struct problem *problem)
{
    bool lacks = false;
#pragma GCC unroll WORK_KINDS
    for (size_t kind = 0; kind < WORK_KINDS; kind++)
        lacks |= problem->work[kind].length < problem->work[kind].least_length;
    return lacks;
}

/* ---- routine ---- */
/* What a routine's file provides. */

/* A real routine that a blocked one is built from. It is defined beside the code that calls it. */
struct kernel {
    const char *name;         /* without the precision's letter */
    const char *complex_name; /* if that differs, as hetrd does from sytrd */
    bool is_always_real;      /* a complex routine takes the s or d form of it */
    /*
     * For one that CBLAS has too, a letter for each argument: transpose, uplo, side, diagonal,
     * integer, matrix, number or real number. Others are taken to have arrays of integers.
     */
    const char *cblas_form;
};

enum { ROUTINE_KERNELS = 24 };

struct call;

typedef void problem_reader(struct reader *reader, struct problem *problem);

enum verdict { VERDICT_VALID, VERDICT_NO_RESULT, VERDICT_LARGE_QUERY, VERDICT_BAD_ARGUMENT };

struct routine {
    const char *name;
    /* Its arguments under the names that LAPACK gives them, from which a call can be made up. */
    const char *signature;
    const struct routine *described_as; /* instead of a signature: one with the same problem */
    const struct kernel *kernels[ROUTINE_KERNELS]; /* all that `run` may call */
    bool narrows_on_heap; /* the BLAS packs by columns, so blocks save memory even if none spills */
    bool is_lapack;
    bool is_only_counted; /* it has a name, and none of the functions below */
    /* Even a vendor's library has the reference code for it, which calls the BLAS by name. */
    bool is_never_optimised;
    problem_reader *read;
    /* All that a small call needs of `read`: see DEFINE_ROUTINE. */
    enum verdict (*measure)(const struct dialect *dialect, const struct arguments *arguments,
                            struct call_shape *shape);
    /*
     * What `run` keeps in memory however narrow its blocks are; NULL for nothing. A call whose
     * budget has no room for that and one block runs whole.
     */
    uint64_t (*kept_bytes)(const struct problem *problem);
    /* False if it could not start, and has changed nothing. */
    bool (*run)(struct call *call, const struct problem *problem);
};

/* A call whose operands take less is not planned. shim/blas/dispatch.c defines it. */
extern __attribute__((visibility("hidden"))) uint64_t small_call_bytes;

static inline enum verdict measure_with(problem_reader *read, struct dialect dialect,
                                        const struct arguments *arguments, struct call_shape *shape)
{
    struct problem problem = {0};
    struct reader reader = reader_of(dialect, arguments);
    read(&reader, &problem);
    if (reader.bad)
        return VERDICT_BAD_ARGUMENT;
    const bool is_query = problem_is_query(&problem);
    if (!is_query && problem_lacks_work(&problem))
        return VERDICT_BAD_ARGUMENT;
    shape->m = (uint64_t)problem.m;
    shape->n = (uint64_t)problem.n;
    shape->k = (uint64_t)problem.k;
    if (is_query) /* numpy's tell which matrices it is about to copy */
        return view_bytes(problem.a) < small_call_bytes ? VERDICT_NO_RESULT : VERDICT_LARGE_QUERY;
    uint64_t elements = 0;
    bool no_result = false;
#pragma GCC unroll PROBLEM_OPERANDS
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++) {
        elements = add_u64(elements, view_elements(problem.operands[i]));
        no_result = no_result || (problem.writes[i] && view_is_empty(problem.operands[i]));
    }
    shape->flops = problem.flops << (dialect.element->is_complex ? 2 : 0);
    shape->operand_bytes = mul_u64(elements, dialect.element->bytes);
    return no_result ? VERDICT_NO_RESULT : VERDICT_VALID;
}

/*
 * Defines NAME_routine, with the given fields, and with a `measure` that is made from its reader.
 * Compiled as one piece, the problem is never built, which halves what a tiny call pays. The
 * commonest dialect gets a copy with no tests for the others.
 */
#define DEFINE_ROUTINE(own_name, reader, runner, ...)                                              \
    static __attribute__((flatten)) enum verdict measure_##own_name(                               \
        const struct dialect *dialect, const struct arguments *arguments,                          \
        struct call_shape *shape)                                                                  \
    {                                                                                              \
        if (dialect->by_value || dialect->wide_integers)                                           \
            return measure_with(reader, *dialect, arguments, shape);                               \
        return measure_with(reader, (struct dialect){.element = dialect->element}, arguments,      \
                            shape);                                                                \
    }                                                                                              \
    const struct routine own_name##_routine = {.name = #own_name,                                  \
                                               .read = reader,                                     \
                                               .measure = measure_##own_name,                      \
                                               .run = runner,                                      \
                                               __VA_ARGS__}

static inline uint64_t volume(int64_t a, int64_t b, int64_t c)
{
    return mul_u64(mul_u64((uint64_t)a, (uint64_t)b), (uint64_t)c);
}

static inline uint64_t lu_flops(int64_t rows, int64_t columns)
{
    const int64_t shorter = min_i64(rows, columns);
    return volume(rows, columns, shorter) - volume(shorter, shorter, shorter) / 3;
}

/* ---- binding.c ---- */
/* Which real library an exported symbol stands for. With two loaded, that depends on the caller. */

/* One symbol in one library. It never changes or goes away, and keeps the library loaded. */
struct binding {
    any_function *real;
    any_function *own; /* the program's definition: `real`, unless the option `blas` is set */
    const struct routine *routine;
    struct dialect dialect;
    uint16_t record_id;
    bool has_kernels;
    any_function *kernels[ROUTINE_KERNELS]; /* in the order of the routine's list */
    unsigned kernels_by_value;              /* a bit for each that is a CBLAS routine */
    struct blas_probe probe;
};

/* What stands for the BLAS in a binding to one of gfortran's intrinsics. */
extern const struct blas_probe intrinsic_probe;

struct route;

struct symbol {
    const char *name;
    const struct routine *routine;
    const struct element *element;
    enum convention convention;
    struct spelling spelling;
    bool is_alias;                              /* one of MKL's other names, such as DGEMM */
    void *definition;                           /* if it stands for this one, whoever calls */
    const struct binding *_Atomic for_everyone; /* if its library came with the program */
    struct route *_Atomic routes;               /* otherwise, one for each calling object */
    struct symbol *next_provisional; /* among those whose `for_everyone` lasts until a dlopen() */
};

/*
 * Takes no lock once the caller is known. If no library has the symbol, it explains and exits, as
 * the loader would have. `fallback` holds the answer if there is no memory to keep it in.
 */
const struct binding *binding_for_caller(struct symbol *symbol, const void *caller,
                                         struct binding *fallback);

/* An object was unloaded, so another may come to have its addresses. */
void bindings_forget_callers(void);

/* An object is about to be loaded, and may ask for another version of a symbol. */
void bindings_expect_callers(void);

/* ---- providers.c ---- */
/* Which libraries do a routine's arithmetic when it runs in blocks. */

/* Whether an alias's definition is the routine. Any program may have a function called dgemm. */
bool provider_has_routine(const struct symbol *alias, struct definition definition);

enum { SYMBOL_NAME_BYTES = 32 };

struct symbol_name {
    char text[SYMBOL_NAME_BYTES];
};

/* The usual name of the symbol's routine, in another spelling. */
struct symbol_name symbol_respelled(const struct symbol *symbol, struct spelling spelling);

/* Keeps the definition's library loaded for good. */
void provider_keep(struct definition definition);

/* ---- small calls ---- */
/* The short way through for a call that is too small to plan. It is inline: nanoseconds count. */

/* What becomes of the calls that a real routine makes back into us. None of them is recorded. */
enum inner_calls {
    INNER_NONE,      /* this thread is not inside a routine */
    INNER_FORWARDED, /* the outer call has planned for them */
    INNER_PLANNED,   /* it could not */
    INNER_REJECTED   /* it has a bad argument. Its xerbla may never return to clear this */
};

struct nesting {
    enum inner_calls inner;
    const void *frame; /* the outer call's, or NULL: a shallower call is not inside it */
    any_function *real;
};

#define THIS_FRAME __builtin_frame_address(0)

/* shim/blas/dispatch.c defines it. */
extern __attribute__((visibility("hidden"))) _Thread_local struct nesting nesting;

static inline void nest(const struct binding *binding, enum inner_calls inner, const void *frame)
{
    nesting.inner = inner;
    nesting.frame = frame;
    nesting.real = binding->real;
}

/* The call that the function with this frame was called from inside, if any. */
static inline struct nesting nesting_around(const void *frame)
{
    return (uintptr_t)frame < (uintptr_t)nesting.frame ? nesting : (struct nesting){0};
}

static inline bool is_inside(struct nesting outer)
{
    return outer.frame && (outer.inner == INNER_FORWARDED || outer.inner == INNER_PLANNED);
}

static inline bool is_small(enum verdict verdict, const struct call_shape *shape)
{
    return verdict == VERDICT_NO_RESULT ||
           (verdict == VERDICT_VALID && shape->operand_bytes < small_call_bytes);
}

/* The symbol's binding, if it is known and this thread is in no routine. Otherwise NULL. */
static inline const struct binding *ready_binding(const struct symbol *symbol)
{
    const struct binding *binding =
        atomic_load_explicit(&symbol->for_everyone, memory_order_acquire);
    return binding && !nesting.frame && binding->probe.identity.integer_bytes != 0 ? binding : NULL;
}

/* Records and runs a small call. False, with nothing done, if it has to take the long way. */
static inline bool forward_small(const struct binding *binding, const struct arguments *arguments,
                                 struct call_shape shape, const void *frame)
{
    struct call_mark mark;
    shape.routine = binding->record_id;
    if (!record_untimed_begin(&mark, shape))
        return false;
    nest(binding, INNER_FORWARDED, frame);
    call_with(binding->real, arguments);
    nesting.frame = NULL;
    record_untimed_end(&mark);
    return true;
}

/* ---- substitute.c ---- */
/* The substitute: the library that the option `blas` puts in place of the program's own. */

/* Loads it once, if the option is set. If it can't serve, this explains and ends the process. */
void substitute_load(void);
bool substitute_is_loaded(void);

/* In the library or its dependencies. None if it is not loaded. */
struct definition substitute_find(const char *name);

/*
 * How it spells the routines that can stand in for those of this spelling and width of integers. If
 * it has none, substitute_require(), which is for use before main, ends the process.
 * substitute_spelling() warns once and gives NULL, as it does for a width of 0, an unknown one.
 */
const struct spelling *substitute_require(struct spelling spelling, uint32_t integer_bytes);
const struct spelling *substitute_spelling(struct spelling spelling, uint32_t integer_bytes);

/* Has it report bad arguments to the program's handler, which is called `name`. */
void substitute_report_to(const char *name, void *handler);

#endif
