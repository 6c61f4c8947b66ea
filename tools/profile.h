/* The time by op, summed from a trace. */
#pragma once

#include <stdio.h>

#include "tool.h"

void print_profile(const tfrt_trace *trace, FILE *out);
