#include "tools/cli/internal.h"

#include "shim/os/os.h"

#include <string.h>
#include <unistd.h>

#define HOLD_NS (100 * MILLISECOND_NS)
/* A witness may have had its signal this long before we had ours. */
#define LEAD_NS SECOND_NS

enum { MOST_HELD = 256 };

static struct held_signal {
    siginfo_t info;
    uint64_t earliest_ns, due_ns;
} held[MOST_HELD];
static size_t held_count;

bool is_job_control_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* False for a signal that the program has had already, or that our own write raised. */
static bool may_be_for_program(const siginfo_t *info, pid_t program)
{
    const int number = info->si_signo;
    if (info->si_code <= 0)
        return info->si_pid != program && info->si_pid != getpid();
    /* A terminal signals the whole process group, but hangs up on the session's leader alone. */
    if (number == SIGHUP || number == SIGCONT)
        return getsid(0) == getpid();
    return !(number == SIGCHLD || number == SIGINT || number == SIGQUIT || number == SIGWINCH ||
             is_job_control_stop(number));
}

static void drop(size_t index)
{
    memmove(held + index, held + index + 1, (--held_count - index) * sizeof *held);
}

static bool has_another(int number)
{
    sigset_t pending;
    bool found = sigpending(&pending) == 0 && sigismember(&pending, number);
    for (size_t i = 0; i < held_count; i++)
        found |= held[i].info.si_signo == number;
    return found;
}

static void settle_oldest(pid_t program)
{
    const struct held_signal oldest = held[0];
    const int number = oldest.info.si_signo;
    drop(0);
    if (oldest.info.si_code <= 0 &&
        witnesses_saw(program, (struct received_signal){sub_u64(oldest.earliest_ns, LEAD_NS),
                                                        number, !has_another(number)}))
        return;
    if (oldest.info.si_code == SI_QUEUE)
        sigqueue(program, number, oldest.info.si_value);
    else
        kill(program, number);
}

void relay_take(pid_t program, const siginfo_t *info, uint64_t earliest_ns)
{
    /* As in the kernel, SIGCONT cancels a stop that is still on its way. */
    for (size_t i = held_count; info->si_signo == SIGCONT && i-- > 0;)
        if (is_job_control_stop(held[i].info.si_signo))
            drop(i);
    if (!may_be_for_program(info, program))
        return;
    if (held_count == MOST_HELD)
        settle_oldest(program);
    held[held_count++] = (struct held_signal){*info, earliest_ns, clock_now_ns() + HOLD_NS};
}

uint64_t relay_settle(pid_t program, uint64_t until_ns)
{
    while (held_count > 0 && held[0].due_ns <= until_ns)
        settle_oldest(program);
    return held_count > 0 ? held[0].due_ns : UINT64_MAX;
}
