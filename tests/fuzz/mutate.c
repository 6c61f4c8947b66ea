#include "fuzz/mutate.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "import/proto/unpack.h"

enum { MOST_PIECE = 16384, MOST_DEPTH = 16, LONGEST_VARINT = 10, TRIES = 16 };

typedef struct {
  size_t start, end;
} span;

static size_t pick(fuzz_mutant *self, size_t bound) {
  return bound ? (size_t)rand_r(&self->seed) % bound : 0;
}

static tfrt_bytes contents(const fuzz_mutant *self, span part) {
  return (tfrt_bytes){self->data + part.start, part.end - part.start};
}

/* Does nothing if there is no room. `piece` may lie in the input. */
static void replace(fuzz_mutant *self, span old, tfrt_bytes piece) {
  char copy[MOST_PIECE];
  size_t size = self->size - (old.end - old.start) + piece.size;
  if (piece.size > sizeof copy || size > self->capacity) return;
  tfrt_copy(copy, piece.data, piece.size);
  memmove(self->data + old.start + piece.size, self->data + old.end, self->size - old.end);
  memcpy(self->data + old.start, copy, piece.size);
  self->size = size;
}

static void mutate_bytes(fuzz_mutant *self, span part) {
  uint8_t copy[MOST_PIECE];
  size_t size = part.end - part.start, room = size + 32;
  if (room > sizeof copy) return;
  memcpy(copy, self->data + part.start, size);
  replace(self, part, (tfrt_bytes){(char *)copy, LLVMFuzzerMutate(copy, size, room)});
}

static tfrt_bytes pick_word(fuzz_mutant *self) {
  return self->word_count ? self->words[pick(self, self->word_count)] : tfrt_bytes_of("a");
}

static int64_t pick_number(fuzz_mutant *self) {
  static const int64_t edges[] = {-1,        -2,        33,       255,      65537,     1 << 20,
                                  INT32_MAX, INT32_MIN, 1L << 32, 1L << 62, INT64_MAX, INT64_MIN};
  if (pick(self, 3) == 0) return edges[pick(self, TFRT_COUNT_OF(edges))];
  return (int64_t)pick(self, pick(self, 2) ? 4 : 24);
}

/* Text */

/* Digits are one kind, and letters another, so that 2x3xf32 has several tokens. */
static int kind_of(char c) {
  return isdigit((uint8_t)c) ? '0' : isalpha((uint8_t)c) || c == '_' || c == '.' ? 'a' : 0;
}

/* The token around a random place. A name has the digits in it. */
static span pick_token(fuzz_mutant *self, bool has_digits) {
  size_t start = pick(self, self->size), end = start + 1;
  int kind = kind_of(self->data[start]);
  while (kind && start > 0 && kind_of(self->data[start - 1]) &&
         (has_digits || kind_of(self->data[start - 1]) == kind))
    start--;
  while (kind && end < self->size && kind_of(self->data[end]) &&
         (has_digits || kind_of(self->data[end]) == kind))
    end++;
  return (span){start, end};
}

static span pick_line(fuzz_mutant *self) {
  size_t start = pick(self, self->size), end = start;
  while (start > 0 && self->data[start - 1] != '\n') start--;
  while (end < self->size && self->data[end++] != '\n') continue;
  return (span){start, end};
}

static char before(const fuzz_mutant *self, span part) {
  return part.start ? self->data[part.start - 1] : '\n';
}

/* Puts in another token that follows the same character, as values follow % and functions @. */
static void swap_token(fuzz_mutant *self) {
  span old = pick_token(self, true), other = old;
  for (int i = 0; i < TRIES && !kind_of(self->data[old.start]); i++) old = pick_token(self, true);
  for (int i = 0; i < 4 * TRIES; i++) {
    other = pick_token(self, true);
    if (before(self, other) == before(self, old) && kind_of(self->data[other.start])) break;
  }
  replace(self, old, contents(self, other));
}

static void change_number(fuzz_mutant *self) {
  span old = pick_token(self, false);
  for (int i = 0; i < 4 * TRIES && !isdigit((uint8_t)self->data[old.start]); i++)
    old = pick_token(self, false);
  char digits[24];
  (void)snprintf(digits, sizeof digits, "%lld", (long long)pick_number(self));
  replace(self, old, tfrt_bytes_of(digits));
}

/* Prefers a token that begins as the word does, such as the name of an op for another. */
static void put_word(fuzz_mutant *self) {
  tfrt_bytes word = pick_word(self);
  span old = pick_token(self, true);
  for (size_t i = pick(self, 8 * (size_t)TRIES); i > 0 && self->data[old.start] != *word.data; i--)
    old = pick_token(self, true);
  replace(self, old, word);
}

/* Drops, repeats or replaces a line. */
static void change_lines(fuzz_mutant *self) {
  span line = pick_line(self);
  size_t choice = pick(self, 3);
  if (choice == 0) line.end = line.start;
  replace(self, line, choice == 1 ? (tfrt_bytes){0} : contents(self, pick_line(self)));
}

/* Drops or repeats what lies between a comma and the next comma or closing bracket. */
static void change_item(fuzz_mutant *self) {
  size_t start = pick(self, self->size);
  while (start < self->size && self->data[start] != ',') start++;
  size_t end = start + (start < self->size);
  for (int depth = 0; end < self->size && (depth || self->data[end] != ','); end++) {
    depth += (strchr("([{<", self->data[end]) != NULL) - (strchr(")]}>", self->data[end]) != NULL);
    if (depth < 0) break;
  }
  span item = {start, end};
  bool repeats = pick(self, 2);
  replace(self, repeats ? (span){end, end} : item,
          repeats ? contents(self, item) : (tfrt_bytes){0});
}

static void mutate_text(fuzz_mutant *self) {
  static void (*const ways[])(fuzz_mutant *) = {swap_token, swap_token,   change_number,
                                                put_word,   change_lines, change_item};
  ways[pick(self, TFRT_COUNT_OF(ways))](self);
}

/* Protocol buffers */

enum { VARINT = 0, FIXED_64 = 1, DELIMITED = 2, FIXED_32 = 5 };

typedef struct {
  uint64_t tag;
  size_t start, after_tag;
  span value;
} field;

static bool read_field(const fuzz_mutant *self, span rest, field *out_field) {
  tfrt_bytes bytes = contents(self, rest);
  uint64_t tag, size = 0;
  if (!tfrt_take_varint(&bytes, &tag) || tag >> 3 == 0) return false;
  size_t after_tag = rest.end - bytes.size, type = tag & 7;
  if ((type == VARINT || type == DELIMITED) && !tfrt_take_varint(&bytes, &size)) return false;
  if (type != DELIMITED)
    size = type == VARINT ? 0 : type == FIXED_64 ? 8 : type == FIXED_32 ? 4 : ~0UL;
  if (size > bytes.size) return false;
  size_t start = rest.end - bytes.size;
  *out_field =
      (field){tag, rest.start, after_tag, {type == VARINT ? after_tag : start, start + size}};
  return true;
}

/* The field around `place`, if all of `message` is fields. */
static bool find_field(const fuzz_mutant *self, span message, size_t place, field *out_field) {
  bool is_found = false;
  for (field next; message.start < message.end; message.start = next.value.end) {
    if (!read_field(self, message, &next)) return false;
    if (next.start > place || place >= next.value.end) continue;
    *out_field = next;
    is_found = true;
  }
  return is_found;
}

/* The fields around a random place, from the outermost. Returns how many. */
static size_t pick_path(fuzz_mutant *self, field path[MOST_DEPTH]) {
  size_t place = pick(self, self->size), depth = 0;
  span message = {0, self->size};
  while (depth < MOST_DEPTH && find_field(self, message, place, &path[depth])) {
    message = path[depth].value;
    if ((path[depth++].tag & 7) != DELIMITED) break;
  }
  return depth;
}

static void put_varint(fuzz_mutant *self, span old, uint64_t number) {
  char bytes[LONGEST_VARINT];
  size_t size = 0;
  for (; number >= 0x80; number >>= 7) bytes[size++] = (char)(number | 0x80);
  bytes[size++] = (char)number;
  replace(self, old, (tfrt_bytes){bytes, size});
}

/* Another field with the same tag and, if `is_strict`, as deep down. Else the field itself. */
static field pick_like(fuzz_mutant *self, field old, size_t level, bool is_strict) {
  for (int i = 0; i < TRIES; i++) {
    field path[MOST_DEPTH];
    size_t depth = pick_path(self, path), other = is_strict ? level : depth - 1;
    if (other < depth && path[other].tag == old.tag && path[other].start != old.start)
      return path[other];
  }
  return old;
}

/* Returns whether it changed just the value, which leaves the field's length to be mended. */
static bool change_field(fuzz_mutant *self, field old, size_t level, bool is_leaf) {
  span whole = {old.start, old.value.end};
  size_t choice = pick(self, is_leaf ? 10 : 5);
  if (choice < 4) {
    field other = pick_like(self, old, level, !is_leaf || pick(self, 2));
    if (choice == 0) whole.end = whole.start;
    replace(self, whole,
            choice == 1 ? (tfrt_bytes){0} : contents(self, (span){other.start, other.value.end}));
  } else if (choice == 4) {
    put_varint(self, (span){old.start, old.after_tag}, (1 + pick(self, 17)) << 3 | (old.tag & 7));
  } else if ((old.tag & 7) == VARINT) {
    put_varint(self, old.value, (uint64_t)pick_number(self));
  } else if (choice < 7) {
    replace(self, old.value, pick_word(self));
  } else {
    mutate_bytes(self, old.value);
  }
  return choice > 4 && (old.tag & 7) == DELIMITED;
}

static void mutate_proto(fuzz_mutant *self) {
  field path[MOST_DEPTH];
  size_t depth = pick_path(self, path), old_size = self->size;
  if (!depth) return;
  size_t level = pick(self, 3) ? depth - 1 : pick(self, depth);
  level += change_field(self, path[level], level, level == depth - 1);
  while (level-- > 0) {
    span value = path[level].value;
    put_varint(self, (span){path[level].after_tag, value.start},
               value.end - value.start + self->size - old_size);
  }
}

/* Lines of ops */

static void add_op(fuzz_mutant *self, span old) {
  char line[128];
  tfrt_bytes name = pick_word(self);
  /* Ops that share an object are neighbours in the alphabet, so look for one that begins alike. */
  for (size_t i = pick(self, 2) * 256;
       i > 0 && self->size > 5 && memcmp(name.data, self->data, TFRT_MIN(name.size, 5)) != 0; i--)
    name = pick_word(self);
  size_t size = (size_t)snprintf(line, sizeof line, "%.*s ", TFRT_BYTES_ARGS(name));
  /* After the bytes for what is usual, half are 0, which draws just that. */
  for (size_t i = 0, count = 3 + pick(self, 64); i < count && size < sizeof line - 1; i++)
    line[size++] = (char)(i >= 3 && pick(self, 2) ? 0 : 11 + pick(self, 245));
  line[size++] = '\n';
  replace(self, old, (tfrt_bytes){line, size});
}

static void mutate_ops(fuzz_mutant *self) {
  span line = pick_line(self);
  const char *space = memchr(self->data + line.start, ' ', line.end - line.start);
  size_t choice = pick(self, 32), drawn = space ? (size_t)(space + 1 - self->data) : line.end;
  if (choice < 2 || drawn + 1 >= line.end) {
    add_op(self, (span){0, self->size});
  } else if (choice == 2) {
    add_op(self, (span){line.end, line.end});
  } else if (choice == 3) {
    change_lines(self);
  } else if (choice < 6) {
    replace(self, (span){line.start, drawn - 1}, pick_word(self));
  } else if (choice < 20) {
    /* The last values of a byte stand for the edges. */
    self->data[drawn + pick(self, line.end - 1 - drawn)] =
        (char)(pick(self, 3) ? pick(self, 256) : 255 - pick(self, 16));
  } else {
    mutate_bytes(self, (span){drawn, line.end - 1});
  }
}

void fuzz_mutate(fuzz_mutant *self, fuzz_form form) {
  if (form == FUZZ_OPS) {
    mutate_ops(self);
  } else if (form == FUZZ_BYTES || !self->size || pick(self, form == FUZZ_TEXT ? 3 : 8) == 0) {
    self->size = LLVMFuzzerMutate((uint8_t *)self->data, self->size, self->capacity);
  } else if (form == FUZZ_TEXT) {
    mutate_text(self);
  } else {
    mutate_proto(self);
  }
}
