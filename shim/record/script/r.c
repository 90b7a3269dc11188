/* R's calls, from its list of contexts. We use only those of its functions that can't allocate. */
#include "shim/record/script/internal.h"

#include "shim/os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <setjmp.h>
#include <string.h>

typedef const struct r_object *object;

enum { SYMBOL = 1, CLOSURE = 3, ENVIRONMENT = 4, CALL = 6, INTEGERS = 13, STRINGS = 16 };
enum { CONTEXT_OF_FUNCTION = 4, MOST_ENCLOSURES = 64, LAST_LINE = 2, NOT_AVAILABLE = INT_MIN };

/* How R's RCNTXT begins. */
struct context {
    const struct context *caller;
    int flags;
    sigjmp_buf return_point;
    int protected_count, depth;
    object arguments, function, calling_environment, call, environment;
};

static struct {
    const struct context *const *innermost;
    const object *global_environment, *base_namespace, *empty_environment, *source_symbol;
    int (*type)(object);
    object (*first)(object);
    object (*third)(object);
    object (*symbol_name)(object);
    const char *(*characters)(object);
    object (*enclosure)(object);
    object (*current_source)(int skipped);
    object (*attribute)(object, object name);
    object (*symbol)(const char *);
    object (*variable)(object environment, object name);
    object (*string_at)(object, ptrdiff_t);
    const int *(*integers)(object);
    int (*length)(object);
    int (*is_computed)(object); /* the elements of such a vector may be allocated on demand */
    const char *script;         /* from the command line */
} r;

static bool has_missed;

static void *find(const char *name)
{
    void *found = has_missed ? NULL : dlsym(RTLD_DEFAULT, name);
    has_missed = !found;
    return found;
}

/* Rscript runs R with --file=job.R. The arguments lie one after another, before the environment. */
static const char *script_in_arguments(void)
{
    static const char flag[] = "--file=";
    const char *word = program_invocation_name;
    for (int i = 0; i < 16 && *word; i++, word += strlen(word) + 1) {
        if (strncmp(word, flag, strlen(flag)) == 0)
            return word + strlen(flag);
        if (strcmp(word, "-f") == 0)
            return word + sizeof "-f";
    }
    return "R";
}

const void *r_find(void)
{
    r.innermost = find("R_GlobalContext");
    r.global_environment = find("R_GlobalEnv");
    r.base_namespace = find("R_BaseNamespace");
    r.empty_environment = find("R_EmptyEnv");
    r.source_symbol = find("R_SrcrefSymbol");
    r.type = find("TYPEOF");
    r.first = find("CAR");
    r.third = find("CADDR");
    r.symbol_name = find("PRINTNAME");
    r.characters = find("R_CHAR");
    r.current_source = find("R_GetCurrentSrcref");
    r.attribute = find("Rf_getAttrib");
    r.symbol = find("Rf_install");
    r.variable = find("Rf_findVarInFrame");
    r.string_at = find("STRING_ELT");
    r.integers = find("INTEGER");
    r.length = find("Rf_length");
    r.is_computed = find("ALTREP");
    r.enclosure = has_missed ? NULL : dlsym(RTLD_DEFAULT, "R_ParentEnv"); /* since R 4.5 */
    if (!r.enclosure)
        r.enclosure = find("ENCLOS");
    if (has_missed)
        return NULL;
    r.script = script_in_arguments();
    return (const void *)r.type;
}

static bool is_a(struct readable_pages *known, object value, int type)
{
    return is_readable(known, value, 4 * sizeof(void *)) && r.type(value) == type;
}

/* A package's functions reach the global environment only by way of base's namespace. */
static bool is_users_own(struct readable_pages *known, object environment)
{
    for (int i = 0; i < MOST_ENCLOSURES && is_a(known, environment, ENVIRONMENT); i++) {
        if (environment == *r.base_namespace || environment == *r.empty_environment)
            return false;
        if (environment == *r.global_environment)
            return true;
        environment = r.enclosure(environment);
    }
    return false;
}

/* f(x) and stats::f(x) give "f". */
static const char *name_in(object call)
{
    object function = r.first(call);
    if (r.type(function) == CALL && r.length(function) == 3 &&
        r.type(r.first(function)) == SYMBOL &&
        strchr(":$@", r.characters(r.symbol_name(r.first(function)))[0]))
        function = r.third(function);
    return r.type(function) == SYMBOL ? r.characters(r.symbol_name(function)) : "(anonymous)";
}

/* R keeps these source references only with keep.source=TRUE. */
static bool is_source(object reference)
{
    return reference && r.type(reference) == INTEGERS && !r.is_computed(reference) &&
           r.length(reference) > LAST_LINE;
}

/* R has made both symbols by the time there is a reference, so naming them allocates nothing. */
static object source_file(object reference)
{
    return r.attribute(reference, r.symbol("srcfile"));
}

static const char *file_name(object reference)
{
    object file = source_file(reference);
    object name = r.type(file) == ENVIRONMENT ? r.variable(file, r.symbol("filename")) : NULL;
    return name && r.type(name) == STRINGS && !r.is_computed(name) && r.length(name) > 0
               ? r.characters(r.string_at(name, 0))
               : r.script;
}

static bool is_nil(object value)
{
    return !value || r.type(value) == 0;
}

static bool lies_in(object statement, object whole)
{
    return is_source(statement) &&
           (!whole || (source_file(statement) == source_file(whole) &&
                       r.integers(statement)[0] >= r.integers(whole)[0] &&
                       r.integers(statement)[0] <= r.integers(whole)[LAST_LINE]));
}

/*
 * The innermost statement under way that lies within `whole`, or anywhere if that is NULL.
 * Before 4.5, R skips statements, and has nothing for NA. Since then it gives the innermost for NA,
 * and otherwise skips calls, of which any may have been made from no statement.
 */
static object statement_in(object whole)
{
    object innermost = r.current_source(NOT_AVAILABLE);
    if (lies_in(innermost, whole))
        return innermost;
    const struct context *context = *r.innermost;
    for (int skipped = 0; context && skipped < MOST_SCRIPT_CALLS; skipped++) {
        object found = r.current_source(skipped);
        if (lies_in(found, whole))
            return found;
        if (is_nil(found) && is_nil(innermost))
            break;
        context = context->caller;
    }
    return NULL;
}

static void add_function(struct script_stack *stack, const struct context *context)
{
    object whole = r.attribute(context->function, *r.source_symbol);
    object statement = is_source(whole) ? statement_in(whole) : NULL;
    script_stack_add(stack, name_in(context->call), is_source(whole) ? file_name(whole) : r.script,
                     statement ? r.integers(statement)[0] : 0);
}

void r_read(struct script_stack *stack, bool by_package)
{
    (void)by_package;
    if (RAW(SYS_gettid) != RAW(SYS_getpid) || !*r.innermost || !*r.source_symbol)
        return;
    struct readable_pages known = {{0}};
    /* Outside the user's functions, the best name is that of the one that the script called. */
    const char *outermost = "top level";
    bool is_past_script = false;
    const struct context *context = *r.innermost;
    for (int depth = 0; depth < MOST_SCRIPT_CALLS && is_readable(&known, context, sizeof *context);
         depth++, context = context->caller) {
        if (!(context->flags & CONTEXT_OF_FUNCTION))
            continue;
        if (!is_a(&known, context->call, CALL) ||
            !is_a(&known, context->environment, ENVIRONMENT) ||
            !is_a(&known, context->function, CLOSURE))
            continue;
        if (context->environment == *r.global_environment) /* source() evaluates there */
            is_past_script = true;
        else if (strcmp(name_in(context->call), "eval") != 0 &&
                 is_users_own(&known, context->environment))
            add_function(stack, context);
        else if (!is_past_script)
            outermost = name_in(context->call);
    }
    if (stack->count > 0)
        return;
    object statement = statement_in(NULL);
    script_stack_add(stack, outermost[0] == '.' ? "start-up" : outermost,
                     statement ? file_name(statement) : r.script,
                     statement ? r.integers(statement)[0] : 0);
}
