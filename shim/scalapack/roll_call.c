#include "shim/scalapack/internal.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Nobody can write to this file, and so nobody can hold a lock that refuses ours. */
#define MARKS_FILE "/proc/version"

/* A mark is one byte, whose offset is a key and then a rank. */
enum { KEY_BITS = 40, RANK_BITS = 22 };
enum { BLACS_DEFAULT_SYSTEM = 0, BLACS_SYSTEM_OF_GRID = 10 };

/* All are set before main. */
static struct descriptor marks;
static uint64_t absent_key;  /* of ranks of this launch with scalapack=off; 0 if it has no name */
static uint64_t present_key; /* of those whose calls reach us as ours do; 0 if we can't tell */

/* 0 if there is no such file. */
static uint64_t with_file(uint64_t digest, const char *path)
{
    struct stat status;
    if (digest == 0 || stat(path, &status) != 0)
        return 0;
    return digest_number(digest_number(digest, status.st_dev), status.st_ino);
}

/*
 * Having Spillway is not enough: another program may have ScaLAPACK built in, and another library
 * or wrapper may keep a call from us. Ranks that are the same in all of this go the same way.
 */
static uint64_t with_program(uint64_t digest)
{
    const void *routine = dlsym(RTLD_NEXT, "pdgetrf_");
    struct object scalapack;
    if (!routine)
        (void)dlerror(); /* the program must not find our error */
    if (!routine || !loader_object_at(routine, &scalapack))
        return 0;
    digest = digest_text(digest_text(digest, SPILLWAY_VERSION), variable_get("LD_PRELOAD"));
    return with_file(with_file(digest, "/proc/self/exe"), scalapack.path);
}

static struct flock mark_of(short type, uint64_t key, int64_t rank)
{
    return (struct flock){.l_type = type,
                          .l_whence = SEEK_SET,
                          .l_start = (off_t)(key >> (64 - KEY_BITS) << RANK_BITS) + rank,
                          .l_len = 1};
}

static bool is_rank(int64_t rank)
{
    return rank >= 0 && rank < 1 << RANK_BITS;
}

/* The lock belongs to the open file, so it outlasts the program's own use of that file. */
void roll_call_start(void)
{
    const int32_t rank = launcher_world_rank();
    absent_key = is_rank(rank) ? launch_digest() : 0;
    present_key = absent_key ? with_program(absent_key) : 0;
    if (present_key == 0)
        return;
    marks = descriptor_keep(open(MARKS_FILE, O_RDONLY | O_CLOEXEC));
    const bool is_off = settings()->scalapack == SCALAPACK_OFF;
    const struct flock mark = mark_of(F_RDLCK, is_off ? absent_key : present_key, rank);
    (void)fcntl(descriptor_get(&marks), F_OFD_SETLK, &mark);
}

/* Asked in the process's name, this finds our own mark too. A wider lock is a stranger's. */
static bool is_marked(int fd, uint64_t key, int rank)
{
    struct flock lock = mark_of(F_WRLCK, key, rank);
    return key != 0 && is_rank(rank) && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
           lock.l_len == 1;
}

static mpi_handle group_of(const struct library *library, int context, int what)
{
    int system_context = 0;
    mpi_handle group = 0;
    library->get(context, what, &system_context);
    library->group_of(library->communicator(system_context), &group);
    return group;
}

/* Whether any rank of the grid has the mark, or whether any lacks it. */
static bool any_rank(const struct library *library, struct grid grid, int fd, uint64_t key,
                     bool marked)
{
    mpi_handle members = group_of(library, grid.context, BLACS_SYSTEM_OF_GRID);
    mpi_handle world = group_of(library, grid.context, BLACS_DEFAULT_SYSTEM);
    bool found = false;
    for (int member = 0; !found && member < grid.rows * grid.columns; member++) {
        int rank = -1; /* and MPI_UNDEFINED, for one from another launch, is negative too */
        library->translate(members, 1, &member, world, &rank);
        found = is_marked(fd, key, rank) == marked;
    }
    library->free_group(&members);
    library->free_group(&world);
    return found;
}

bool roll_call_is_complete(const struct library *library, struct grid grid)
{
    const enum scalapack_mode mode = settings()->scalapack;
    if (mode == SCALAPACK_OFF || grid.rows * grid.columns == 1)
        return mode != SCALAPACK_OFF;
    /* If the program has closed our file, a child that it forked may still hold our mark. */
    const int kept_fd = descriptor_get(&marks);
    const int fd = kept_fd >= 0 ? kept_fd : open(MARKS_FILE, O_RDONLY | O_CLOEXEC);
    const bool is_complete = mode == SCALAPACK_ON
                                 ? !any_rank(library, grid, fd, absent_key, true)
                                 : !any_rank(library, grid, fd, present_key, false);
    if (fd >= 0 && fd != kept_fd)
        close(fd);
    return is_complete;
}
