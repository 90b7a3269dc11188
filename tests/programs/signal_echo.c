/* Prints its pid, then the number of each signal that it gets, and ends at SIGRTMAX. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    sigset_t awaited;
    sigfillset(&awaited);
    sigdelset(&awaited, SIGTSTP);
    sigdelset(&awaited, SIGCONT);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("pid %d\n", (int)getpid());
    for (int number = 0; number != SIGRTMAX;) {
        number = sigwaitinfo(&awaited, NULL);
        if (number > 0)
            printf("signal %d\n", number);
    }
    return 0;
}
