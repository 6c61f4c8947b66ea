#include "batch_overrides.h"

#include <stdlib.h>
#include <string.h>

#define NUMBER(name) \
  { #name "=", offsetof(tfrt_batch_overrides, name) }

static const struct {
  const char *prefix;
  size_t offset;
} numbers[] = {
    NUMBER(num_batch_threads),      NUMBER(max_batch_size),        NUMBER(batch_timeout_micros),
    NUMBER(max_enqueued_batches),   NUMBER(min_num_batch_threads), NUMBER(min_max_enqueued_batches),
    NUMBER(priority_merge_threads),
};

/* What follows `prefix`, or NULL if `text` does not begin with it. */
static const char *after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Reads at most `most` numbers, none below `least`, with commas between them. */
static tfrt_status read_numbers(const char *setting, int least, int64_t *values, size_t most,
                                size_t *out_count) {
  const char *next = strchr(setting, '=');
  for (*out_count = 0; *next; ++*out_count) {
    char *end;
    long long value = strtoll(next + 1, &end, 10);
    if (end == next + 1 || (*end && *end != ',') || value < least || value > INT32_MAX ||
        *out_count == most) {
      return INVALID("--batch-override %s: expected %s from %d to %d%s", setting,
                     most > 1 ? "whole numbers" : "a whole number", least, INT32_MAX,
                     most > 1 ? ", with commas between them" : "");
    }
    values[*out_count] = value;
    next = end;
  }
  return NULL;
}

static tfrt_status parse(const char *setting, batch_overrides *overrides) {
  tfrt_batch_overrides *fields = &overrides->fields;
  const char *policy = after(setting, "batch_padding_policy=");
  if (policy) {
    fields->batch_padding_policy = policy;
    return NULL;
  }
  if (after(setting, "allowed_batch_sizes=")) {
    return read_numbers(setting, 1, overrides->sizes, MAX_ALLOWED_BATCH_SIZES,
                        &fields->allowed_batch_size_count);
  }
  for (size_t i = 0, count; i < COUNT_OF(numbers); i++) {
    if (!after(setting, numbers[i].prefix)) continue;
    int64_t *field = (void *)((char *)fields + numbers[i].offset);
    /* The library takes 0 for "as the model has it", which only a minimum of 0 means too. */
    bool is_timeout = field == &fields->batch_timeout_micros;
    TRY(read_numbers(setting, is_timeout || after(setting, "min_") ? 0 : 1, field, 1, &count));
    if (is_timeout && *field == 0) *field = TFRT_NO_WAIT;
    return NULL;
  }
  return INVALID(
      "--batch-override %s: expected NAME=VALUE, where NAME is num_batch_threads, max_batch_size, "
      "batch_timeout_micros, max_enqueued_batches, allowed_batch_sizes, batch_padding_policy, "
      "min_num_batch_threads, min_max_enqueued_batches or priority_merge_threads",
      setting);
}

tfrt_status batch_overrides_parse(const text_list *given, batch_overrides *out_overrides) {
  out_overrides->fields = (tfrt_batch_overrides){sizeof out_overrides->fields,
                                                 .allowed_batch_sizes = out_overrides->sizes};
  tfrt_status status = NULL;
  for (size_t i = 0; !status && i < given->count; i++)
    status = parse(given->items[i], out_overrides);
  return status;
}
