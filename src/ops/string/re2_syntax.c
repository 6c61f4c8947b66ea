/* Rewrites the parts of a pattern in which RE2 and PCRE2 differ. */
#include "ops/string/re2_syntax.h"

typedef struct {
  tfrt_bytes pattern;
  size_t at;
  tfrt_text *out;
} translation;

/* NUL past the end. */
static char peek(const translation *self, size_t ahead) {
  return (char)(self->at + ahead < self->pattern.size ? self->pattern.data[self->at + ahead] : 0);
}

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }
static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_octal(char c) { return c >= '0' && c <= '7'; }
static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

static void copy(translation *self, size_t size) {
  size = TFRT_MIN(size, self->pattern.size - self->at);
  tfrt_text_append(self->out, self->pattern.data + self->at, size);
  self->at += size;
}

static void substitute(translation *self, size_t size, const char *text) {
  tfrt_text_add(self->out, text);
  self->at += size;
}

/* The bytes from this escape up to and including `end`, or all that are left. */
static size_t size_through(const translation *self, const char *end) {
  const char *here = self->pattern.data + self->at;
  size_t left = self->pattern.size - self->at;
  const char *found = memmem(here + 2, left - 2, end, strlen(end));
  return found ? (size_t)(found - here) + strlen(end) : left;
}

/* In PCRE2, a script's bare name also takes in characters that are merely used with the script. */
static void translate_property(translation *self) {
  size_t size = peek(self, 2) == '{' ? size_through(self, "}") : 3;
  size_t prefix = peek(self, 3) == '^' ? 4 : 3;
  if (size < prefix + 3) {
    copy(self, size);
    return;
  }
  copy(self, prefix);
  tfrt_bytes name = {self->pattern.data + self->at, size - prefix - 1};
  if (name.size == 2 ? tfrt_bytes_is(name, "Yi") : !tfrt_bytes_is(name, "Any")) {
    tfrt_text_add(self->out, "sc:");
  }
  copy(self, size - prefix);
}

static tfrt_status translate_octal(translation *self) {
  TFRT_REQUIRE(peek(self, 1) == '0' || (is_octal(peek(self, 1)) && is_octal(peek(self, 2))),
               "back-references such as \\%c are not supported", peek(self, 1));
  unsigned value = 0;
  self->at++;
  for (int i = 0; i < 3 && is_octal(peek(self, 0)); i++, self->at++) {
    value = value * 8 + (unsigned)(peek(self, 0) - '0');
  }
  tfrt_text_format(self->out, "\\x{%x}", value);
  return NULL;
}

static tfrt_status translate_escape(translation *self, bool in_class) {
  char c = peek(self, 1);
  if (is_digit(c)) return translate_octal(self);
  if (c == 's') { /* RE2's white space lacks the vertical tab. */
    substitute(self, 2, in_class ? "\\t\\n\\f\\r " : "[\\t\\n\\f\\r ]");
  } else if (c == 'S') {
    substitute(self, 2, in_class ? "\\x0B\\S" : "[\\x0B\\S]");
  } else if (c == 'v') {
    substitute(self, 2, "\\x0B");
  } else if (c == 'p' || c == 'P') {
    translate_property(self);
  } else if (c == 'x' && peek(self, 2) == '{') {
    copy(self, size_through(self, "}"));
  } else if (c == 'Q' && !in_class) {
    copy(self, size_through(self, "\\E"));
  } else if ((c == 'A' || c == 'z') && !in_class) {
    /* These forms heed PCRE2_NOTBOL and PCRE2_NOTEOL. */
    substitute(self, 2, c == 'A' ? "(?-m:^)" : "(?-m:$)");
  } else if (c == 'C') {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "\\C, which matches one byte, is not supported");
  } else {
    TFRT_REQUIRE(!is_letter(c) || is_one_of(c, "aftnrxdDwW") || (!in_class && is_one_of(c, "bB")),
                 "\\%c is not an escape", c);
    copy(self, 2);
  }
  return NULL;
}

/* The size of a name such as [:alpha:] here, or 0. */
static size_t class_name_size(const translation *self) {
  if (peek(self, 0) != '[' || peek(self, 1) != ':') return 0;
  size_t size = peek(self, 2) == '^' ? 3 : 2;
  while (is_letter(peek(self, size))) size++;
  return peek(self, size) == ':' && peek(self, size + 1) == ']' ? size + 2 : 0;
}

static tfrt_status translate_class(translation *self) {
  copy(self, peek(self, 1) == '^' ? 2 : 1);
  bool follows_set = false; /* Such as \w, after which a hyphen starts no range. */
  for (size_t first = self->at; self->at < self->pattern.size;) {
    char c = peek(self, 0);
    if (c == ']' && self->at > first) break;
    size_t name_size = class_name_size(self);
    bool is_set = name_size || (c == '\\' && is_one_of(peek(self, 1), "dDsSwWpP"));
    if (c == '\\') {
      TFRT_TRY(translate_escape(self, true));
    } else if (name_size) {
      copy(self, name_size);
    } else {
      if (is_one_of(c, "[]:.=") || (c == '-' && follows_set)) tfrt_text_add(self->out, "\\");
      copy(self, 1);
    }
    follows_set = is_set;
  }
  copy(self, 1);
  return NULL;
}

static tfrt_status translate_group(translation *self) {
  TFRT_REQUIRE(peek(self, 1) != '*', "a * has nothing to repeat");
  size_t size = 1;
  if (peek(self, 1) == '?') {
    size_t flags_end = size = 2, name = peek(self, 2) == 'P' ? 3 : 2;
    while (is_one_of(peek(self, flags_end), "imsU-")) flags_end++;
    bool is_named = peek(self, name) == '<' && !is_one_of(peek(self, name + 1), "=!*");
    TFRT_REQUIRE(is_named || is_one_of(peek(self, flags_end), ":)"),
                 "look-around and other groups that start with (?%c are not supported",
                 peek(self, 2));
  }
  copy(self, size);
  return NULL;
}

/* The size of the repetition here, such as * or {2,3}, or 0. */
static size_t repetition_size(const translation *self) {
  if (is_one_of(peek(self, 0), "*+?")) return 1;
  if (peek(self, 0) != '{' || !is_digit(peek(self, 1))) return 0;
  size_t size = 1;
  while (is_digit(peek(self, size))) size++;
  size += peek(self, size) == ',';
  while (is_digit(peek(self, size))) size++;
  return peek(self, size) == '}' ? size + 1 : 0;
}

/* Anything but a repetition. */
static tfrt_status translate_item(translation *self) {
  switch (peek(self, 0)) {
    case '\\': return translate_escape(self, false);
    case '[': return translate_class(self);
    case '(': return translate_group(self);
    case '{': substitute(self, 1, "\\{"); return NULL;
    default: copy(self, 1); return NULL;
  }
}

/* Whether what comes is one character with * or +, and then more of the same branch. */
static bool starts_with_run(const translation *self) {
  char c = peek(self, 0);
  if (c == '\\' ? !is_one_of(peek(self, 1), "dDsSwWpP") : is_one_of(c, "^$|()*+?")) return false;
  translation ahead = {self->pattern, self->at, &(tfrt_text){.failed = true}};
  tfrt_status_release(translate_item(&ahead));
  return is_one_of(peek(&ahead, 0), "*+") && peek(&ahead, 1) && peek(&ahead, 1) != '|';
}

/* A branch such as \s+$ that has failed at one character of a run fails at the later ones too. Not
 * trying them keeps the search linear, as RE2's is. */
static tfrt_status skip_insides_of_run(translation self) {
  tfrt_text_add(self.out, "(?<!");
  TFRT_TRY(translate_item(&self));
  tfrt_text_add(self.out, "(?!\\G))");
  return NULL;
}

tfrt_status tfrt_translate_re2(tfrt_bytes pattern, tfrt_text *out_text) {
  translation self = {pattern, 0, out_text};
  bool starts_branch = true;
  for (int depth = 0; self.at < pattern.size;) {
    if (starts_branch && starts_with_run(&self)) TFRT_TRY(skip_insides_of_run(self));
    char c = peek(&self, 0);
    depth += (c == '(') - (c == ')');
    starts_branch = c == '|' && depth == 0;
    size_t repetition = repetition_size(&self);
    if (repetition) {
      copy(&self, repetition + (peek(&self, repetition) == '?'));
      TFRT_REQUIRE(!repetition_size(&self), "a repetition follows another");
      tfrt_text_add(out_text, "(?C)");
    } else {
      TFRT_TRY(translate_item(&self));
    }
  }
  return tfrt_text_status(out_text);
}
