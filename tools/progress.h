/* A line on the terminal that shows how far a long run has come. */
#pragma once

#include "tool.h"

typedef struct {
  bool is_enabled, is_shown;
  int64_t start_ns, due_ns;
} progress;

/* Shows nothing unless standard error is a terminal and the answers go elsewhere. */
void progress_init(progress *line);

/* `fraction` is negative if the total is unknown. */
void progress_update(progress *line, size_t answered, size_t failed, double fraction);

/* Erases the line. */
void progress_deinit(progress *line);
