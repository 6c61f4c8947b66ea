/* Quantiles and a picture of a latency histogram. */
#include "histogram.h"

#include <math.h>

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

static double bucket_start(size_t bucket) {
  if (bucket < STEPS) return (double)bucket;
  return ldexp((double)(STEPS + bucket % STEPS), (int)(bucket / STEPS) - 1);
}

void histogram_merge(histogram *self, const histogram *other) {
  for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) self->counts[i] += other->counts[i];
}

static uint64_t count_between(const histogram *self, size_t begin, size_t end) {
  uint64_t count = 0;
  for (size_t i = begin; i < end && i < HISTOGRAM_BUCKETS; i++) count += self->counts[i];
  return count;
}

uint64_t histogram_total(const histogram *self) {
  return count_between(self, 0, HISTOGRAM_BUCKETS);
}

static size_t quantile_bucket(const histogram *self, double fraction) {
  double rank = fmax(1, ceil(fraction * (double)histogram_total(self))), seen = 0;
  size_t bucket = 0;
  while ((seen += (double)self->counts[bucket]) < rank && bucket + 1 < HISTOGRAM_BUCKETS) bucket++;
  return bucket;
}

double histogram_quantile(const histogram *self, double fraction) {
  size_t bucket = quantile_bucket(self, fraction);
  return (bucket_start(bucket) + bucket_start(bucket + 1)) / 2;
}

duration_text format_duration(double nanoseconds) {
  static const char *const units[] = {"ns", "us", "ms", "s"};
  size_t unit = 0;
  double value = nanoseconds;
  for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++) value /= 1000;
  duration_text result;
  int decimals = value >= 99.95 || unit == 0 ? 0 : value >= 9.995 ? 1 : 2;
  snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
  return result;
}

void histogram_draw(const histogram *self, FILE *out) {
  static const char bar[] = "########################################";
  enum { ROWS = 12 };
  /* Rare slow requests share the last row, so that they do not squeeze the others into one. */
  size_t first = quantile_bucket(self, 0), last = quantile_bucket(self, 0.999);
  size_t width = (last - first) / ROWS + 1;
  double total = (double)histogram_total(self);
  for (size_t begin = first; begin <= last; begin += width) {
    size_t end = begin + width > last ? quantile_bucket(self, 1) + 1 : begin + width;
    double share = (double)count_between(self, begin, end) / total;
    int length = (int)ceil(share * (double)(sizeof bar - 1));
    fprintf(out, "  %8s to %8s %6.2f%%%s%.*s\n", format_duration(bucket_start(begin)).text,
            format_duration(bucket_start(end)).text, 100 * share, length ? " " : "", length, bar);
  }
}
