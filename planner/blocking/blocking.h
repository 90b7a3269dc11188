/*
 * The sizes of a blocked call's blocks and tiles, and the model of the machine that they are chosen
 * by. These are pure functions, which make no system call and read no clock. The caller owns all
 * state, and any thread may call them.
 */
#ifndef SPILLWAY_PLANNER_BLOCKING_BLOCKING_H
#define SPILLWAY_PLANNER_BLOCKING_BLOCKING_H

#include "planner/budget/budget.h"
#include "planner/common/common.h"

/* ---- blas identity ---- */
/* What a BLAS library is, as far as timings and workspace depend on it. */

struct blas_identity {
    char implementation[24]; /* a vendor's name, or libgfortran */
    char version[24];
    char architecture[24]; /* or the name of a back end that the program chooses */
    char threading[16];    /* "pthread", "openmp", "serial" or "unknown" */
    uint32_t threads;
    uint32_t integer_bytes; /* 4 or 8; 0 if it could not be told */
};

/* ---- machine.c ---- */
/* The speeds of a host. Tiles are chosen by them, and times are predicted from them. */

/* A field of 0 is not known. Only a machine with every field known can price anything. */
struct machine {
    double read_bytes_per_second;
    double write_bytes_per_second;
    double request_seconds;  /* what each request for a piece of a column takes, beyond its bytes */
    double flops_per_second; /* of a large dgemm */
};

/* The host that is assumed where nothing was measured: an NVMe disk and a few cores. */
struct machine machine_default(void);

/* `base`, with whatever `known` knows in place of its own. */
struct machine machine_override(struct machine base, struct machine known);

struct traffic {
    uint64_t read_bytes;
    uint64_t written_bytes;
};

/* In long runs, so with no time for requests. */
double machine_transfer_seconds(const struct machine *machine, struct traffic traffic);

double machine_request_seconds(const struct machine *machine, uint64_t requests);

/* At the speed of a large product. `type` is 's', 'd', 'c' or 'z'. */
double machine_arithmetic_seconds(const struct machine *machine, char type, double multiply_adds);

/* ---- padding ---- */
/*
 * Direct I/O moves whole units. If each column of a copy lies in its unit as it does in the file,
 * with a gap after it, the disk reaches it with no buffer between. That takes up to two units more.
 */

enum padding_unit { PADDING_NONE = 0, PADDING_TO_READ = 512, PADDING_TO_WRITE = 4096 };

static inline uint64_t most_padding_bytes(enum padding_unit unit)
{
    return UINT64_C(2) * unit;
}

static inline bool is_worth_padding(uint64_t column_bytes, enum padding_unit unit)
{
    return unit != PADDING_NONE && column_bytes >= 8 * most_padding_bytes(unit);
}

/* The most that one column of a copy takes. */
static inline uint64_t padded_bytes(uint64_t column_bytes, enum padding_unit unit)
{
    return add_u64(column_bytes,
                   is_worth_padding(column_bytes, unit) ? most_padding_bytes(unit) : 0);
}

/* The stride of a padded copy, where the file has columns `stride_bytes` apart. */
static inline uint64_t padded_stride_bytes(uint64_t column_bytes, uint64_t stride_bytes,
                                           enum padding_unit unit)
{
    return column_bytes + unit + (stride_bytes - column_bytes) % unit;
}

/* ---- width.c ---- */
/* The widest column block that a budget can pay for. */

struct estimate {
    uint64_t fixed_bytes; /* streamed panels and the BLAS's own workspace */
    uint64_t result_bytes_per_column;
    uint64_t temporary_bytes_per_column;
    uint64_t reusable_bytes_per_column;
    uint64_t packing_bytes_per_column;
    uint64_t packing_cap_bytes; /* packing stops growing here; 0 if it never does */
};

struct width_request {
    struct estimate estimate;
    uint64_t columns_left;
    uint64_t block_columns;   /* the option; 0 if unset */
    uint64_t profile_columns; /* a profile's preferred width; 0 if none */
    uint64_t earlier_columns; /* the shrink-only maximum; 0 if none */
};

/* Replaying width_plan() on `budget` and `request` gives the same plan. */
struct width_plan {
    struct budget budget;
    struct width_request request;
    uint64_t columns;
    uint64_t workspace_bytes;
    uint64_t process_peak_bytes;
    uint64_t policy_shortfall_bytes;
    uint64_t hard_shortfall_bytes;
    enum constraint limited_by;
};

uint64_t estimate_bytes(const struct estimate *estimate, uint64_t columns);

/* The part of that which the BLAS takes for packing. */
uint64_t estimate_packing_bytes(const struct estimate *estimate, uint64_t columns);

/*
 * The budget for a block that follows others of its pass. Our own threads make the budget sag a
 * little once a call has begun, and a slightly narrower block can cost a whole further pass over
 * the disk. So the reserve lends up to 1 MiB.
 */
struct budget budget_for_later_block(struct budget budget);

/*
 * The most that a routine may take if it can't run in blocks with less. The other choice is to
 * thrash, so that includes the reserve. Half of it still stays below a limit that kills.
 */
uint64_t budget_most_kept_bytes(struct budget budget);

/* False if fewer than one column is left. */
bool width_plan(const struct budget *budget, const struct width_request *request,
                struct width_plan *plan);

/* ---- tiles.c ---- */
/* Block and panel shapes for operands that live on disk, and the traffic that they cause. */

/* Tiles stay at least this large, whatever the budget, unless an option asks for less. */
#define TILE_FLOOR 256

/* Smaller blocks would read what streams past them again for almost no work. */
#define LEAST_BLOCK_BYTES (4 * MIB)

/* How a BLAS copies its operands before it multiplies. All zeroes if that takes no memory. */
struct blas_packing {
    uint64_t depth;             /* elements of each column of B */
    uint64_t bytes_per_thread;  /* if it packs every column, into buffers of this size */
    uint64_t length_per_thread; /* if it packs panels of this length, from B or from A */
};

/* What a BLAS takes for itself. */
struct blas_cost {
    uint64_t fixed_bytes;
    uint64_t packing_depth;     /* elements of each column that it packs at once */
    uint64_t packing_cap_bytes; /* the size of its buffers, or 0 if `packed_columns` sets that */
    uint64_t packed_columns;    /* the most that it packs at once */
    uint64_t packed_rows;       /* it may pack this many rows of A, to the same depth */
};

/* For a result with at most `rows` rows. */
struct blas_cost blas_cost_of(struct blas_packing packing, uint64_t threads,
                              uint64_t workspace_bytes_per_thread, uint64_t rows);

/* With no slack, the least growth in RSS would narrow the blocks and add a pass. */
uint64_t budget_less_slack(uint64_t budget_bytes);

/* A budget that is just a number. */
struct budget budget_of_bytes(uint64_t bytes);

/* The size of the fewest equal parts, none above `most`, that cover `total`. */
uint64_t even_part(uint64_t total, uint64_t most);

/* The plan's width, made even and at least `least_columns`, unless an option asked for it. */
uint64_t block_width(const struct width_plan *plan, uint64_t least_columns);

struct operand_traits {
    bool spilled;
    bool transposed;
    uint64_t span_bytes; /* what it takes to hold the operand where it lies */
};

/* C (m by n) := op(A) (m by k) * op(B) (k by n), plus C if `reads_c`. */
struct product_shape {
    uint64_t m, n, k;
    char type; /* 's', 'd', 'c' or 'z' */
    struct operand_traits a, b, c;
    bool reads_c;
};

/*
 * An operand whose stored columns run along the depth needs deep panels, or it is read in slivers.
 * To leave room for those, the other operand's panels can come in slices.
 */
enum slicing { SLICING_NONE, SLICING_A_BY_DEPTH, SLICING_B_BY_DEPTH, SLICING_B_BY_COLUMNS };

/* As in the JSON of `spillway plan`. */
const char *slicing_name(enum slicing slicing);

struct product_tiles {
    uint64_t rows;  /* of a tile of C */
    uint64_t depth; /* of the panels that stream past it */
    enum slicing slicing;
    uint64_t slice; /* the most depth, or columns, in one */
    enum padding_unit c_padding;
    bool pins_a; /* the whole operand stays resident */
    bool pins_b;
    bool overlaps_c;          /* two tiles of C take turns, so that one moves while one computes */
    struct estimate estimate; /* for width_plan() */
    uint64_t columns;         /* the width that the traffic below assumes */
    uint64_t read_bytes;
    uint64_t written_bytes;
    uint64_t awaited_read_bytes; /* of the reads and the writes, what no arithmetic hides */
    uint64_t awaited_written_bytes;
    uint64_t requests; /* for pieces of columns; long runs are not counted */
};

/*
 * The tiles that cost the machine least time within `budget_bytes`. `widest` is block_columns, or
 * 0. m and n are at least 1.
 */
struct product_tiles product_tiles_plan(const struct product_shape *shape, struct blas_cost blas,
                                        const struct machine *machine, uint64_t budget_bytes,
                                        uint64_t widest);

/*
 * The cost of a block of full columns, with `fixed_bytes` of panels or held factors beside it.
 * `result_bytes_per_column` is 0 for a block on the heap.
 */
struct estimate column_block_estimate(struct blas_cost blas, uint64_t rows, uint64_t element_bytes,
                                      uint64_t result_bytes_per_column, uint64_t fixed_bytes);

/* ---- columns.c ---- */
/* Blocks of full columns, with a factor that is held beside them or streams past in panels. */

struct column_blocks {
    struct blas_cost blas;
    uint64_t rows;
    uint64_t columns; /* of all the blocks together; at least 1 */
    uint64_t element_bytes;
    uint64_t bytes_per_column;    /* 0 for blocks on the heap */
    uint64_t pinned_bytes;        /* what stays beside them */
    uint64_t factor_column_bytes; /* 0 unless a factor streams */
};

/* The size of each of the factor's two panels. They give way where that saves a block. */
uint64_t panel_bytes_plan(const struct column_blocks *blocks, uint64_t budget_bytes);

struct estimate column_blocks_estimate(const struct column_blocks *blocks, uint64_t panel_bytes);

/* The narrowest block that is worth a pass over the factor. */
uint64_t least_block_columns(const struct column_blocks *blocks);

/* The widest panel of columns of `column_bytes` that fits in `panel_bytes`; at least 1. */
uint64_t panel_columns(uint64_t panel_bytes, uint64_t column_bytes);

/* Whether the right-hand sides of a solve are few enough to stay in memory while A is factored. */
bool rhs_stay_resident(uint64_t rhs_bytes, uint64_t budget_bytes);

/* ---- element ---- */
/* The four precisions, by the letter that starts a routine's name. */

#define ELEMENT_TYPES "sdcz"

static inline bool type_is_complex(char type)
{
    return type == 'c' || type == 'z';
}

static inline bool type_is_single(char type)
{
    return type == 's' || type == 'c';
}

static inline uint64_t type_bytes(char type)
{
    return (type_is_single(type) ? UINT64_C(4) : UINT64_C(8)) * (type_is_complex(type) ? 2 : 1);
}

/* The time of one multiplication and addition, in real double-precision flops. */
static inline double type_work(char type)
{
    return (type_is_single(type) ? 1.0 : 2.0) * (type_is_complex(type) ? 4 : 1);
}

/* ---- predict.c ---- */
/* The time of a call, from its arithmetic, its disk traffic and a host's rates. */

struct arithmetic {
    char type;    /* 's', 'd', 'c' or 'z' */
    double flops; /* as if the precision were real */
    bool is_product;
};

struct disk_work {
    struct traffic traffic;
    struct traffic awaited; /* the part of it that no arithmetic hides */
    uint64_t requests;      /* for pieces of a product's columns */
};

double predict_seconds_in_memory(const struct machine *machine, struct arithmetic arithmetic);

/* `seconds_in_memory` may come from predict_seconds_in_memory(), or from a measurement. */
double predict_seconds(const struct machine *machine, const struct disk_work *work,
                       double seconds_in_memory);

/* ---- profile.c ---- */
/* What `spillway calibrate` measured on a host, and which part of it applies to a call. */

#define PROFILE_FORMAT 1
#define PROFILE_MOST_DISKS 16
#define PROFILE_MOST_PREFERENCES 256

/* What a BLAS takes for itself when no profile says. */
#define DEFAULT_WORKSPACE_BYTES_PER_THREAD (2 * MIB)

struct profile_shape {
    char operation[8]; /* "gemm" */
    char type;         /* 's', 'd', 'c' or 'z' */
    char layout[5];    /* the routine's flags in order and upper case: "NT" */
    uint64_t rows;
    uint64_t inner;
    uint64_t columns;
};

struct preference {
    struct profile_shape shape;
    uint64_t preferred_columns; /* all of the shape's, if no block beat the whole call */
    uint64_t preferred_workspace_bytes;
    char source[64]; /* where the shape came from: "built-in", or "record" and a file's name */
};

struct profile_disk {
    char folder[1024];
    uint64_t read_bytes_per_second;
    uint64_t write_bytes_per_second;
    uint64_t request_ns; /* 0 if it was not measured */
};

/* What a disk's measurements say of the machine. NULL says nothing. */
struct machine profile_disk_speeds(const struct profile_disk *disk);

struct profile {
    struct blas_identity blas;
    uint64_t workspace_bytes_per_thread;
    uint64_t flops_per_second; /* of a large dgemm */
    size_t disk_count;
    size_t preference_count;
    struct profile_disk disks[PROFILE_MOST_DISKS];
    struct preference preferences[PROFILE_MOST_PREFERENCES];
};

enum profile_fit {
    PROFILE_APPLIES,
    PROFILE_OTHER_IMPLEMENTATION,
    PROFILE_OTHER_VERSION,
    PROFILE_OTHER_ARCHITECTURE,
    PROFILE_OTHER_THREADING,
    PROFILE_OTHER_THREADS
};

enum profile_fit profile_fit(const struct profile *profile, const struct blas_identity *blas);

/*
 * The nearest preference with the same operation, type and layout. NULL if none is close: within
 * a factor of 2 in rows and inner dimension, with at least a quarter of the columns. More columns
 * are no obstacle, since they only make more of the same blocks.
 */
const struct preference *profile_nearest(const struct profile *profile,
                                         const struct profile_shape *shape);

#endif
