/*
 * Nothing in a signal says whether it was sent to this process alone. So we keep two idle children,
 * which nobody has a reason to signal: one in our process group, and one outside it. What reaches
 * them too was sent to the whole group, or to every process of the job.
 */
#ifndef SPILLWAY_CLI_WITNESS_H
#define SPILLWAY_CLI_WITNESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* All signals must be blocked. `arguments` are the last of this process's own. */
void witnesses_start(pid_t program, char *const *arguments);

struct received_signal {
    uint64_t since_ns;
    int number;
    bool is_last; /* we have had no more of this signal, so further ones were merged with it */
};

/* Whether the program must have had that signal from its sender. A sighting counts only once. */
bool witnesses_saw(pid_t program, struct received_signal received);

void witnesses_stop(void);

#endif
