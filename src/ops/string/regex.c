/* Runs patterns on PCRE2's interpreter, which unlike its JIT takes all its memory from us. */
#include "ops/string/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <unistr.h>

#include "ops/string/re2_syntax.h"
#include "ops/string/strings.h"

enum {
  MAX_PATTERN_SIZE = 1 << 20,
  MAX_GROUP_NESTING = 100, /* Compiling recurses. */
  STEPS_PER_BYTE = 100,
  BYTES_SCANNED_PER_STEP = 16,
  MAX_BACKTRACKING_KB = 512 * 1024,
};

static void *allocate_counted(size_t size, void *memory) { return tfrt_allocate(memory, 1, size); }

static void free_counted(void *block, void *memory) {
  (void)memory;
  tfrt_free(block);
}

static void *allocate_scratch(size_t size, void *context) { return tfrt_scratch(context, 1, size); }

static void keep_scratch(void *block, void *context) {
  (void)block;
  (void)context;
}

static void free_code(void *code) { pcre2_code_free(code); }

static tfrt_status compile_error(int error) {
  if (error == PCRE2_ERROR_HEAP_FAILED) return tfrt_out_of_memory();
  PCRE2_UCHAR reason[128];
  pcre2_get_error_message(error, reason, sizeof reason);
  return tfrt_status_create(
      error == PCRE2_ERROR_PATTERN_TOO_LARGE ? TFRT_UNIMPLEMENTED : TFRT_INVALID_ARGUMENT, "%s",
      reason);
}

static tfrt_status compile(tfrt_arena *arena, const tfrt_text *pattern, tfrt_regex *regex) {
  pcre2_general_context *allocator =
      pcre2_general_context_create(allocate_counted, free_counted, arena->memory);
  pcre2_compile_context *settings = allocator ? pcre2_compile_context_create(allocator) : NULL;
  pcre2_general_context_free(allocator);
  if (!settings) return tfrt_out_of_memory();
  pcre2_set_newline(settings, PCRE2_NEWLINE_LF);
  pcre2_set_parens_nest_limit(settings, MAX_GROUP_NESTING);
  pcre2_set_compile_extra_options(settings, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
  int error;
  size_t offset;
  regex->code = pcre2_compile((PCRE2_SPTR)tfrt_text_string(pattern), pattern->size,
                              PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX, &error,
                              &offset, settings);
  pcre2_compile_context_free(settings);
  if (!regex->code) return compile_error(error);
  uint32_t group_count;
  pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &group_count);
  regex->group_count = group_count;
  return tfrt_arena_defer(arena, free_code, regex->code);
}

tfrt_status tfrt_regex_compile(tfrt_arena *arena, tfrt_bytes pattern, tfrt_regex *out_regex) {
  TFRT_REQUIRE(pattern.size <= MAX_PATTERN_SIZE, "the pattern has %zu bytes; the limit is %d",
               pattern.size, MAX_PATTERN_SIZE);
  tfrt_text translated = tfrt_text_make(arena->memory);
  tfrt_status status = tfrt_translate_re2(pattern, &translated);
  if (!status) status = compile(arena, &translated, out_regex);
  tfrt_text_deinit(&translated);
  return tfrt_status_annotate(status, "in the pattern '%.*s'", TFRT_BYTES_ARGS(pattern));
}

tfrt_status tfrt_matcher_init(tfrt_matcher *matcher, const tfrt_regex *regex,
                              tfrt_context *context) {
  pcre2_general_context *allocator =
      pcre2_general_context_create(allocate_scratch, keep_scratch, context);
  if (!allocator) return tfrt_out_of_memory();
  *matcher = (tfrt_matcher){
      regex, pcre2_match_data_create((uint32_t)regex->group_count + 1, allocator),
      pcre2_match_context_create(allocator), tfrt_context_engine(context)->max_regex_steps};
  if (!matcher->match || !matcher->limits) return tfrt_out_of_memory();
  pcre2_set_heap_limit(matcher->limits, MAX_BACKTRACKING_KB);
  return NULL;
}

/* Searching */

/* All the searches in one text. PCRE2's own limit starts afresh at each position, and does not see
 * how far a repetition scans, so it lets (\s+)$ take quadratic time. The callouts see both. */
typedef struct {
  const tfrt_matcher *matcher;
  size_t text_size, step_limit, steps;
  size_t start, position; /* At the last callout. */
} meter;

static int count_steps(pcre2_callout_block *callout, void *argument) {
  meter *self = argument;
  size_t from = callout->start_match == self->start ? self->position : callout->start_match;
  self->start = callout->start_match;
  self->position = callout->current_position;
  self->steps += 1 + (TFRT_MAX(self->position, from) - from) / BYTES_SCANNED_PER_STEP;
  return self->steps > self->step_limit ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static void meter_init(meter *self, const tfrt_matcher *matcher, tfrt_bytes text) {
  *self = (meter){matcher, text.size, matcher->base_steps + STEPS_PER_BYTE * text.size};
  pcre2_set_match_limit(matcher->limits, (uint32_t)TFRT_MIN(self->step_limit, UINT32_MAX));
  pcre2_set_callout(matcher->limits, count_steps, self);
}

/* The front of `text`, up to its first byte that is no UTF-8. Nothing matches such a byte. */
static tfrt_bytes well_formed_front(tfrt_bytes text) {
  const uint8_t *bad = text.size ? u8_check((const uint8_t *)text.data, text.size) : NULL;
  return tfrt_substring(text, 0, bad ? (size_t)((const char *)bad - text.data) : text.size);
}

/* `piece` is well-formed. `*out_groups` is the offsets of each group's start and end, or NULL if
 * nothing matches. */
static tfrt_status search(const meter *self, tfrt_bytes piece, size_t offset, uint32_t options,
                          const size_t **out_groups) {
  const tfrt_matcher *matcher = self->matcher;
  int result = pcre2_match(matcher->regex->code, (PCRE2_SPTR)piece.data, piece.size, offset,
                           options | PCRE2_NO_UTF_CHECK, matcher->match, matcher->limits);
  *out_groups = result >= 0 ? pcre2_get_ovector_pointer(matcher->match) : NULL;
  if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return NULL;
  if (result == PCRE2_ERROR_NOMEMORY) return tfrt_out_of_memory();
  return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED,
                            "the pattern backtracks too much on this text of %zu bytes; the limits "
                            "are %zu steps (max_regex_steps, and %d for each byte) and %d kB",
                            self->text_size, self->step_limit, STEPS_PER_BYTE, MAX_BACKTRACKING_KB);
}

tfrt_status tfrt_regex_matches_all_of(const tfrt_matcher *matcher, tfrt_bytes text,
                                      bool *out_matches) {
  const size_t *groups = NULL;
  tfrt_bytes piece = well_formed_front(text);
  if (piece.size == text.size) {
    meter work;
    meter_init(&work, matcher, text);
    TFRT_TRY(search(&work, piece, 0, PCRE2_ANCHORED | PCRE2_ENDANCHORED, &groups));
  }
  *out_matches = groups != NULL;
  return NULL;
}

/* Replacing */

static tfrt_status find_last_group(tfrt_bytes rewrite, size_t *out_group) {
  *out_group = 0;
  for (size_t i = 0; i < rewrite.size; i++) {
    if (rewrite.data[i] != '\\') continue;
    int c = ++i < rewrite.size ? rewrite.data[i] : 0;
    TFRT_REQUIRE(c == '\\' || (c >= '0' && c <= '9'),
                 "in the rewrite '%.*s', a digit or a backslash must follow each backslash",
                 TFRT_BYTES_ARGS(rewrite));
    if (c != '\\') *out_group = TFRT_MAX(*out_group, (size_t)(c - '0'));
  }
  return NULL;
}

static void add_rewrite(tfrt_bytes rewrite, tfrt_bytes text, const size_t *groups,
                        tfrt_writer *writer) {
  size_t start = 0;
  for (size_t i = 0; i < rewrite.size; i++) {
    if (rewrite.data[i] != '\\') continue;
    tfrt_writer_add(writer, tfrt_substring(rewrite, start, i));
    start = ++i;
    if (rewrite.data[i] == '\\') continue;
    const size_t *group = &groups[2 * (rewrite.data[start++] - '0')];
    tfrt_writer_add(writer, tfrt_substring(text, group[0], group[1]));
  }
  tfrt_writer_add(writer, tfrt_substring(rewrite, start, rewrite.size));
}

typedef struct {
  meter work;
  tfrt_bytes rewrite;
  bool is_global, is_done;
  tfrt_writer *writer;
} replacer;

static tfrt_status replace_in_piece(replacer *self, tfrt_bytes piece, uint32_t options) {
  size_t copied = 0, offset = 0, last_end = SIZE_MAX;
  while (!self->is_done) {
    const size_t *groups;
    TFRT_TRY(search(&self->work, piece, offset, options, &groups));
    if (!groups) break;
    if (groups[1] != last_end) {
      tfrt_writer_add(self->writer, tfrt_substring(piece, copied, groups[0]));
      add_rewrite(self->rewrite, piece, groups, self->writer);
      copied = offset = last_end = groups[1];
      self->is_done = !self->is_global;
    } else { /* An empty match that touches the last one does not count. */
      if (offset == piece.size) break;
      ucs4_t skipped;
      offset += (size_t)u8_mbtouc_unsafe(&skipped, (const uint8_t *)piece.data + offset,
                                         piece.size - offset);
    }
  }
  tfrt_writer_add(self->writer, tfrt_substring(piece, copied, piece.size));
  return NULL;
}

/* Piece by piece, since PCRE2's own way with ill-formed text checks it anew for every match. */
tfrt_status tfrt_regex_replace(const tfrt_matcher *matcher, tfrt_bytes text, tfrt_bytes rewrite,
                               bool is_global, tfrt_writer *writer) {
  size_t last_group;
  TFRT_TRY(find_last_group(rewrite, &last_group));
  replacer self = {.rewrite = rewrite, .is_global = is_global, .writer = writer};
  /* RE2 leaves the text alone if the rewrite names a group that the pattern lacks. */
  self.is_done = last_group > matcher->regex->group_count;
  meter_init(&self.work, matcher, text);
  for (uint32_t at_start = 0;; at_start = PCRE2_NOTBOL) {
    tfrt_bytes piece = well_formed_front(text);
    if (piece.size == text.size) return replace_in_piece(&self, piece, at_start);
    TFRT_TRY(replace_in_piece(&self, piece, at_start | PCRE2_NOTEOL));
    tfrt_writer_add(writer, tfrt_substring(text, piece.size, piece.size + 1));
    text = tfrt_substring(text, piece.size + 1, text.size);
  }
}
