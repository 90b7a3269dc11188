/*
 * Puts off the program's signal handlers while this thread is part way through work of ours. A
 * handler may fork, allocate or jump away, and must not find our locks taken by the code that it
 * interrupted. Signals that report a fault of this thread still get through. Holds may nest, and
 * leave errno alone.
 */
#ifndef SPILLWAY_OS_SIGNAL_HOLD_H
#define SPILLWAY_OS_SIGNAL_HOLD_H

void signal_hold_begin(void);
void signal_hold_end(void);

#endif
