/*
 * What a process tells the `spillway run` above it. Each note is a symbolic link in the run's
 * folder, which takes one system call and no descriptor to make.
 */
#ifndef SPILLWAY_RECORD_RUN_NOTES_H
#define SPILLWAY_RECORD_RUN_NOTES_H

#include <stdbool.h>
#include <sys/types.h>

/* Followed by a number below MOST_HANDED_SUMMARIES. It points to a record. */
#define NOTE_OF_SUMMARY ".summary-"
/* Followed by a process id. It reads as the number of the signal that ended that process. */
#define NOTE_OF_SIGNAL ".signal-"
/* Followed by the id of a process that left its record open. It reads as its exit status. */
#define NOTE_OF_EXIT ".exit-"

/* Each keeps a record on disk until the run ends. Further processes print their own summaries. */
enum { MOST_HANDED_SUMMARIES = 128 };

/* Before main. */
void run_notes_start(void);

/* Whether the run's folder has a temporary record of that process. */
bool run_notes_has_record(pid_t pid);

/* While a process's record is open, its parent notes its exit. Other exits are too many to note. */
void run_notes_record_opened(pid_t pid);
void run_notes_record_finished(pid_t pid);

/* True if `spillway run` will give this process's summary, as part of the job's. */
bool run_notes_hand_over_summary(void);

#endif
