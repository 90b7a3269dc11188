/*
 * The constants that tune paging, for the pools and the swap alike. A name that ends in PART is a
 * divisor: 16 means a sixteenth. After a change, run the benchmark groups `untuned` and `jobs`.
 */
#ifndef SPILLWAY_PLANNER_PAGING_H
#define SPILLWAY_PLANNER_PAGING_H

#include "planner/chunks.h"
#include "planner/durations.h"

/* Replacement. `tests/unit/test_replacement.c` shows what a change here costs real jobs. */

/* A stream needs the unit in use and the one before it, and the kernel reads one more ahead. */
#define STREAM_UNITS 3
/* So however full memory is, the program's loops get this much. */
#define LEAST_WINDOW_BYTES (STREAM_UNITS * CHUNK_BYTES)
/* Each step of heat halves a distance. With more, hot data outstays its use. */
#define MOST_HEAT 2
/* Idle units that have just left count so many times against trust, so that few go at once. */
#define PENDING_WEIGHT 4
/* Of the room: the shortest and the longest shelter. */
#define LEAST_SHELTER_PART 32
#define MOST_SHELTER_PART 2
/* Of the room: a unit that is back within this time was in use when it left. */
#define QUICK_PART 8
/* Of the room: so much is taken to have stayed away, so that trials never cease. */
#define TRIAL_PART 32
/* Of the room: a search goes over all units, so it takes every victim this near the farthest. */
#define CLOSE_PART 128
/* The swap's units are this fine, since a survey takes longer the more of them there are. */
#define UNITS_IN_CAPACITY 256
/* Of a unit: with less resident, evicting it is not worth a mapping of its own. */
#define SPARSE_PART 32
/* Of the pools' window: what may be on probation. The list is walked in every round. */
#define PROBATION_PART 3
#define MOST_PROBATION_BYTES GIB

/* Watermarks. */

/* No program fills or maps memory faster than this. */
#define FASTEST_BYTES_PER_NS 16
/* What the program can touch between two rounds of the governor. */
#define POOL_MARGIN_BYTES (32 * MIB)
/* How long the helper may take to notice growth and stop the threads, on a busy machine. */
#define REACTION_MS 4
/*
 * Of the capacity: the swap's least margin. It doubles under fast growth, and doubles again where
 * the kernel enforces the limit. A job that has stopped growing needs only half.
 */
#define SWAP_MARGIN_PART 16
/* Of the capacity: what is never swapped, because no program makes progress with less. */
#define FLOOR_PART 32
#define LEAST_FLOOR_BYTES (8 * MIB)
/* Neither the floor nor the least margin has to grow with the capacity beyond this. */
#define AMPLE_BYTES (256 * MIB)
/* Of the capacity: what a pause frees, so that the next does not come at once. */
#define LEAST_BATCH_PART 24
#define LEAST_BATCH_BYTES (4 * MIB)
/* A job should run this many times as long as its surveys take, so its batches may grow. */
#define RUN_PER_SURVEY 5
/*
 * Of the capacity: the most that one kind of memory may take without serving the program. That
 * bounds a batch, mapped files, and the pools' unmapped pages under a limit of our own.
 */
#define IDLE_PART 9
/* The most room that is cleared in advance for a new region to be filled. */
#define MOST_FIRST_BACKLOG_BYTES (512 * MIB)
/* Of what is evicted: how much the room for a backlog, or for a leap, shrinks meanwhile. */
#define BACKLOG_DECAY_PART 4
#define LEAP_DECAY_PART 32
/* With a smaller backlog, a writer is never slowed by taking its read-around away. */
#define LEAST_BRAKING_BYTES (16 * MIB)
/* How long the brake waits for a pager that makes no progress. */
#define STALL_NS (40 * MILLISECOND_NS)
/* The measured rates of growth and traffic lose a quarter in this time. */
#define FADE_NS (100 * MILLISECOND_NS)

/* Polling. Each look takes a processor from the program. */

/* With the window full, with room to spare, and with nothing to watch. */
#define SHORTEST_POLL_NS MILLISECOND_NS
#define LONGEST_POLL_NS (50 * MILLISECOND_NS)
#define IDLE_POLL_NS (250 * MILLISECOND_NS)
/* The helper does other work for this long between two looks. */
#define BUSY_NS (SHORTEST_POLL_NS / 4)
/* In a blocked call nothing new is mapped as a rule, and the less so the longer that has lasted. */
#define CALL_POLL_NS (8 * MILLISECOND_NS)
#define LONG_CALL_NS (500 * MILLISECOND_NS)
#define LONG_CALL_SLOWING 4
/* RSS is not exact, so a smaller difference from the residency cache means nothing. */
#define SCAN_NOISE_BYTES (256 * KIB)
/* A sweep waits until there is this much to find for each chunk that is resident in part. */
#define PARTIAL_CHUNK_BYTES (32 * KIB)
/* So many streams are followed from where they last were. */
#define SCAN_FRONTIERS 8
/* A search of all memory rests this many times its cost: after a change, and if nothing moves. */
#define REST_PER_SEARCH 4
#define REST_PER_IDLE_SURVEY 200
/* The same for one that pauses the program only to choose the size of its reads. */
#define REST_PER_PAUSE 10

/* Read-ahead. */

/* A disk reads about this many pages together in the time that it takes to fetch one. */
#define PAGES_PER_FETCH 16
/* It takes this many runs of pages in a chunk to show a pattern. */
#define PATTERN_RUNS 4
/* A chunk that grew this recently is in use, and a walk that moved this recently goes on. */
#define RECENT_NS (250 * MILLISECOND_NS)
/* A longer pause in a chunk's growth ends a burst. */
#define BURST_PAUSE_NS (20 * MILLISECOND_NS)
/* A burst that takes this much of a chunk is a pass in order. */
#define DENSE_BYTES (CHUNK_BYTES * 2 / 5)
/*
 * So is one that takes this much in strips this long, as a blocked dgemv does. Waiting for those
 * pages one by one takes several times as long as reading the chunk.
 */
#define PASS_BYTES (CHUNK_BYTES / 8)
#define STRIP_BYTES (12 * KIB)
/* A burst whose runs are shorter than this is scattered. */
#define SHORT_RUN_BYTES (8 * KIB)
/* Read-around stays off this long at least, and this long after any sign of scattered access. */
#define SHORTEST_PROBE_NS (3 * MILLISECOND_NS)
#define SCATTER_MEMORY_NS (60 * MILLISECOND_NS)
/* A huge region is probed this often. The gap doubles so many times while probes find nothing. */
#define LONGEST_PROBE_GAP_BYTES (2 * GIB)
#define MOST_BACK_OFF 2
/* A walk's first batch is small, since its direction may be a guess. */
#define FIRST_BATCH_PAGES 2
/* Of a batch: the next is read when only this much is still ahead. */
#define LEAD_PART 4
/* A program that takes more of each column between two looks is reading strips, not rows. */
#define MOST_STEP_PAGES 2
/* Each move of the band looks at every row, so it has to go some way. */
#define LEAST_STRETCH_BYTES 128
/* Of the window: what the band leaves for other data to pass through. */
#define PASSING_PART 16
/* The shortest and the longest spell of wide or narrow reads of swapped memory, in rounds. */
#define LEAST_ROUNDS 2
#define MOST_ROUNDS 16
/* Wide reads are for a capacity that holds at least this many. */
#define LEAST_WIDE_READS 36
/* How often pages that were read and never mapped are dropped, where they can't be counted. */
#define BLIND_DROP_NS (25 * MILLISECOND_NS)

#endif
