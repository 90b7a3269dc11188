/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef SPILLWAY_CLI_COMMANDS_H
#define SPILLWAY_CLI_COMMANDS_H

int command_run(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_clear(int argc, char **argv);

#endif
