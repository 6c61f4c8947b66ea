/* Latencies, counted in buckets that are at most 1/64 of their value wide. */
#pragma once

#include <stdio.h>

#include "tool.h"

enum { HISTOGRAM_STEP_BITS = 6, HISTOGRAM_BUCKETS = 58 << HISTOGRAM_STEP_BITS };

typedef struct {
  uint64_t counts[HISTOGRAM_BUCKETS];
} histogram;

static inline void histogram_add(histogram *self, int64_t nanoseconds) {
  uint64_t value = (uint64_t)nanoseconds;
  int shift = 63 - HISTOGRAM_STEP_BITS - __builtin_clzll(value | 1 << HISTOGRAM_STEP_BITS);
  self->counts[((size_t)shift << HISTOGRAM_STEP_BITS) + (value >> shift)]++;
}

void histogram_merge(histogram *self, const histogram *other);
uint64_t histogram_total(const histogram *self);

/* The nanoseconds that `fraction` of the values do not exceed. */
double histogram_quantile(const histogram *self, double fraction);

/* Draws bars, one for each range of latencies. */
void histogram_draw(const histogram *self, FILE *out);

/* Three digits and a unit, such as "1.25 us". */
typedef struct {
  char text[24];
} duration_text;
duration_text format_duration(double nanoseconds);
