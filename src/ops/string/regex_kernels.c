/* Matching and replacing, with the pattern as an attribute or as an input. */
#include "ops/string/regex.h"
#include "ops/string/strings.h"

typedef struct {
  tfrt_regex compiled; /* Zero if the pattern is known only at run time. */
  tfrt_bytes rewrite;
  bool replaces, is_global;
} regex_op;

static tfrt_status regex_op_prepare(tfrt_node *node, void *state) {
  regex_op *op = state;
  op->replaces = tfrt_node_output_dtype(node, 0) == TFRT_STRING;
  op->is_global = op->replaces && tfrt_node_bool(node, "replace_global");
  if (node->op->operand_count == 1) {
    if (op->replaces) op->rewrite = tfrt_node_string(node, "rewrite");
    return tfrt_regex_compile(node->arena, tfrt_node_string(node, "pattern"), &op->compiled);
  }
  const tfrt_tensor *pattern = tfrt_node_constant(node, 1);
  if (!pattern || pattern->rank != 0) return NULL;
  tfrt_status status = tfrt_regex_compile(node->arena, tfrt_strings_of(pattern)[0], &op->compiled);
  if (tfrt_status_code(status) != TFRT_INVALID_ARGUMENT) return status;
  /* A bad input fails the requests that reach it, and not the load. */
  tfrt_status_release(status);
  op->compiled = (tfrt_regex){0};
  return NULL;
}

typedef struct {
  tfrt_matcher matcher;
  tfrt_bytes rewrite;
  bool is_global;
} replacement;

static tfrt_status replace(const void *state, tfrt_bytes string, tfrt_writer *writer) {
  const replacement *job = state;
  return tfrt_regex_replace(&job->matcher, string, job->rewrite, job->is_global, writer);
}

static tfrt_status apply(const regex_op *op, const tfrt_regex *regex, tfrt_context *context) {
  replacement job = {.rewrite = op->rewrite, .is_global = op->is_global};
  TFRT_TRY(tfrt_matcher_init(&job.matcher, regex, context));
  if (tfrt_input_count(context) == 3)
    TFRT_TRY(tfrt_input_string(context, 2, "the rewrite", &job.rewrite));
  if (op->replaces) return tfrt_rewrite_each(&job, context, replace);
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_for_each(context, TFRT_BOOL, &output));
  const tfrt_bytes *strings = tfrt_strings_of(tfrt_input(context, 0));
  for (int64_t i = 0; i < output->count; i++) {
    TFRT_TRY(tfrt_regex_matches_all_of(&job.matcher, strings[i], (bool *)output->data + i));
  }
  return NULL;
}

static tfrt_status regex_op_run(const void *state, tfrt_context *context) {
  const regex_op *op = state;
  if (op->compiled.code) return apply(op, &op->compiled, context);
  tfrt_bytes pattern;
  TFRT_TRY(tfrt_input_string(context, 1, "the pattern", &pattern));
  tfrt_arena arena = tfrt_arena_make(context->pool->memory);
  tfrt_regex regex;
  tfrt_status status = tfrt_regex_compile(&arena, pattern, &regex);
  if (!status) status = apply(op, &regex, context);
  tfrt_arena_deinit(&arena);
  return status;
}

const tfrt_kernel_def tfrt_regex_kernels[] = {
    {.op = "RegexFullMatch", TFRT_KERNEL_OF(regex_op)},
    {.op = "RegexReplace", TFRT_KERNEL_OF(regex_op)},
    {.op = "StaticRegexFullMatch", TFRT_KERNEL_OF(regex_op)},
    {.op = "StaticRegexReplace", TFRT_KERNEL_OF(regex_op)},
    {0},
};
