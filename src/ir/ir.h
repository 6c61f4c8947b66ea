/* The one IR, in MLIR's image: ops with operands, results, attributes and regions of one block.
 *
 * A module is a block of ops, among them functions. A function is a "func.func" op whose one region
 * ends in "func.return"; its type follows from the two. TensorFlow's op X is "tf.X". There are no
 * control edges: a value is defined before its uses, and ops with effects keep their order.
 *
 * Everything lives in the module's arena, and erasing frees nothing. Names and attributes are
 * borrowed: pass literals, or copies in that arena. One thread at a time. */
#pragma once

#include "base/map.h"
#include "ir/attr.h"

typedef struct tfrt_module tfrt_module;
typedef struct tfrt_op tfrt_op;
typedef struct tfrt_block tfrt_block;
typedef struct tfrt_value tfrt_value;

/* For the pass that is running. It holds whatever the last one left. */
typedef union {
  void *pointer;
  size_t number;
} tfrt_mark;

typedef struct tfrt_use {
  tfrt_value *value;
  tfrt_op *user;
  struct tfrt_use *next, **link;
} tfrt_use;

struct tfrt_value {
  tfrt_type type;
  tfrt_op *producer; /* NULL for a block's argument. */
  tfrt_block *block; /* NULL for an op's result. */
  size_t index;      /* Among those results or arguments. */
  tfrt_use *uses;
  tfrt_mark mark;
};

typedef struct {
  const char *node;      /* The source node's name, for messages. May be NULL. */
  uint32_t line, column; /* In MLIR text, from 1; otherwise 0. */
} tfrt_location;

struct tfrt_op {
  const char *name;
  tfrt_op *previous, *next;  /* What a walk reads comes first, to share a cache line. */
  struct tfrt_op_kind *kind; /* See census.h. */
  uint32_t serial;           /* Among the ops of its kind, from 0. */
  bool is_counted;
  bool names_symbols; /* One of its attributes is a SYMBOL, or a LIST of them. */
  size_t region_count;
  tfrt_value *results;
  size_t result_count, operand_count;
  tfrt_use *operands;
  tfrt_dict attrs;               /* Changed only by the functions below. */
  const struct tfrt_op_def *def; /* For a "tf." op that TensorFlow defines, else NULL. */
  tfrt_block *regions;
  tfrt_location location;
  tfrt_block *block; /* NULL until inserted, and once erased. */
  tfrt_mark mark;
};

struct tfrt_block {
  tfrt_op *parent; /* NULL for the module's body. */
  tfrt_op *first, *last;
  tfrt_value **arguments;
  size_t argument_count, argument_capacity;
};

struct tfrt_module {
  tfrt_arena arena;
  tfrt_block body;
  tfrt_dict attrs;
  const char *name;   /* Its symbol in MLIR text. May be NULL. */
  const char *source; /* The file that it came from, for messages. May be NULL. */
  tfrt_map symbols;   /* "sym_name" to op, for the ops of `body`. */
  tfrt_map op_defs;
  tfrt_map holds;
  size_t next_suffix;
};

/* Modules */

tfrt_status tfrt_module_create(tfrt_memory *memory, tfrt_module **out_module);
void tfrt_module_destroy(tfrt_module *module);

/* Takes over a reference to `moved`, even on failure, so that attributes may point to it. */
tfrt_status tfrt_module_hold(tfrt_module *module, tfrt_tensor *moved);

/* Gives up the module's one reference to a tensor that no live op points to any more. */
void tfrt_module_let_go(tfrt_module *module, const tfrt_tensor *tensor);

/* Appends an op to the body, and files it under its "sym_name", if any. Fails if that is taken. */
tfrt_status tfrt_module_add(tfrt_module *module, tfrt_op *op);

/* NULL if absent or erased. The second finds only functions. */
tfrt_op *tfrt_module_symbol(const tfrt_module *module, const char *name);
tfrt_op *tfrt_module_function(const tfrt_module *module, const char *name);

/* `stem`, or `stem` and a number, such that no symbol has that name. NULL without memory. */
const char *tfrt_module_fresh_name(tfrt_module *module, const char *stem);

/* Ops */

typedef struct {
  const char *name;
  tfrt_value *const *operands; /* An entry may be NULL, and set later. */
  size_t operand_count;
  const tfrt_type *result_types;
  size_t result_count;
  size_t region_count; /* They start empty. */
  tfrt_dict attrs;     /* The array is copied; what its items point to is not. */
  tfrt_location location;
} tfrt_op_spec;

/* Makes an op that is in no block yet. */
tfrt_status tfrt_op_create(tfrt_module *module, const tfrt_op_spec *spec, tfrt_op **out_op);

/* Makes an op and puts it before `anchor`, whose location it gets unless `spec` names a node. */
tfrt_status tfrt_op_create_before(tfrt_module *module, tfrt_op *anchor, const tfrt_op_spec *spec,
                                  tfrt_op **out_op);

/* Makes a "tf.Const" before `anchor`. Takes over `moved`, even on failure. */
tfrt_status tfrt_const_create_before(tfrt_module *module, tfrt_op *anchor, tfrt_tensor *moved,
                                     tfrt_value **out_value);

/* Each of these takes an op from where it is, if anywhere. */
void tfrt_block_append(tfrt_block *block, tfrt_op *op);
void tfrt_op_move_before(tfrt_op *op, tfrt_op *anchor);

/* Removes an op, with its regions, and its uses of other values. Its results must be unused. */
void tfrt_op_erase(tfrt_op *op);

/* Sends the uses of each result to the same one of `values`, and erases the op. */
void tfrt_op_replace(tfrt_op *op, tfrt_value *const *values);

tfrt_status tfrt_op_rename(tfrt_module *module, tfrt_op *op, const char *name);
void tfrt_op_set_operand(tfrt_op *op, size_t index, tfrt_value *value);
tfrt_status tfrt_op_set_operands(tfrt_module *module, tfrt_op *op, tfrt_value *const *values,
                                 size_t count);

/* Borrows the array of `attrs` as well. */
void tfrt_op_set_attrs(tfrt_op *op, tfrt_dict attrs);

/* Pointers to the op's attributes stay valid, and keep showing the old values. */
tfrt_status tfrt_op_set_attr(tfrt_module *module, tfrt_op *op, const char *name, tfrt_attr value);
tfrt_status tfrt_op_remove_attr(tfrt_module *module, tfrt_op *op, const char *name);

static inline bool tfrt_op_is(const tfrt_op *op, const char *name) {
  return op && tfrt_same_name(op->name, name);
}

/* Whether it has that name, so many operands and one result. `op` may be NULL. */
static inline bool tfrt_op_has_form(const tfrt_op *op, const char *name, size_t operand_count) {
  return tfrt_op_is(op, name) && op->operand_count == operand_count && op->result_count == 1;
}

/* An op that the host has a kernel for is renamed "host.X". It keeps its definition. */
#define TFRT_HOST_DIALECT "host."

static inline bool tfrt_op_is_hosts(const tfrt_op *op) {
  return tfrt_starts_with(op->name, TFRT_HOST_DIALECT);
}

static inline tfrt_value *tfrt_op_operand(const tfrt_op *op, size_t index) {
  return op->operands[index].value;
}

/* The attribute as written, if it has that kind, else NULL. op_def.h adds defaults. */
const tfrt_attr *tfrt_op_attr(const tfrt_op *op, const char *name, tfrt_attr_kind kind);

/* A STRING's text or a SYMBOL's name, else `otherwise`. */
const char *tfrt_op_text(const tfrt_op *op, const char *name, const char *otherwise);

/* "MatMul" for "tf.MatMul"; any other name as it is. */
const char *tfrt_op_short_name(const tfrt_op *op);

/* Puts where the op is before the message: "FILE:LINE:COLUMN", or its node's name. */
tfrt_status tfrt_op_annotate(const tfrt_module *module, const tfrt_op *op, tfrt_status status);

/* The first op in the regions of `op`, from number `region` on, else NULL. */
tfrt_op *tfrt_op_first_inside(const tfrt_op *op, size_t region);

/* The next op within `root` after all that `op` holds; NULL at the end. */
tfrt_op *tfrt_op_next_outside(const tfrt_op *op, const tfrt_block *root);

/* The next op within `root`, each before those in its regions; NULL at the end. */
static inline tfrt_op *tfrt_op_next_nested(const tfrt_op *op, const tfrt_block *root) {
  tfrt_op *next = op->region_count ? tfrt_op_first_inside(op, 0) : NULL;
  return next ? next : op->next ? op->next : tfrt_op_next_outside(op, root);
}

/* The loop's body may erase `op`, but not the one after it. */
#define TFRT_FOR_EACH_OP(op, block) \
  for (tfrt_op *op = (block)->first, *op##_next; op && (op##_next = op->next, true); op = op##_next)

/* The loop's body must not erase `op`. */
#define TFRT_FOR_EACH_NESTED_OP(op, block) \
  for (tfrt_op *op = (block)->first; op; op = tfrt_op_next_nested(op, block))

/* Values */

tfrt_status tfrt_block_add_argument(tfrt_module *module, tfrt_block *block, tfrt_type type,
                                    tfrt_value **out_value /* May be NULL. */);

/* Removes the arguments whose entries are true, which must be unused. */
void tfrt_block_erase_arguments(tfrt_block *block, const bool *erased);

void tfrt_value_replace(tfrt_value *value, tfrt_value *replacement);

/* The tensor of a "tf.Const", else NULL. */
tfrt_tensor *tfrt_value_constant(const tfrt_value *value);

/* The op that has a value's only use, else NULL. */
static inline tfrt_op *tfrt_value_only_user(const tfrt_value *value) {
  return value->uses && !value->uses->next ? value->uses->user : NULL;
}

static inline size_t tfrt_use_index(const tfrt_use *use) {
  return (size_t)(use - use->user->operands);
}

#define TFRT_FOR_EACH_USE(use, value) for (tfrt_use *use = (value)->uses; use; use = use->next)

/* Functions. Their attributes are MLIR's: "sym_name", "sym_visibility", and "arg_attrs" and
 * "res_attrs", which are LISTs with a DICT for each argument or result. */

/* Adds an empty private function, named `stem` or like it. */
tfrt_status tfrt_function_create(tfrt_module *module, const char *stem, tfrt_op **out_function);

/* Ends a function's body with "func.return". */
tfrt_status tfrt_function_finish(tfrt_module *module, tfrt_op *function, tfrt_value *const *results,
                                 size_t count);

static inline const char *tfrt_function_name(const tfrt_op *function) {
  return tfrt_op_text(function, "sym_name", "");
}

/* A declaration's body has no ops. Otherwise `last` is the return, whose operands are the results.
 */
static inline tfrt_block *tfrt_function_body(const tfrt_op *function) { return function->regions; }

/* The function that the attribute `name` refers to, else NULL. */
tfrt_op *tfrt_op_callee(const tfrt_module *module, const tfrt_op *op, const char *name);

/* The function that holds an op, at any depth, else NULL. */
tfrt_op *tfrt_op_function(const tfrt_op *op);

/* The loop's body may erase `function`, but not the op after it. */
#define TFRT_FOR_EACH_FUNCTION(function, module) \
  TFRT_FOR_EACH_OP (function, &(module)->body)   \
    if (tfrt_op_is(function, "func.func"))

/* Copying. A value's `mark.pointer` says what stands for it in the copy: the caller sets that for
 * every value that `op` uses from outside, and the copy sets it for those that `op` defines. */
tfrt_status tfrt_op_clone(tfrt_module *module, tfrt_op *op, tfrt_op **out_clone);

/* Adds a private copy of a function, named `stem` or like it, that is no entry point. */
tfrt_status tfrt_function_clone(tfrt_module *module, tfrt_op *function, const char *stem,
                                tfrt_op **out_clone);
