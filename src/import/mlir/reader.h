/* The parser's state, and the parts that its files share.
 *
 * The first error is kept, and moves the cursor to the end. Every function may be called after
 * that, and then reads nothing; so a caller checks `status` only before it uses a pointer. */
#pragma once

#include "base/text.h"
#include "import/mlir/parser.h"

typedef struct {
  tfrt_value *value;
  tfrt_bytes name; /* "%x", without the index. */
  size_t index;
} tfrt_operand_text;

typedef struct {
  tfrt_op *op;
  const char *at;
} tfrt_pending_location;

typedef struct {
  tfrt_module *module;
  tfrt_arena scratch;
  const char *begin, *at, *end;
  tfrt_status status;
  bool expands; /* The text is one deferred constant, which is now needed. */

  int depth, deepest;
  size_t alias_bytes; /* How much text the aliases used so far stand for. */
  const char *counted, *line_start;
  uint32_t line;

  tfrt_map aliases, blobs, values;
  bool has_blobs;
  int visible_depth;     /* Values bound above this depth are out of sight. */
  int redefinable_depth; /* Names bound above this depth may be bound again. */
  tfrt_type attr_type;   /* The type of the last number or tensor constant. */

  /* Stacks: whoever pushes, pops. */
  TFRT_VECTOR(tfrt_operand_text) operands;
  TFRT_VECTOR(tfrt_type) types;
  TFRT_VECTOR(tfrt_named_attr) attrs;
  TFRT_VECTOR(tfrt_attr) items;
  TFRT_VECTOR(tfrt_block *) regions;
  TFRT_VECTOR(struct tfrt_binding *) bindings;
  TFRT_VECTOR(int64_t) dims;
  TFRT_VECTOR(tfrt_pending_location) locations;
} tfrt_reader;

typedef struct {
  tfrt_attr attr;
  tfrt_type type;
  const char *node; /* Of a location. May be NULL. */
  int depth;
  size_t size;
} tfrt_alias;

/* Tokens: lexer.c */

typedef struct {
  const char *at;
  bool is_negative, is_float, is_hex;
  uint64_t magnitude;
  double real;
} tfrt_number_text;

void tfrt_lex_fail(tfrt_reader *reader, const char *at, const char *format, ...) TFRT_PRINTF(3);
void tfrt_lex_fail_expected(tfrt_reader *reader, const char *what);

/* Takes over `status`. Returns whether there has been no error so far. */
bool tfrt_lex_check(tfrt_reader *reader, tfrt_status status);

#define TFRT_LEX_PUSH(reader, stack, ...) \
  tfrt_lex_check(reader, TFRT_PUSH(&(reader)->scratch, &(reader)->stack, __VA_ARGS__))

/* A copy in the module, with a NUL after it; "" on failure. */
const char *tfrt_lex_keep(tfrt_reader *reader, const void *data, size_t size);

/* Likewise, of a text, which it frees. */
tfrt_bytes tfrt_lex_keep_text(tfrt_reader *reader, tfrt_text *text);

/* Counts a level of nesting. The caller lowers `depth` again if this returns true. */
bool tfrt_lex_enter(tfrt_reader *reader);

tfrt_location tfrt_lex_position(tfrt_reader *reader, const char *at);

/* Skips space and comments, and returns the next byte, or 0 at the end. */
char tfrt_lex_peek(tfrt_reader *reader);
const char *tfrt_lex_here(tfrt_reader *reader);

/* Whether a `{` comes next that does not begin the file's metadata. */
bool tfrt_lex_opens_brace(tfrt_reader *reader);

/* A token that ends in a letter matches only a whole word. */
bool tfrt_lex_accept_bytes(tfrt_reader *reader, tfrt_bytes token);
void tfrt_lex_expect_bytes(tfrt_reader *reader, tfrt_bytes token);
bool tfrt_lex_accept(tfrt_reader *reader, const char *token);
void tfrt_lex_expect(tfrt_reader *reader, const char *token);

/* Runs its body for each item of a comma-separated list that may be empty, and reads `closer`. */
#define TFRT_FOR_EACH_ITEM(reader, closer)                                      \
  for (bool more = !tfrt_lex_accept(reader, closer); more && !(reader)->status; \
       more = tfrt_lex_next_item(reader, closer))
bool tfrt_lex_next_item(tfrt_reader *reader, const char *closer);

/* These borrow from the text. */
tfrt_bytes tfrt_lex_word(tfrt_reader *reader);                   /* Empty if there is none. */
tfrt_bytes tfrt_lex_sigil_name(tfrt_reader *reader, char sigil); /* With its sigil. */
tfrt_bytes tfrt_lex_raw_string(tfrt_reader *reader);             /* With its escapes. */
tfrt_bytes tfrt_lex_hex_string(tfrt_reader *reader);             /* The digits of "0x...". */

/* These are in the module. A key is a word, or a string without NULs. */
tfrt_bytes tfrt_lex_string(tfrt_reader *reader);
const char *tfrt_lex_key(tfrt_reader *reader);
const char *tfrt_lex_symbol(tfrt_reader *reader);

tfrt_number_text tfrt_lex_number(tfrt_reader *reader);
int64_t tfrt_lex_integer(tfrt_reader *reader);
int64_t tfrt_lex_digits(tfrt_reader *reader); /* Decimal, without a sign. */

/* Decodes `size` bytes from twice as many hex digits. */
void tfrt_lex_hex(tfrt_reader *reader, const char *digits, size_t size, uint8_t *out_bytes);

/* Skips from an opening bracket of any kind to just past its partner. */
void tfrt_lex_skip_group(tfrt_reader *reader);

/* Appends what has been read since `from`, on one line and without comments. */
void tfrt_lex_append_since(const tfrt_reader *reader, const char *from, tfrt_text *out);
tfrt_bytes tfrt_lex_keep_since(tfrt_reader *reader, const char *from);

/* The alias of that name, sigil included. Fails, and returns NULL, if there is none. */
const tfrt_alias *tfrt_lex_alias(tfrt_reader *reader, tfrt_bytes name);

/* Types: read_type.c */

tfrt_type tfrt_read_type(tfrt_reader *reader);

/* The sizes in `2x?x3`, each followed by an `x` if an element type comes next. */
tfrt_type tfrt_read_dims(tfrt_reader *reader, bool has_element);

/* Pushes the types of `type, type`. */
void tfrt_read_type_list(tfrt_reader *reader);

/* Reads the rest of a function type, after its "(". Pushes its arguments and then its results, and
 * returns the number of the first. */
size_t tfrt_push_function_type(tfrt_reader *reader);

/* Pops the types from `base` on, of which the first `argument_count` are the arguments. */
tfrt_type tfrt_pop_function_type(tfrt_reader *reader, size_t base, size_t argument_count);

/* Attributes: read_attr.c and read_constant.c */

tfrt_attr tfrt_read_attr(tfrt_reader *reader);

/* A number, or `true` or `false`, whose type is not written. */
tfrt_attr tfrt_read_scalar(tfrt_reader *reader, tfrt_dtype dtype);

/* Pushes the entries of `{...}`, in their order. */
void tfrt_read_entries(tfrt_reader *reader);
void tfrt_read_optional_entries(tfrt_reader *reader);
void tfrt_push_attr(tfrt_reader *reader, const char *name, tfrt_attr value);

/* Sorts the entries from `base` on, and fails at `at` if a name is there twice. */
void tfrt_sort_entries(tfrt_reader *reader, size_t base, const char *at);

/* These pop from `base` on, into the module. */
tfrt_dict tfrt_pop_dict(tfrt_reader *reader, size_t base, const char *at);
tfrt_attr tfrt_pop_list(tfrt_reader *reader, size_t base);
tfrt_attr tfrt_pop_array(tfrt_reader *reader, size_t base, tfrt_dtype dtype);

/* Stores a number as one element of a real dtype or bool. */
void tfrt_store_number(tfrt_reader *reader, tfrt_number_text number, tfrt_dtype dtype,
                       void *out_element);

/* A tensor constant, if one comes next. */
bool tfrt_read_constant(tfrt_reader *reader, tfrt_attr *out_attr);

/* Blobs: read_metadata.c */

typedef struct {
  tfrt_bytes digits;
  tfrt_tensor *bytes; /* Decoded at its first use. */
} tfrt_blob;

/* Reads `{-# ... #-}`, from after its opening, and files its blobs. */
void tfrt_read_metadata(tfrt_reader *reader);

/* NULL if the file has none of that name. It moves the cursor. */
tfrt_blob *tfrt_find_blob(tfrt_reader *reader, const char *name);

/* Ops: read_op.c, read_form.c and, for the names of values, read_scope.c */

/* An op in the making: where its parts begin on the stacks. `types` holds its results'. */
typedef struct {
  const char *name, *at;
  size_t operands, types, attrs, regions;
} tfrt_op_draft;

typedef enum {
  TFRT_SCOPE_NESTED,   /* It sees the outer values. */
  TFRT_SCOPE_SHADOWED, /* It may also use their names again. */
  TFRT_SCOPE_ISOLATED, /* It does not see them. */
} tfrt_scope_kind;

typedef struct {
  tfrt_block *block; /* NULL on failure. */
  size_t bindings;
  int visible_depth, redefinable_depth;
} tfrt_name_scope;

/* Reads an op, and appends it to `block`. Returns NULL on failure. */
tfrt_op *tfrt_read_op(tfrt_reader *reader, tfrt_block *block);

/* Reads what follows the name of an op in a custom form that a format describes. */
void tfrt_read_form(tfrt_reader *reader, const tfrt_op_draft *op);

/* Pushes one operand; or as many as there are, up to a comma that no operand follows. */
void tfrt_read_operand(tfrt_reader *reader);
void tfrt_read_operands(tfrt_reader *reader);

/* Gives `count` values a name that must be new. */
void tfrt_name_results(tfrt_reader *reader, tfrt_bytes name, tfrt_value *values, size_t count);

/* Fails unless the operands from `first` on can have these types. */
void tfrt_check_operands(tfrt_reader *reader, const tfrt_op_draft *op, size_t first,
                         const tfrt_type *types, size_t count);

/* Reads `(types) -> results` for the operands from `first` on, and pushes the results' types. */
void tfrt_read_signature(tfrt_reader *reader, const tfrt_op_draft *op, size_t first);

/* Reads `: types` if there are operands from `first` on, and pushes the types. */
void tfrt_read_operand_types(tfrt_reader *reader, const tfrt_op_draft *op, size_t first);

/* Reads a region whose arguments are named after the operands from `first` on, but `skipped`. */
void tfrt_read_shadowed_region(tfrt_reader *reader, size_t first, size_t skipped);

tfrt_attr tfrt_read_dimension_list(tfrt_reader *reader); /* `[1, 0]`, as an array. */
size_t tfrt_read_result_count(tfrt_reader *reader);

/* A region is opened, which pushes it; given its arguments; and read, which closes it. */
tfrt_name_scope tfrt_scope_open(tfrt_reader *reader, tfrt_scope_kind kind);
void tfrt_scope_add_argument(tfrt_reader *reader, const tfrt_name_scope *scope, tfrt_bytes name,
                             size_t index, tfrt_type type);
void tfrt_scope_read_argument(tfrt_reader *reader, const tfrt_name_scope *scope); /* `%x: type` */
void tfrt_scope_read(tfrt_reader *reader, const tfrt_name_scope *scope);
void tfrt_scope_close(tfrt_reader *reader, const tfrt_name_scope *scope);
tfrt_block *tfrt_read_region(tfrt_reader *reader, tfrt_scope_kind kind); /* NULL on failure. */

/* Skips `loc(...)`, if it comes next. It later gives `op`, which may be NULL, its node's name. */
void tfrt_read_location(tfrt_reader *reader, tfrt_op *op);

/* The forms that no format describes: read_special.c. Returns false for any other op. */
bool tfrt_read_special_form(tfrt_reader *reader, const tfrt_op_draft *op);
