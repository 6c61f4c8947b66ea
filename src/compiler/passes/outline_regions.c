/* Turns the regions of branches and loops into functions, which take the outer values that they use
 * as further arguments. A region that only groups ops is run in place. */
#include "compiler/raise/raise.h"

static tfrt_status check_region(const tfrt_block *region, size_t argument_count) {
  static const char *const terminators[] = {"tf.Yield", "tfrt.return", "stablehlo.return",
                                            "tf_device.return", "tf_executor.yield"};
  TFRT_REQUIRE(region->argument_count == argument_count, "a region has %zu arguments; expected %zu",
               region->argument_count, argument_count);
  for (size_t i = 0; i < TFRT_COUNT_OF(terminators); i++) {
    if (tfrt_op_is(region->last, terminators[i]) && !region->last->result_count) return NULL;
  }
  return tfrt_invalid("a region must end in a yield or a return");
}

/* Whether `use`, which is within a region of `op`, is of a value from outside. */
static bool is_captured(const tfrt_op *op, const tfrt_use *use) {
  const tfrt_block *home = use->value->producer ? use->value->producer->block : use->value->block;
  for (const tfrt_op *user = use->user; user != op; user = user->block->parent) {
    if (user->block == home) return false;
  }
  return true;
}

/* The outer values that the op's regions use. Each one's `mark.number` is its place in the list. */
static tfrt_values find_captures(tfrt_builder *builder, const tfrt_op *op) {
  tfrt_value_list captures = {0};
  for (size_t i = 0; i < op->region_count; i++) {
    TFRT_FOR_EACH_NESTED_OP (inner, &op->regions[i]) {
      for (size_t j = 0; j < inner->operand_count; j++) {
        tfrt_value *value = tfrt_op_operand(inner, j);
        bool is_listed =
            value->mark.number < captures.count && captures.items[value->mark.number] == value;
        if (is_listed || !is_captured(op, &inner->operands[j])) continue;
        value->mark.number = captures.count;
        tfrt_list_add(builder, &captures, value);
      }
    }
  }
  return tfrt_values_of(captures);
}

/* Moves a region's ops into a new function of its arguments and then `captures`. */
static tfrt_op *outline(tfrt_builder *builder, tfrt_block *region, const char *suffix,
                        tfrt_values captures) {
  size_t own_count = region->argument_count;
  tfrt_op *function = tfrt_build_function(
      builder, suffix,
      tfrt_values_join(builder, (tfrt_values){region->arguments, own_count}, captures));
  if (!function) return NULL;
  tfrt_block *body = tfrt_function_body(function);
  TFRT_FOR_EACH_NESTED_OP (inner, region) {
    for (size_t i = 0; i < inner->operand_count; i++) {
      if (!is_captured(region->parent, &inner->operands[i])) continue;
      tfrt_op_set_operand(inner, i,
                          body->arguments[own_count + tfrt_op_operand(inner, i)->mark.number]);
    }
  }
  for (size_t i = 0; i < own_count; i++)
    tfrt_value_replace(region->arguments[i], body->arguments[i]);
  tfrt_op_erase(body->last);
  while (region->first) tfrt_block_append(body, region->first);
  tfrt_build_check(builder, tfrt_op_become(builder, body->last, "func.return", TFRT_NO_ATTRS));
  return function;
}

/* Has a loop's body also return its last `count` arguments. */
static void return_captures(tfrt_builder *builder, tfrt_op *function, size_t count) {
  tfrt_op *anchor = builder->anchor;
  tfrt_values arguments = tfrt_build_enter(builder, function);
  tfrt_values captures = tfrt_values_slice(arguments, arguments.count - count, count);
  tfrt_build_leave(builder,
                   tfrt_values_join(builder, tfrt_operands_of(builder, builder->anchor), captures),
                   anchor);
}

static tfrt_status run_in_place(tfrt_builder *builder, tfrt_op *op) {
  TFRT_REQUIRE(op->region_count == 1, "the op must have one region");
  tfrt_block *region = op->regions;
  TFRT_TRY(check_region(region, 0));
  while (region->first != region->last) tfrt_op_move_before(region->first, op);
  tfrt_build_replace(builder, op, tfrt_operands_of(builder, region->last));
  return NULL;
}

/* Branches */

static void replace_branches(tfrt_builder *builder, tfrt_op *op, const char *name,
                             tfrt_values captures, tfrt_dict attrs) {
  tfrt_values operands = tfrt_values_join(builder, tfrt_operands_of(builder, op), captures);
  tfrt_build_replace(builder, op,
                     tfrt_build_op(builder, name, operands, tfrt_results_of(builder, op), attrs));
}

static tfrt_status outline_if(tfrt_builder *builder, tfrt_op *op) {
  bool has_else = op->region_count == 2 && op->regions[1].first;
  TFRT_REQUIRE(has_else || (op->region_count && op->region_count <= 2 && !op->result_count),
               "the op must have two regions");
  for (size_t i = 0; i <= has_else; i++)
    TFRT_TRY(check_region(&op->regions[i], op->operand_count - 1));
  tfrt_values captures = find_captures(builder, op);
  tfrt_op *then_branch = outline(builder, op->regions, "then", captures);
  tfrt_values arguments = tfrt_values_join(
      builder, tfrt_values_slice(tfrt_operands_of(builder, op), 1, SIZE_MAX), captures);
  tfrt_op *else_branch = has_else ? outline(builder, &op->regions[1], "else", captures)
                                  : tfrt_build_function(builder, "else", arguments);
  replace_branches(builder, op, "tf.If", captures,
                   TFRT_ATTRS({"then_branch", tfrt_function_attr(then_branch)},
                              {"else_branch", tfrt_function_attr(else_branch)}));
  return NULL;
}

static tfrt_status outline_case(tfrt_builder *builder, tfrt_op *op) {
  for (size_t i = 0; i < op->region_count; i++) TFRT_TRY(check_region(&op->regions[i], 0));
  tfrt_attr *branches;
  TFRT_TRY(TFRT_ARENA_NEW(&builder->module->arena, branches, op->region_count));
  tfrt_values captures = find_captures(builder, op);
  for (size_t i = 0; i < op->region_count; i++)
    branches[i] = tfrt_function_attr(outline(builder, &op->regions[i], "case", captures));
  replace_branches(builder, op, "tf.Case", captures,
                   TFRT_ATTRS({"branches", tfrt_list_attr(branches, op->region_count)}));
  return NULL;
}

/* Loops */

/* Whether a loop's condition passes on its arguments, or nothing, which means the same. */
static bool passes_arguments(const tfrt_block *header) {
  const tfrt_op *yield = header->last;
  for (size_t i = 1; i < yield->operand_count; i++) {
    if (yield->operand_count != 1 + header->argument_count ||
        tfrt_op_operand(yield, i) != header->arguments[i - 1])
      return false;
  }
  return true;
}

/* For a condition that computes the body's values: it runs once, and then after each iteration. */
static tfrt_values build_rotated_loop(tfrt_builder *builder, tfrt_op *header, tfrt_op *body,
                                      tfrt_values initial, tfrt_values captures) {
  tfrt_op *anchor = builder->anchor;
  tfrt_values operands =
      tfrt_values_join(builder, tfrt_build_call(builder, header, initial), captures);
  tfrt_values state = tfrt_values_slice(operands, 1, SIZE_MAX);
  tfrt_op *step = tfrt_build_function(builder, "step", state);
  tfrt_values arguments = tfrt_build_enter(builder, step);
  tfrt_values passed = tfrt_values_slice(arguments, arguments.count - captures.count, SIZE_MAX);
  tfrt_values next =
      tfrt_build_call(builder, header,
                      tfrt_values_join(builder, tfrt_build_call(builder, body, arguments), passed));
  tfrt_values values = tfrt_values_join(builder, tfrt_values_slice(next, 1, SIZE_MAX), passed);
  tfrt_build_leave(builder, tfrt_values_join(builder, values, tfrt_values_slice(next, 0, 1)),
                   anchor);
  return tfrt_build_op(builder, "tfrt.while", operands, state,
                       TFRT_ATTRS({"body_fn", tfrt_function_attr(step)}));
}

static tfrt_status outline_while(tfrt_builder *builder, tfrt_op *op) {
  TFRT_REQUIRE(op->region_count == 2, "the op must have two regions");
  TFRT_TRY(check_region(&op->regions[0], op->operand_count));
  TFRT_TRY(check_region(&op->regions[1], op->result_count));
  tfrt_op *yield = op->regions->last;
  TFRT_REQUIRE(yield->operand_count == 1 || yield->operand_count == 1 + op->result_count,
               "the first region must yield a condition, and then either all values or none");
  bool is_plain = passes_arguments(op->regions) && op->operand_count == op->result_count;
  if (is_plain)
    TFRT_TRY(tfrt_op_set_operands(builder->module, yield,
                                  &(tfrt_value *){tfrt_op_operand(yield, 0)}, 1));
  tfrt_values captures = find_captures(builder, op);
  tfrt_op *header = outline(builder, &op->regions[0], "cond", captures);
  tfrt_op *body = outline(builder, &op->regions[1], "body", captures);
  tfrt_values initial = tfrt_values_join(builder, tfrt_operands_of(builder, op), captures);
  tfrt_values results;
  if (is_plain) {
    return_captures(builder, body, captures.count);
    results = tfrt_build_op(
        builder, "tf.While", initial,
        tfrt_values_join(builder, tfrt_results_of(builder, op), captures),
        TFRT_ATTRS({"cond", tfrt_function_attr(header)}, {"body", tfrt_function_attr(body)}));
  } else {
    results = build_rotated_loop(builder, header, body, initial, captures);
  }
  tfrt_build_replace(builder, op, tfrt_values_slice(results, 0, op->result_count));
  return NULL;
}

static tfrt_value *is_positive(tfrt_builder *builder, tfrt_value *count) {
  tfrt_value *zero = tfrt_build_int32(builder, 0);
  return tfrt_build(builder, "tf.Greater", TFRT_BOOL, TFRT_VALUES(count, zero), TFRT_NO_ATTRS);
}

/* The count goes round the loop as its last value. */
static tfrt_status outline_repeat(tfrt_builder *builder, tfrt_op *op) {
  TFRT_REQUIRE(op->region_count == 1 && op->result_count == op->operand_count - 1,
               "the op must have one region, and a result for each value");
  TFRT_TRY(check_region(op->regions, op->result_count));
  tfrt_value *count = tfrt_op_operand(op, 0);
  tfrt_values captures = tfrt_values_join(builder, find_captures(builder, op), TFRT_VALUES(count));
  tfrt_op *body = outline(builder, op->regions, "body", captures);
  return_captures(builder, body, captures.count);
  tfrt_build_enter(builder, body);
  tfrt_values results = tfrt_operands_of(builder, builder->anchor);
  tfrt_value *one = tfrt_build_int32(builder, 1);
  tfrt_value *rest = tfrt_build_alike(
      builder, "tf.Sub", TFRT_VALUES(tfrt_value_at(builder, results, results.count - 1), one));
  tfrt_value *again = is_positive(builder, rest);
  tfrt_build_leave(builder,
                   tfrt_values_join(builder, tfrt_values_slice(results, 0, results.count - 1),
                                    TFRT_VALUES(rest, again)),
                   op);

  tfrt_values state = tfrt_values_join(
      builder, tfrt_values_slice(tfrt_operands_of(builder, op), 1, SIZE_MAX), captures);
  tfrt_value *any = is_positive(builder, count);
  results = tfrt_build_op(builder, "tfrt.while", tfrt_values_join(builder, TFRT_VALUES(any), state),
                          state, TFRT_ATTRS({"body_fn", tfrt_function_attr(body)}));
  tfrt_build_replace(builder, op, tfrt_values_slice(results, 0, op->result_count));
  return NULL;
}

static tfrt_value *is_less(tfrt_builder *builder, tfrt_value *a, tfrt_value *b) {
  return tfrt_build(builder, "tf.Less", TFRT_BOOL, TFRT_VALUES(a, b), TFRT_NO_ATTRS);
}

/* In int64, as the sum may not fit. A block has at least one item. */
static tfrt_value *end_of_block(tfrt_builder *builder, tfrt_values range) {
  tfrt_value *wide[3];
  for (size_t i = 0; i < 3; i++)
    wide[i] = tfrt_build_cast(builder, tfrt_value_at(builder, range, i), TFRT_INT64);
  tfrt_value *one = tfrt_build_scalar(builder, tfrt_int_attr(1));
  tfrt_value *size = tfrt_build_alike(builder, "tf.Maximum", TFRT_VALUES(wide[2], one));
  tfrt_value *end = tfrt_build_alike(builder, "tf.AddV2", TFRT_VALUES(wide[0], size));
  return tfrt_build_cast(
      builder, tfrt_build_alike(builder, "tf.Minimum", TFRT_VALUES(end, wide[1])), TFRT_INT32);
}

/* `state` is a start, an end, a block's size and further arguments. The blocks give only their
 * effects, which keep their order, so they run one after another. */
static void loop_over_blocks(tfrt_builder *builder, tfrt_op *op, const tfrt_op *callee,
                             tfrt_values state) {
  tfrt_op *step = tfrt_build_function(builder, "block", state);
  tfrt_values arguments = tfrt_build_enter(builder, step);
  tfrt_value *end = end_of_block(builder, arguments);
  tfrt_build_call(builder, callee,
                  tfrt_values_join(builder, TFRT_VALUES(tfrt_value_at(builder, arguments, 0), end),
                                   tfrt_values_slice(arguments, 3, SIZE_MAX)));
  tfrt_value *again = is_less(builder, end, tfrt_value_at(builder, arguments, 1));
  tfrt_values next =
      tfrt_values_join(builder, TFRT_VALUES(end), tfrt_values_slice(arguments, 1, SIZE_MAX));
  tfrt_build_leave(builder, tfrt_values_join(builder, next, TFRT_VALUES(again)), op);
  tfrt_value *any = is_less(builder, tfrt_op_operand(op, 0), tfrt_op_operand(op, 1));
  tfrt_build_op(builder, "tfrt.while", tfrt_values_join(builder, TFRT_VALUES(any), state), state,
                TFRT_ATTRS({"body_fn", tfrt_function_attr(step)}));
  tfrt_build_replace(builder, op, TFRT_NO_VALUES);
}

static tfrt_status outline_parallel_for(tfrt_builder *builder, tfrt_op *op) {
  TFRT_REQUIRE(op->region_count == 1, "the op must have one region");
  TFRT_TRY(check_region(op->regions, op->operand_count - 1));
  tfrt_values captures = find_captures(builder, op);
  tfrt_op *body = outline(builder, op->regions, "body", captures);
  loop_over_blocks(builder, op, body,
                   tfrt_values_join(builder, tfrt_operands_of(builder, op), captures));
  return NULL;
}

static tfrt_status raise_parallel_call(tfrt_builder *builder, tfrt_op *op) {
  TFRT_TRY(tfrt_check_arity(op, TFRT_AT_LEAST(3), 0));
  const tfrt_op *callee = tfrt_op_callee(builder->module, op, "callee");
  TFRT_REQUIRE(callee && tfrt_function_body(callee)->last, "the function '%s' is not defined",
               tfrt_op_text(op, "callee", ""));
  loop_over_blocks(builder, op, callee, tfrt_operands_of(builder, op));
  return NULL;
}

static const tfrt_raise_rule rules[] = {
    {"tf.IfRegion", outline_if, 1, TFRT_ANY},
    {"tf.CaseRegion", outline_case, 1, TFRT_ANY},
    {"tf.WhileRegion", outline_while, TFRT_ANY, TFRT_ANY},
    {"tf_device.launch", run_in_place, 0, TFRT_ANY},
    {"tf_device.cluster", run_in_place, 0, TFRT_ANY},
    {"stablehlo.if", outline_if, 1, TFRT_ANY},
    {"tfrt.if", outline_if, TFRT_SOME, TFRT_ANY},
    {"tfrt.repeat.i32", outline_repeat, TFRT_SOME, TFRT_ANY},
    {"tfrt.parallel_for.i32", outline_parallel_for, TFRT_AT_LEAST(3), 0},
    {0},
};

static tfrt_status outline_op(tfrt_builder *builder, tfrt_op *op) {
  if (tfrt_op_is(op, "tfrt.parallel_call.i32")) return raise_parallel_call(builder, op);
  return op->region_count ? tfrt_raise_by_rule(builder, op, tfrt_raise_rule_find(rules, op->name))
                          : NULL;
}

tfrt_status tfrt_outline_regions(tfrt_compilation *compilation) {
  bool has_work = TFRT_MODULE_HAS(compilation->module, "tfrt.parallel_call.i32");
  for (const tfrt_raise_rule *rule = rules; rule->name; rule++)
    has_work |= TFRT_MODULE_HAS(compilation->module, rule->name);
  return has_work ? tfrt_raise_ops(compilation, outline_op) : NULL;
}
