/*
 * The constants that tune paging, for the pools and the swap alike. A name that ends in PART is a
 * divisor: 16 means a sixteenth. After a change, run the benchmark groups `untuned` and `jobs`.
 */
#ifndef SPILLWAY_PLANNER_PAGING_CONSTANTS_H
#define SPILLWAY_PLANNER_PAGING_CONSTANTS_H

#include "planner/paging/chunks.h"

/* Scales, which several rules share. */

/*
 * So small a part of the room can be spent on a precaution, or overlooked. It is the least shelter,
 * the swap's floor and its least batch, the most that a wide read takes, and so on.
 */
#define SMALL_PART 32
/* Of the room: no finer choice of victims is worth its time. The swap has two units to it. */
#define GRAIN_PART 128
/* A margin or a floor has no need to grow with the capacity beyond this. */
#define AMPLE_BYTES (256 * MIB)
/* Nor has probation, the room that is cleared for a new region, or the gap between two probes. */
#define VAST_BYTES GIB
/* Longer than a busy machine keeps a thread waiting. No poll of a crowded window is longer. */
#define MOMENT_NS (50 * MILLISECOND_NS)
/* What has moved this recently is going on. It is also the poll when nothing is to be watched. */
#define RECENT_NS (250 * MILLISECOND_NS)

/* Replacement. `tests/unit/test_replacement.c` shows what a change here costs real jobs. */

/* A stream needs the unit in use and the one before it, and the kernel reads one more ahead. */
#define STREAM_UNITS 3
/* So however full memory is, the program's loops get this much. */
#define LEAST_WINDOW_BYTES (STREAM_UNITS * CHUNK_BYTES)
/* Each step of heat halves a distance. With more, hot data outstays its use. */
#define MOST_HEAT 2
/* Idle units that have just left count so many times against trust, so that few go at once. */
#define PENDING_WEIGHT 4
/* Of the room: a unit that is back within this time was in use when it left. */
#define QUICK_PART 8
/* Of the pools' window: what may be on probation, or half that unless the limit is soft. */
#define PROBATION_PART 3

/* Watermarks. */

/* No program fills or maps memory faster than this. */
#define FASTEST_BYTES_PER_NS 16
/* How long we may take to notice what the program does, and to act, on a busy machine. */
#define REACTION_MS 4
/* What the program can touch between two rounds of the governor. */
#define POOL_MARGIN_BYTES (32 * MIB)
/*
 * Of the capacity: the swap's least margin. It doubles under fast growth, and doubles again where
 * the kernel enforces the limit. A job that has stopped growing needs only half. A band leaves the
 * same part of the window for other data to pass through.
 */
#define MARGIN_PART 16
/* This is never swapped, because no program makes progress with less. */
#define LEAST_FLOOR_BYTES (8 * MIB)
/* A pause frees at least this much, so that the next does not come at once. */
#define LEAST_BATCH_BYTES (4 * MIB)
/*
 * Of the capacity: the most that one kind of memory may take without serving the program. That
 * bounds a batch, mapped files, and what the kernel reads around scattered touches.
 */
#define IDLE_PART 9
/* Of what is evicted: how much the room for a backlog shrinks meanwhile. */
#define BACKLOG_DECAY_PART 4
/* The measured rates of growth and traffic lose this much in a moment. */
#define FADE_PART 8
/* So many writes at once keep a disk busy. */
#define CHUNKS_IN_FLIGHT 12

/* Polling. Each look takes a processor from the program. */

/* With the window full. */
#define SHORTEST_POLL_NS MILLISECOND_NS
/* The helper's shortest poll, and so the longest that it does other work between two looks. */
#define BUSY_NS (SHORTEST_POLL_NS / 4)
/* RSS is not exact, so a smaller difference from the residency cache means nothing. */
#define SCAN_NOISE_BYTES (256 * KIB)
/*
 * A full scan waits until there is this much to find for each chunk that is resident in part. With
 * more, a walk along rows can look like strips, and get read-around.
 */
#define PARTIAL_CHUNK_BYTES (32 * KIB)
/* So many streams are followed from where they last were. */
#define SCAN_FRONTIERS 8
/* A search of all memory rests this many times its cost: after a change, and if nothing moves. */
#define REST_PER_SEARCH 4
#define REST_PER_IDLE_SURVEY 200
/* The same for one that pauses the program. Batches grow to make it so. */
#define REST_PER_PAUSE 10

/* Read-ahead. */

/* A disk reads about this many pages together in the time that it takes to fetch one. */
#define PAGES_PER_FETCH 16
/* It takes this many runs of pages in a chunk to show a pattern. */
#define PATTERN_RUNS 4
/* Scattered touches seldom join up so many pages, and nor does a step along a row. */
#define STRIP_PAGES 3
/* A longer pause in the arrival of pages ends a burst. */
#define BURST_PAUSE_NS (20 * MILLISECOND_NS)
/* A burst that takes this much of a chunk is a pass in order. */
#define DENSE_BYTES (CHUNK_BYTES * 2 / 5)
/*
 * So is one that takes this much in strips, as a blocked dgemv does. Waiting for those pages one by
 * one takes several times as long as reading the chunk.
 */
#define PASS_BYTES (CHUNK_BYTES / 8)
/* Large reads hide what is used, so they are probed. The gap doubles at most so many times. */
#define MOST_BACK_OFF 2
/* Of a walk's batch: the next is read when only this much is still ahead. */
#define LEAD_PART 4
/* Each move of the band looks at every row, so it has to go some way. */
#define LEAST_STRETCH_BYTES 128

#endif
