#include "shim/blas/blas.h"

/* The starts of numpy's objects, which its ABI fixes. Each begins with a count of references and a
 * type. */
struct python_type {
    void *head[3];
    const char *name;
};

struct numpy_dtype {
    void *head[3];
    char kind, letter;
};

struct numpy_array {
    void *references, *type;
    char *data;
    int dimensions;
    const int64_t *shape, *strides;
    void *base;
    const struct numpy_dtype *dtype;
    int flags;
};

/* An array's flags, and those that ask for one. */
enum {
    IN_FORTRAN_ORDER = 0x2,
    OWNS_DATA = 0x4,
    WRITEABLE = 0x400,
    /* FORCECAST, ENSURECOPY, ENSUREARRAY, ALIGNED, NOTSWAPPED and WRITEABLE suit any new array. */
    HARMLESS_REQUESTS = 0x770
};

/* Places in the table. PyArray_CopyInto moved in numpy 2. */
enum { VERSION, ARRAY_TYPE = 2, NEW_FROM_DESCR = 94, FROM_ARRAY = 109, TABLE_WORDS };

typedef int array_copy(struct numpy_array *to, struct numpy_array *from);
/* Both take over the caller's reference to `dtype`. */
typedef struct numpy_array *array_conversion(struct numpy_array *from,
                                             const struct numpy_dtype *dtype, int flags);
typedef struct numpy_array *array_creation(void *type, const struct numpy_dtype *dtype,
                                           int dimensions, const int64_t *shape, void *strides,
                                           void *data, int flags, void *parent);

static struct {
    void **table;
    array_copy *copy_into;
    array_conversion *from_array;
    void **release_lock, **take_lock; /* where numpy has Python's functions for its global lock */
} numpy;

static const struct element *element_of(const struct numpy_dtype *dtype)
{
    return dtype->letter == 'f'   ? &element_s
           : dtype->letter == 'd' ? &element_d
           : dtype->letter == 'F' ? &element_c
           : dtype->letter == 'D' ? &element_z
                                  : NULL;
}

/* A large matrix in C's order, as the view of its transpose. It is empty for any other array. */
static struct view rows_of(const struct numpy_array *array)
{
    const struct element *element = element_of(array->dtype);
    if (array->dimensions != 2 || !element || !transposition_may_help())
        return (struct view){0};
    const int64_t bytes = element->bytes, *shape = array->shape, *strides = array->strides;
    const struct view view = {array->data,        shape[1],       shape[0],
                              strides[0] / bytes, element->bytes, false};
    const bool is_plain = strides[1] == bytes && strides[0] % bytes == 0 &&
                          (uintptr_t)view.base % element_real(element)->bytes == 0;
    return is_plain && view.rows > 1 && view.columns > 1 && view.leading >= view.rows &&
                   view_bytes(view) >= small_call_bytes
               ? view
               : (struct view){0};
}

static bool is_new_in_fortran_order(const struct numpy_array *to, const struct numpy_array *from)
{
    const int wanted = IN_FORTRAN_ORDER | OWNS_DATA | WRITEABLE;
    return (to->flags & wanted) == wanted && to->dtype == from->dtype && to->dimensions == 2 &&
           to->shape[0] == from->shape[0] && to->shape[1] == from->shape[1];
}

/* Python's other threads may run meanwhile, as they do during numpy's own copy. */
static int copy_into(struct numpy_array *to, struct numpy_array *from)
{
    const struct view rows = rows_of(from);
    if (view_is_empty(rows) || !is_new_in_fortran_order(to, from))
        return numpy.copy_into(to, from);
    const struct element *element = element_of(from->dtype);
    const struct view target = {to->data,     rows.columns,       rows.rows,
                                rows.columns, rows.element_bytes, false};
    void *thread = ((void *(*)(void)) * numpy.release_lock)();
    const bool is_done = transpose_in_blocks(element, target, rows);
    ((void (*)(void *)) * numpy.take_lock)(thread);
    return is_done ? 0 : numpy.copy_into(to, from);
}

static struct numpy_array *from_array(struct numpy_array *from, const struct numpy_dtype *dtype,
                                      int flags)
{
    if (from->type != numpy.table[ARRAY_TYPE] || dtype != from->dtype ||
        (flags & ~HARMLESS_REQUESTS) != IN_FORTRAN_ORDER || view_is_empty(rows_of(from)))
        return numpy.from_array(from, dtype, flags);
    struct numpy_array *to = ((array_creation *)numpy.table[NEW_FROM_DESCR])(
        from->type, dtype, 2, from->shape, NULL, NULL, IN_FORTRAN_ORDER, NULL);
    return to && copy_into(to, from) == 0 ? to : NULL;
}

static bool is_type(const struct image *image, const void *address, const char *name)
{
    const struct python_type *type = address;
    return (uintptr_t)address % sizeof(void *) == 0 && image_holds(image, type) &&
           image_holds(image, &type->name) && image_holds(image, type->name) &&
           image_holds(image, type->name + strlen(name)) && strcmp(type->name, name) == 0;
}

/* The table has no symbol. It starts with the function that tells its version, and then types. */
static bool is_table(const struct image *image, void *const *words)
{
    return is_type(image, words[ARRAY_TYPE], "numpy.ndarray") &&
           is_type(image, words[3], "numpy.dtype") && is_type(image, words[5], "numpy.flatiter") &&
           is_type(image, words[6], "numpy.broadcast") && image_holds(image, words[VERSION]);
}

static bool is_of_lock(const char *name)
{
    return strncmp(name, "PyEval_", strlen("PyEval_")) == 0;
}

static bool note_lock_function(const struct reference *reference, void *unused)
{
    (void)unused;
    if (strcmp(reference->name, "PyEval_SaveThread") == 0)
        numpy.release_lock = reference->slot;
    if (strcmp(reference->name, "PyEval_RestoreThread") == 0)
        numpy.take_lock = reference->slot;
    return false;
}

/* Any version but these two is left alone. */
static void take_place_in(const struct image *image, void **table)
{
    const unsigned version = ((unsigned (*)(void))table[VERSION])();
    void **copy = version == 0x01000009 ? &table[82] : version == 0x02000000 ? &table[50] : NULL;
    image_any_import(image, is_of_lock, note_lock_function, NULL);
    if (!copy || !numpy.release_lock || !numpy.take_lock)
        return;
    numpy.table = table;
    numpy.copy_into = (array_copy *)*copy;
    numpy.from_array = (array_conversion *)table[FROM_ARRAY];
    atomic_thread_fence(memory_order_release);
    image_rebind(image, copy, (void *)copy_into);
    image_rebind(image, &table[FROM_ARRAY], (void *)from_array);
}

static void search_data(const struct image *image)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        const uintptr_t start = image->base + segment->p_vaddr;
        void **const end = (void **)round_down(start + segment->p_filesz, sizeof(void *));
        for (void **word = (void **)round_up(start, sizeof(void *));
             !numpy.table && end - word >= TABLE_WORDS; word++)
            if (is_table(image, word))
                take_place_in(image, word);
    }
}

void numpy_api_cover(const struct image *arrived)
{
    if (strstr(arrived->path, "/_multiarray_umath."))
        search_data(arrived);
}
