/* Ends the fuzzer, and catches hangs, by CPU time. libFuzzer's own limits go by the wall clock,
 * which on a busy machine says little. */
#pragma once

/* Watches the calling thread. With 0 seconds there is no end. */
void fuzz_watchdog_start(double seconds);

/* To be called for each input. */
void fuzz_watchdog_note_progress(void);
