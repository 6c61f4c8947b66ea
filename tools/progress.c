/* Draws the progress line, a few times a second. */
#include "progress.h"

#include <stdio.h>
#include <unistd.h>

enum { FIRST_DELAY_NS = 500000000, PERIOD_NS = 200000000 };

void progress_init(progress *line) {
  *line = (progress){.is_enabled = isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO),
                     .start_ns = now_ns()};
  line->due_ns = line->start_ns + FIRST_DELAY_NS;
}

void progress_update(progress *line, size_t answered, size_t failed, double fraction) {
  if (!line->is_enabled) return;
  int64_t now = now_ns();
  if (now < line->due_ns) return;
  line->due_ns = now + PERIOD_NS;
  line->is_shown = true;
  double seconds = (double)(now - line->start_ns) * 1e-9;
  fprintf(stderr, "\r%zu answered, %zu failed, %.1f/s", answered, failed,
          (double)answered / seconds);
  if (fraction > 0) {
    fprintf(stderr, ", %.0f%%, %.0f s left", 100 * fraction, seconds / fraction - seconds);
  }
  fputs("\033[K", stderr);
}

void progress_deinit(progress *line) {
  if (line->is_shown) fputs("\r\033[K", stderr);
}
