/* Scopes, the ops that own them, and the passing of values between them. */
#include "import/dataflow/regions.h"

#include "ir/op_def.h"

void tfrt_regions_init(tfrt_regions *regions, tfrt_module *module, tfrt_arena *scratch,
                       tfrt_op *end) {
  *regions = (tfrt_regions){.module = module, .scratch = scratch, .end = end};
  regions->root.scope = &regions->root_scope;
  regions->root_scope.block = &regions->root_block;
}

/* Values and ops */

tfrt_status tfrt_regions_value(tfrt_regions *regions, tfrt_value *value, tfrt_scope *scope,
                               tfrt_scoped_value **out_value) {
  TFRT_TRY(TFRT_ARENA_NEW(regions->scratch, *out_value, 1));
  **out_value = (tfrt_scoped_value){value, scope};
  return NULL;
}

/* Constants come before all else, since the rest moves before `end` only later. */
static tfrt_status make_constant(tfrt_regions *regions, tfrt_dtype dtype, const void *element,
                                 tfrt_value **out_value) {
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(regions->module->arena.memory), dtype, element ? 0 : 1,
                            (int64_t[]){0}, element, &tensor));
  return tfrt_const_create_before(regions->module, regions->end, tensor, out_value);
}

tfrt_status tfrt_regions_constant(tfrt_regions *regions, tfrt_scope *scope, tfrt_dtype dtype,
                                  const void *element, tfrt_scoped_value **out_value) {
  tfrt_value *value;
  TFRT_TRY(make_constant(regions, dtype, element, &value));
  return tfrt_regions_value(regions, value, scope, out_value);
}

tfrt_status tfrt_regions_filler(tfrt_regions *regions, tfrt_type type, tfrt_value **out_value) {
  tfrt_dtype dtype = type.is_ref ? TFRT_RESOURCE : type.dtype ? type.dtype : TFRT_BOOL;
  tfrt_value **filler = &regions->fillers[dtype];
  if (!*filler) {
    TFRT_TRY(make_constant(regions, dtype, dtype == TFRT_BOOL ? &(bool){false} : NULL, filler));
  }
  *out_value = *filler;
  return NULL;
}

static tfrt_status append_op(tfrt_regions *regions, tfrt_block *block, tfrt_op_spec spec,
                             tfrt_op **out_op) {
  spec.location = regions->location;
  TFRT_TRY(tfrt_op_create(regions->module, &spec, out_op));
  tfrt_block_append(block, *out_op);
  return tfrt_op_derive_attrs(regions->module, *out_op);
}

tfrt_status tfrt_regions_emit(tfrt_regions *regions, tfrt_scope *scope, const char *name,
                              tfrt_scoped_value *first, tfrt_scoped_value *second, tfrt_dtype dtype,
                              tfrt_scoped_value **out_value) {
  TFRT_TRY(tfrt_regions_reach(regions, scope, &first));
  if (second) TFRT_TRY(tfrt_regions_reach(regions, scope, &second));
  tfrt_value *operands[] = {first->value, second ? second->value : NULL};
  tfrt_type type = tfrt_unranked_type(dtype);
  tfrt_op_spec spec = {name, operands, second ? 2 : 1, &type, out_value ? 1 : 0};
  tfrt_op *op;
  TFRT_TRY(append_op(regions, scope->block, spec, &op));
  return out_value ? tfrt_regions_value(regions, op->results, scope, out_value) : NULL;
}

tfrt_status tfrt_regions_require_scalar(tfrt_regions *regions, tfrt_scope *scope,
                                        tfrt_scoped_value **predicate) {
  tfrt_dtype dtype = (*predicate)->value->type.dtype;
  TFRT_TRY(tfrt_regions_emit(regions, scope, "tf.EnsureShape", *predicate, NULL, dtype, predicate));
  return tfrt_op_set_attr(regions->module, (*predicate)->value->producer, "shape",
                          tfrt_shape_attr(0, NULL));
}

/* Scopes */

static tfrt_scope *scope_around(const tfrt_region_op *owner) { return owner->scopes[0].parent; }

static void close_region_op(tfrt_region_op *owner) {
  if (!owner->is_closed) tfrt_block_append(scope_around(owner)->block, owner->op);
  owner->is_closed = true;
}

static tfrt_status open_region_op(tfrt_regions *regions, tfrt_scope *around, tfrt_value *predicate,
                                  tfrt_region_op **out_owner) {
  tfrt_region_op *owner;
  TFRT_TRY(TFRT_ARENA_NEW(regions->scratch, owner, 1));
  owner->is_loop = !predicate;
  tfrt_op_spec spec = {.name = owner->is_loop ? "tf.WhileRegion" : "tf.IfRegion",
                       .operands = &predicate,
                       .operand_count = owner->is_loop ? 0 : 1,
                       .region_count = 2,
                       .attrs = {&(tfrt_named_attr){"is_stateless", tfrt_bool_attr(false)}, 1},
                       .location = regions->location};
  TFRT_TRY(tfrt_op_create(regions->module, &spec, &owner->op));
  for (size_t i = 0; i < 2; i++) {
    tfrt_scope *parent = owner->is_loop && i == 1 ? &owner->scopes[0] : around;
    owner->scopes[i] = (tfrt_scope){parent->depth + 1, parent, owner, &owner->op->regions[i]};
  }
  *out_owner = owner;
  return TFRT_PUSH(regions->scratch, &regions->region_ops, owner);
}

tfrt_status tfrt_regions_scope(tfrt_regions *regions, tfrt_guard *guard, tfrt_scope **out_scope) {
  *out_scope = guard->scope;
  tfrt_fork *fork = guard->fork;
  if (!fork) return NULL;
  tfrt_scope *around;
  TFRT_TRY(tfrt_regions_scope(regions, guard->parent, &around));
  if (!fork->latest || fork->latest->is_closed || scope_around(fork->latest) != around) {
    tfrt_scoped_value *predicate = fork->key.predicate;
    TFRT_TRY(tfrt_regions_require_scalar(regions, around, &predicate));
    TFRT_TRY(open_region_op(regions, around, predicate->value, &fork->latest));
  }
  *out_scope = &fork->latest->scopes[guard - fork->sides];
  return NULL;
}

static tfrt_scope *common_scope(tfrt_scope *a, tfrt_scope *b) {
  while (a != b) {
    if (a->depth > b->depth) {
      a = a->parent;
    } else {
      b = b->parent;
    }
  }
  return a;
}

/* The child of `ancestor` that is or holds `scope`. NULL if those two are the same. */
static tfrt_scope *child_towards(const tfrt_scope *ancestor, tfrt_scope *scope) {
  if (scope == ancestor) return NULL;
  while (scope->parent != ancestor) scope = scope->parent;
  return scope;
}

void tfrt_scope_wait(tfrt_scope *scope, tfrt_scope *earlier) {
  const tfrt_scope *child = child_towards(common_scope(scope, earlier), earlier);
  if (child) close_region_op(child->owner);
}

/* Results */

static tfrt_type without_shape(tfrt_type type) {
  tfrt_type unranked = tfrt_unranked_type(type.dtype);
  unranked.is_ref = type.is_ref;
  return unranked;
}

/* Until the op's results are all known, a value of its own stands for each. */
static tfrt_status add_result(tfrt_regions *regions, tfrt_region_op *owner, tfrt_type type,
                              tfrt_region_result **out_result) {
  tfrt_region_result *result;
  TFRT_TRY(TFRT_ARENA_NEW(regions->scratch, result, 1));
  TFRT_TRY(TFRT_ARENA_NEW(&regions->module->arena, result->outside.value, 1));
  result->outside.value->type = without_shape(type);
  result->outside.scope = scope_around(owner);
  *out_result = result;
  return TFRT_PUSH(regions->scratch, &owner->results, result);
}

/* Gives the result its arguments in the header and the body, each of which passes its own on. */
static tfrt_status add_loop_result(tfrt_regions *regions, tfrt_region_op *loop, tfrt_type type,
                                   tfrt_region_result **out_result) {
  TFRT_TRY(add_result(regions, loop, type, out_result));
  tfrt_region_result *result = *out_result;
  for (size_t i = 0; i < 2; i++) {
    TFRT_TRY(tfrt_block_add_argument(regions->module, loop->scopes[i].block, without_shape(type),
                                     &result->yields[i]));
  }
  result->in_body = (tfrt_scoped_value){result->yields[1], &loop->scopes[1]};
  return NULL;
}

/* Makes sure that a value of a branch or a header has a result that passes it on. */
static tfrt_status pass_out(tfrt_regions *regions, tfrt_scoped_value *value) {
  if (value->result) return NULL;
  tfrt_region_op *owner = value->scope->owner;
  tfrt_type type = value->value->type;
  tfrt_value *filler;
  TFRT_TRY(tfrt_regions_filler(regions, type, &filler));
  if (owner->is_loop) {
    TFRT_TRY(add_loop_result(regions, owner, type, &value->result));
    value->result->initial = filler;
    owner->has_header_results = true;
  } else {
    TFRT_TRY(add_result(regions, owner, type, &value->result));
    value->result->yields[0] = value->result->yields[1] = filler;
  }
  value->result->yields[value->scope - owner->scopes] = value->value;
  return NULL;
}

tfrt_status tfrt_regions_reach(tfrt_regions *regions, tfrt_scope *scope,
                               tfrt_scoped_value **value) {
  const tfrt_scope *common = common_scope((*value)->scope, scope);
  while ((*value)->scope != common) {
    tfrt_region_op *owner = (*value)->scope->owner;
    TFRT_REQUIRE(!owner->is_loop, "uses a value of a loop without an Exit");
    TFRT_TRY(pass_out(regions, *value));
    close_region_op(owner);
    *value = &(*value)->result->outside;
  }
  const tfrt_scope *child = child_towards(common, scope);
  if (child && child->owner == common->owner) { /* From a loop's header into its body. */
    TFRT_TRY(pass_out(regions, *value));
    *value = &(*value)->result->in_body;
  }
  return NULL;
}

tfrt_status tfrt_regions_select(tfrt_regions *regions, tfrt_fork *fork,
                                tfrt_scoped_value *const *if_true,
                                tfrt_scoped_value *const *if_false, size_t count,
                                tfrt_scoped_value **out_values) {
  tfrt_scope *scope;
  TFRT_TRY(tfrt_regions_scope(regions, fork->sides, &scope));
  tfrt_region_op *owner = scope->owner;
  for (size_t i = 0; i < count; i++) {
    tfrt_scoped_value *values[] = {if_true[i], if_false[i]};
    out_values[i] = NULL;
    if (!values[0]) continue;
    tfrt_region_result *result;
    TFRT_TRY(add_result(regions, owner, values[0]->value->type, &result));
    for (size_t side = 0; side < 2; side++) {
      TFRT_TRY(tfrt_regions_reach(regions, &owner->scopes[side], &values[side]));
      result->yields[side] = values[side]->value;
    }
    out_values[i] = &result->outside;
  }
  close_region_op(owner);
  return NULL;
}

/* Loops */

tfrt_status tfrt_regions_begin_loop(tfrt_regions *regions, tfrt_guard *guard,
                                    tfrt_region_op **out_loop) {
  TFRT_TRY(tfrt_check_nesting(regions->scratch->memory, guard->depth + 2, "branches and loops"));
  tfrt_scope *around;
  TFRT_TRY(tfrt_regions_scope(regions, guard, &around));
  TFRT_TRY(open_region_op(regions, around, NULL, out_loop));
  tfrt_region_op *loop = *out_loop;
  int depth = guard->depth + 1;
  loop->header = (tfrt_guard){TFRT_GUARD_HEADER, depth, guard, NULL, &loop->scopes[0]};
  loop->body = (tfrt_guard){TFRT_GUARD_BODY, depth + 1, &loop->header, NULL, &loop->scopes[1]};
  loop->exiting = (tfrt_guard){TFRT_GUARD_EXITING, depth + 1, &loop->header, NULL, loop->scopes};
  return NULL;
}

tfrt_status tfrt_loop_add_variable(tfrt_regions *regions, tfrt_region_op *loop,
                                   tfrt_scoped_value *initial, tfrt_scoped_value **out_value) {
  TFRT_TRY(tfrt_regions_reach(regions, scope_around(loop), &initial));
  tfrt_region_result *result;
  TFRT_TRY(add_loop_result(regions, loop, initial->value->type, &result));
  result->initial = initial->value;
  TFRT_TRY(tfrt_regions_value(regions, result->yields[0], &loop->scopes[0], out_value));
  (*out_value)->result = result;
  return NULL;
}

tfrt_status tfrt_loop_exit(tfrt_regions *regions, tfrt_region_op *loop, tfrt_scoped_value **value) {
  close_region_op(loop);
  TFRT_TRY(tfrt_regions_reach(regions, &loop->scopes[0], value));
  if ((*value)->scope != &loop->scopes[0]) return NULL;
  TFRT_TRY(pass_out(regions, *value));
  *value = &(*value)->result->outside;
  return NULL;
}

/* Finishing */

static tfrt_status add_yields(tfrt_regions *regions, tfrt_region_op *owner) {
  size_t count = owner->results.count;
  tfrt_value **values; /* Room for a loop's condition, and then one for each result. */
  TFRT_TRY(TFRT_ARENA_NEW(regions->scratch, values, 1 + count));
  regions->location = owner->op->location;
  for (size_t side = 0; side < 2; side++) {
    for (size_t i = 0; i < count; i++) values[1 + i] = owner->results.items[i]->yields[side];
    tfrt_op_spec spec = {"tf.Yield", values + 1, count};
    if (owner->is_loop && side == 0) {
      TFRT_REQUIRE(owner->condition, "its loop has no LoopCond");
      values[0] = owner->condition->value;
      spec = (tfrt_op_spec){"tf.Yield", values, owner->has_header_results ? 1 + count : 1};
    }
    tfrt_op *yield;
    TFRT_TRY(append_op(regions, owner->scopes[side].block, spec, &yield));
  }
  if (!owner->is_loop) return NULL;
  for (size_t i = 0; i < count; i++) values[i] = owner->results.items[i]->initial;
  return tfrt_op_set_operands(regions->module, owner->op, values, count);
}

static tfrt_status define_results(tfrt_regions *regions, tfrt_region_op *owner) {
  tfrt_op *op = owner->op;
  TFRT_TRY(TFRT_ARENA_NEW(&regions->module->arena, op->results, owner->results.count));
  op->result_count = owner->results.count;
  for (size_t i = 0; i < op->result_count; i++) {
    tfrt_value *stand_in = owner->results.items[i]->outside.value;
    op->results[i] = (tfrt_value){.type = stand_in->type, .producer = op, .index = i};
    tfrt_value_replace(stand_in, &op->results[i]);
  }
  return NULL;
}

tfrt_status tfrt_regions_finish(tfrt_regions *regions) {
  tfrt_region_op **owners = regions->region_ops.items;
  size_t count = regions->region_ops.count;
  for (size_t i = 0; i < count; i++) close_region_op(owners[i]);
  for (size_t i = 0; i < count; i++) {
    tfrt_status status = add_yields(regions, owners[i]);
    if (status) return tfrt_op_annotate(regions->module, owners[i]->op, status);
  }
  for (size_t i = 0; i < count; i++) TFRT_TRY(define_results(regions, owners[i]));
  while (regions->root_block.first) tfrt_op_move_before(regions->root_block.first, regions->end);
  return NULL;
}
