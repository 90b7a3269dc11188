/* What the files of shim/entry share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_ENTRY_INTERNAL_H
#define SPILLWAY_ENTRY_INTERNAL_H

#include "shim/blas/abi/abi.h"
#include "shim/fork/fork.h"
#include "shim/os/sandbox/sandbox.h"
#include "shim/swap/swap.h"

#include <signal.h>
#include <spawn.h>

/* ---- arrivals.c ---- */
/* What is done to each object once the loader has bound it, and before its constructors run. */

/* Until then, it may be too early to run any code of ours. */
extern atomic_bool arrivals_have_begun __attribute__((visibility("hidden")));

/*
 * Stands for the objects that are loaded now. 0 if all have been examined. If `constructing` is in
 * one that came with the program, it stands for just those, since no lock then holds up a dlopen().
 */
uint64_t arrivals_pending(const void *constructing);

/*
 * The loader must have bound those objects, as it has once a later dlsym() returns. If true, the
 * caller has to call bypass_by_version(), once it has left the re-entry guard.
 */
bool arrivals_examine(uint64_t pending);

bool arrivals_is_dlvsym(const char *name);

/* Whether this function of glibc's, which we don't export, can lead past one that we do. */
bool arrivals_is_way_round(const char *name);

/* Makes later look-ups that land in glibc lead to us. False if some name still leads past us. */
bool arrivals_cover_glibc(void);

/* ---- bypass.c ---- */
/*
 * A *bypass* is a way to libc's functions that does not lead through our wrappers. Each ends the
 * swap. One that can fork, or discard or replace pages, ends the pools too, as raw code does.
 *
 * The functions that prepare for one are false if memory can't be made safe from it. The call that
 * asked for it should then fail.
 */

/* Before a look-up gives the program glibc's own function of this name, or a later wrapper's. */
bool bypass_by_name(const char *name);

/*
 * Whether the name is a dangerous one, and the address lies in an object that comes after us; or in
 * an *opened* one, which did not come with the program. Both under the re-entry guard.
 */
bool bypass_is_wrapper_after_us(const char *name, const void *address);
bool bypass_is_opened_wrapper(const char *name, const void *address);

/*
 * Before code can call dlvsym(), when not all of glibc could be redirected. We don't see what it
 * asks for, so every dangerous name that still leads past us counts.
 */
bool bypass_by_version(void);

/* Before a look-up with RTLD_NEXT by code that is no wrapper. Only a dangerous name counts. */
bool bypass_if_next(const char *name, const void *caller);

/* Before a library is bound to glibc first, when not all of that could be redirected. */
bool bypass_by_deep_binding(void);

/* Before a library is opened in another namespace, which has a libc of its own. */
bool bypass_by_namespace(void);

/* ---- byte_streams.c ---- */
/*
 * glibc's getc() and its relatives lock their stream only once the process has had a second thread,
 * and then take five times as long. A thread of ours would bring that on, although it never uses
 * the program's streams. So each has a *stand-in*, which serves a call from the stream's buffer
 * while the program has one thread. They are not exported, so only calls that would have reached
 * glibc are led to them, and a function keeps its address.
 */

bool is_byte_stream_function(const char *name);

/* What to rebind the reference to, or NULL. Inside a visit to the list of objects. */
void *byte_stream_stand_in(const struct reference *reference, const struct member *referrer,
                           const struct object_list *object_list);

/* ---- children.c ---- */

/* Before main, so that even the first call of a library's own wait() is a jump. */
void find_other_wait(void);

/* ---- clone.c ---- */
/* What clone() and syscall() share. */

bool is_cloning_call(long number);

/*
 * Makes such a call, and sets its result. Or else it only prepares for the call and returns false:
 * the child will come back on another stack, or share this one, and the caller has to jump to it.
 */
bool cloning_syscall(long number, const long words[SYSCALL_WORDS], long *result);

/* ---- confinement.c ---- */
/* Calls by which a program confines itself: seccomp filters, namespaces and capabilities. */

static inline bool is_confining_call(long number)
{
    return number == SYS_prctl || number == SYS_seccomp || number == SYS_unshare ||
           number == SYS_setns || number == SYS_capset;
}

/* Makes such a call, as syscall() would. */
long confining_syscall(long number, long a, long b, long c, long d, long e);

/* ---- exported ---- */

#define EXPORTED __attribute__((visibility("default")))

/* In an exported function, the address that it returns to. */
#define CALLER __builtin_return_address(0)

#ifdef __clang__
#define KEEPS_TAIL_CALLS
#define TAIL_CALL __attribute__((musttail))
#else
#define KEEPS_TAIL_CALLS                                                                           \
    __attribute__((optimize("O2", "optimize-sibling-calls"), no_sanitize_thread))
#define TAIL_CALL
#endif

/* Allocations below this go straight to the heap. It is a low guess until the options are read. */
extern atomic_size_t small_below_bytes __attribute__((visibility("hidden")));

/*
 * Starts the shim if it has not started: another library's constructor may call before ours has
 * run. False while it is too early, and during our own work; the caller then just forwards.
 */
bool shim_ready(void);

/*
 * Static arrays can move to disk only while the program has one thread. If another library's
 * constructor starts a second, this does the work of our own constructor first.
 */
void start_before_first_thread(void);

/* Registers our fork handlers, if they are not registered yet. */
void register_fork_handlers(void);

/* ---- next.c ---- */
/*
 * The functions that the program would have reached without us. Each is looked up at its first
 * call, which may come from inside an allocator or a signal handler. dlsym() is safe in neither, so
 * we read the symbol tables ourselves, with no lock and no allocation.
 */

struct next_function {
    void *address; /* NULL if there is none */
    bool is_glibcs;
};

struct next_function next_function(const char *name);

/* For NEXT(). It stores the address in `kept` as soon as that is final. */
void *next_address(const char *name, void *_Atomic *kept);

/* For example, NEXT(read)(fd, into, bytes). NEXT_AS is for a function of another type. */
#define NEXT(name) NEXT_AS(__typeof__(name), name)
#define NEXT_AS(type, name)                                                                        \
    __extension__({                                                                                \
        static void *_Atomic kept_address;                                                         \
        void *const known_address = kept_address;                                                  \
        (__typeof__(type) *)(known_address ? known_address : next_address(#name, &kept_address));  \
    })

typedef void *attach_call(int id, const void *wanted, int flags);
typedef void *map_call(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset);

/* A function that is one system call in glibc, and that a library such as fakeroot may wrap. */
typedef int plain_call(long a, long b);

/* ---- kernel_calls.c ---- */
/* System calls that a wrapper passes on through the next syscall(), and not by their own names. */

long next_syscall(long number, long a, long b, long c, long d, long e, long f);
pid_t (*next_bare_fork(void))(void);

/* For a program that asked for the system call, and not for libc's function. */
range_call kernel_madvise;
range_call kernel_mprotect;
remap_call kernel_mremap;
void *kernel_shmat(int id, const void *wanted, int flags);
int kernel_ioctl(int fd, unsigned long request, void *argument);
pid_t kernel_fork(void); /* glibc's record of the thread is wrong in its child */
map_call kernel_mmap;
int kernel_munmap(void *start, size_t bytes);

/* ---- libuv.c ---- */
/*
 * libuv, which Julia and Node have built in, makes two io_uring rings at start-up whether or not it
 * will need them, and any ring rules out the pause. Where io_uring is missing, as in most
 * containers, libuv does the same work with epoll and threads. So we tell it that it is missing.
 */

/* For io_uring_setup(). If true, errno is set and the call is to fail. */
bool libuv_declines_ring(unsigned entries, const void *caller);

/* ---- look_up.c ---- */

/* From our constructor. Until then, our dlsym() gives no look-up a stub. */
void look_up_start(void);

/* ---- madvise.c ---- */
/* What madvise() and syscall() share. */

/* Takes the program's advice on any memory. `call` passes on what is not for a pool. */
int program_madvise(range_call *call, void *start, size_t bytes, int advice);

/* ---- mappings.c ---- */
/* What mprotect() and syscall() share. */

int program_mprotect(range_call *call, void *start, size_t bytes, int protection);

/* ---- memory_locks.c ---- */
/* mlockall() is to lock the program's memory, and to count only that against `ulimit -l`. */

/* An mmap() of our own. The mapping is listed as ours, and is not locked. */
void *map_own(map_call *call, void *wanted, size_t bytes, int protection, int flags, int fd,
              off_t offset);

/* ---- mmap.c ---- */
/* What mmap(), its relatives and syscall() share. `call` is what makes the system call. */

void *program_mmap(map_call *call, void *wanted, size_t bytes, int protection, int flags, int fd,
                   off_t offset);
int program_munmap(int (*call)(void *, size_t), void *start, size_t bytes);
void *program_mremap(remap_call *call, struct remapping remapping);
void *program_shmat(attach_call *call, int id, const void *wanted, int flags);

/* ---- offsets.c ---- */
/* Calls that give an address to /proc/PID/mem, when they are made through syscall(). */

/* Before any system call, with its first, second and fourth arguments. */
void offsets_note_syscall(long number, long a, long b, long d);

/* ---- old_versions.c ---- */
/*
 * Our symbols stand for every version of glibc's, but a few old versions act differently. Before
 * glibc 2.15, posix_spawn() and posix_spawnp() ran /bin/sh after ENOEXEC. Before 2.34,
 * pthread_kill() failed for a thread that had ended.
 */

/* Before glibc's symbols are redirected. */
void old_versions_find(void);

bool has_old_version(const char *name);

/* Our wrapper of the old version, if the reference asks for that. Otherwise NULL. */
void *old_version_for(const struct reference *reference);

/* ---- opens.c ---- */
/* Calls that open a file, when they are made through syscall(). */

bool is_opening_call(long number);
long opening_syscall(long number, long a, long b, long c, long d);

/* ---- patchers.c ---- */
/*
 * MPI libraries hear of unmapped memory by writing a jump over the start of libc's functions. Their
 * own functions end in syscall(), and so lead back to us. If such a *patcher* were given our
 * wrapper, it would miss the calls that libc makes itself, as in free(), and a device would go on
 * using pages that the program no longer has.
 */

/* Whether a look-up by name alone is a patcher's. Under the re-entry guard. */
bool patcher_asks(const char *name, const void *caller);

/* ---- process.c ---- */

/* These are fork_with() and fork_prepare_unattended(), for when we may have withdrawn. */
pid_t process_fork(const struct fork_way *way);
bool process_prepare_unattended_fork(void);

/*
 * For a child that can't set itself up. We withdraw from it, so that it leaves its parent's record
 * and files alone. `call` returns as fork() does, or else its child calls
 * process_withdraw_in_child().
 */
pid_t process_fork_unattended(pid_t (*call)(void *argument), void *argument);
void process_withdraw_in_child(void);

/* Our last work in a process that exits. */
void process_finish(int exit_status);

/* ---- signals.c ---- */
/* Signals that one thread sends to another, which is how a garbage collector stops them. */

/* Before any system call that is made through syscall(), with its second and third arguments. */
void signals_note_syscall(long number, long b, long c);

/* pthread_kill(), with this function behind it. */
int signals_send(__typeof__(pthread_kill) *next, pthread_t thread, int signal);

/* ---- tasks.c ---- */

typedef __typeof__(posix_spawn) spawn_call;

/* posix_spawn() or posix_spawnp(), with this function behind it. */
int spawn_with(spawn_call *call, pid_t *child, const char *path,
               const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
               char *const arguments[], char *const environment[]);

/* ---- thread_count.c ---- */
/*
 * Right after fork(), Python 3.12 and later read /proc/self/stat with fread(), and warn of
 * deadlocks if it counts several threads. Ours can't deadlock a child, so they are left out of that
 * one read. They can't step aside for it, since nothing would tell them when to come back.
 */

/* True in a parent, from its fork() until the same thread's next fread(). */
extern _Thread_local bool has_just_forked __attribute__((visibility("hidden")));

/* For what that fread() gave. Any other file's text is left as it is. */
void thread_count_correct(int fd, char *text, size_t bytes);

/* ---- timeouts.c ---- */

/* Before main, so that even the first call of a library's own function is a jump. */
void find_timed_functions(void);

/* Until the program gives a socket a timeout, no call on a descriptor looks at the clock. */
extern atomic_bool sockets_have_timeouts __attribute__((visibility("hidden")));

/* read() is exported elsewhere, and ends with this once sockets have timeouts. */
ssize_t stamped_read(int fd, void *into, size_t bytes);

/* ---- tracing.c ---- */

/* Whether ptrace() attaches with this request, and so fails while a pause holds the thread. */
bool is_attaching(long request);

/* Makes such a request, and waits for the end of any pause that is in its way. */
long attach_between_pauses(long request, long tid, long address, long data);

/* ---- vectors.c ---- */
/* What syscall() shares with the wrappers of the calls that name memory in a structure. */

static inline bool is_vector_call(long number)
{
    return number == SYSCALL_PROCESS_MADVISE || number == SYS_process_vm_writev ||
           number == SYS_vmsplice || number == SYS_ioctl;
}

long vector_syscall(long number, long a, long b, long c, long d, long e, long f);

/* ---- vetting.c ---- */
/*
 * New libraries are *vetted* while the loader can still turn them away: all of them are mapped, and
 * it has begun to bind the first. If one can't be let in, dlopen() fails, with a reason in
 * dlerror().
 *
 * That is so for a library that needs a routine which only we export, as it would be without us. It
 * is also so for code that could harm memory which is on a disk and can't be made safe from it.
 */

/* Before each dlopen() is noted in the list of objects. */
void vetting_begin(void);

/* Before a dlopen() with these flags, at this time of the list of objects. */
void vetting_expect(uint64_t time, int flags);

/* Whether __gmon_start__() was called from here to choose its address, and not to do its work. */
bool vetting_is_asked_by(const void *caller);

/* In such a call. If it turns the libraries away, it does not return. */
void vetting_run(void);

/* Whether the library at this address has been through raw_code_admit() in that way. */
bool vetting_has_admitted(const void *library);

/* ---- withdrawal.c ---- */
/*
 * Before the program installs a seccomp filter that might punish our system calls, we *withdraw*
 * for good. Our threads and the helper end, the record is finished, and memory is left in a state
 * that needs no more calls of ours. Each wrapper then asks has_withdrawn(), and does the least.
 */

/* Under a re-entry guard, and no lock. */
void withdraw(struct filter_terms terms);

/* False, with ENOMEM, if a child would share spilled memory with its parent. */
bool withdrawn_fork_is_safe(void);

#endif
