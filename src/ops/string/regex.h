/* Regular expressions with RE2's meaning. */
#pragma once

#include "ops/string/writer.h"

typedef struct {
  struct pcre2_real_code_8 *code;
  size_t group_count;
} tfrt_regex;

/* The result lasts as long as `arena`, and any number of threads may use it at once. */
tfrt_status tfrt_regex_compile(tfrt_arena *arena, tfrt_bytes pattern, tfrt_regex *out_regex);

/* Room for matching, in a kernel's scratch memory. */
typedef struct {
  const tfrt_regex *regex;
  struct pcre2_real_match_data_8 *match;
  struct pcre2_real_match_context_8 *limits;
  uint32_t base_steps;
} tfrt_matcher;

tfrt_status tfrt_matcher_init(tfrt_matcher *matcher, const tfrt_regex *regex,
                              tfrt_context *context);

/* These two fail with RESOURCE_EXHAUSTED if the pattern backtracks beyond reason. */
tfrt_status tfrt_regex_matches_all_of(const tfrt_matcher *matcher, tfrt_bytes text,
                                      bool *out_matches);

/* Writes `text` with the first match, or every one, replaced. `rewrite` knows \0 to \9 and \\. */
tfrt_status tfrt_regex_replace(const tfrt_matcher *matcher, tfrt_bytes text, tfrt_bytes rewrite,
                               bool is_global, tfrt_writer *writer);
