/* Makes one "fused." op of each float32 product or convolution by constant weights, with the
 * padding before it and the batch norm, bias, addend and activation behind it. */
#include "compiler/products/activations.h"
#include "compiler/products/head.h"
#include "compiler/products/packing.h"
#include "compiler/products/panels.h"
#include "compiler/products/tail.h"
#include "ir/op_def.h"
#include "ops/linear/equation.h"
#include "ops/linear/fusion.h"
#include "ops/window/filter.h"

enum { MAX_OPERANDS = 5, MAX_ATTRS = 12, MAX_FUSED_OPS = 4 };

/* A fused op in the making. */
typedef struct {
  tfrt_node node; /* Reads the original's attributes. */
  tfrt_module *module;
  tfrt_op *op;
  const tfrt_tensor *weights;
  const char *name;
  tfrt_value *operands[MAX_OPERANDS];
  tfrt_named_attr attrs[MAX_ATTRS];
  size_t operand_count, attr_count;
  tfrt_tail tail;
  tfrt_weights_view view; /* Without a count if the kernel will not pack the weights. */
} draft;

static void add_attr(draft *d, const char *name, tfrt_attr value) {
  d->attrs[d->attr_count++] = (tfrt_named_attr){name, value};
}

static tfrt_status add_ints(draft *d, const char *name, const int64_t *values, size_t count) {
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&d->module->arena, items, count));
  for (size_t i = 0; i < count; i++) items[i] = tfrt_int_attr(values[i]);
  add_attr(d, name, tfrt_list_attr(items, count));
  return NULL;
}

/* An op that is wrong stays as it is, for its own kernel to report. */
static bool is_sound(draft *d, tfrt_status status) {
  status = tfrt_status_first(status, d->node.error);
  d->node.error = NULL;
  tfrt_status_release(status);
  return !status;
}

typedef struct {
  int input_rank, summed_axes;
  bool allows_more_axes, is_transposed;
} dense_form;

/* Without summed axes if the op is no dense layer. */
static dense_form read_dense_form(draft *d) {
  dense_form form = {0};
  bool is_batched = tfrt_op_is(d->op, "tf.BatchMatMulV2") || tfrt_op_is(d->op, "tf.BatchMatMulV3");
  if ((is_batched || tfrt_op_is(d->op, "tf.MatMul")) && d->weights->rank == 2) {
    bool flips_input = tfrt_node_bool(&d->node, is_batched ? "adj_x" : "transpose_a");
    form = (dense_form){2, !flips_input, is_batched,
                        tfrt_node_bool(&d->node, is_batched ? "adj_y" : "transpose_b")};
  } else if (tfrt_op_is(d->op, "tf.Einsum")) {
    tfrt_equation equation;
    if (is_sound(d, tfrt_equation_parse(tfrt_node_string(&d->node, "equation"), &equation)) &&
        d->weights->rank == equation.inputs[1].count) {
      form = (dense_form){equation.inputs[0].count, tfrt_equation_dense_axes(&equation),
                          equation.inputs[0].ellipsis >= 0};
    }
  }
  return is_sound(d, NULL) ? form : (dense_form){0};
}

static void draft_dense(draft *d) {
  dense_form form = read_dense_form(d);
  const tfrt_tensor *weights = d->weights;
  int kept = form.input_rank - form.summed_axes, added = weights->rank - form.summed_axes;
  if (!form.summed_axes || kept + added > TFRT_MAX_RANK) return;
  d->name = "fused.Dense";
  add_attr(d, "input_rank", tfrt_int_attr(form.input_rank));
  add_attr(d, "summed_axes", tfrt_int_attr(form.summed_axes));
  add_attr(d, "allows_more_axes", tfrt_bool_attr(form.allows_more_axes));
  add_attr(d, "transpose_b", tfrt_bool_attr(form.is_transposed));
  tfrt_shape *channels = &d->tail.channels;
  const int64_t *column_dims = weights->dims + (form.is_transposed ? 0 : form.summed_axes);
  channels->rank = kept + added;
  for (int i = 0; i < channels->rank; i++) channels->dims[i] = i < kept ? 1 : column_dims[i - kept];
  d->tail.is_rank_known = !form.allows_more_axes;
  size_t columns = (size_t)tfrt_dims_product(column_dims, 0, added),
         depth = (size_t)weights->count / columns;
  if (tfrt_weights_are_worth_packing(depth, columns))
    d->view = tfrt_matrix_view(depth, columns, form.is_transposed);
}

static tfrt_status add_window_attrs(draft *d, const tfrt_window *window) {
  int64_t strides[] = {1, 1, 1, 1, 1}, dilations[] = {1, 1, 1, 1, 1}, paddings[10] = {0};
  size_t rank = (size_t)window->spatial_rank + 2, at = window->is_channels_first ? 2 : 1;
  for (int i = TFRT_WINDOW_AXES - window->spatial_rank; i < TFRT_WINDOW_AXES; i++, at++) {
    strides[at] = window->axes[i].stride;
    dilations[at] = window->axes[i].dilation;
    paddings[2 * at] = window->axes[i].before;
    paddings[2 * at + 1] = window->axes[i].after;
  }
  add_attr(d, "data_format", *tfrt_op_attr_or_default(d->op, "data_format"));
  add_attr(d, "padding", tfrt_string_attr(window->pads_to_same ? "SAME" : "VALID"));
  TFRT_TRY(add_ints(d, "strides", strides, rank));
  TFRT_TRY(add_ints(d, "dilations", dilations, rank));
  return add_ints(d, "explicit_paddings", paddings, 2 * rank);
}

typedef struct {
  const char *name, *fused_name;
  int spatial_rank;
  bool is_depthwise;
} conv_form;

static tfrt_status read_conv(draft *d, const conv_form *form, tfrt_window *window,
                             tfrt_filter *filter) {
  TFRT_TRY(tfrt_window_prepare(&d->node, form->spatial_rank, window));
  TFRT_TRY(tfrt_window_read(&d->node, window, TFRT_WINDOW_STRIDES, "strides"));
  TFRT_TRY(tfrt_window_read(&d->node, window, TFRT_WINDOW_DILATIONS, "dilations"));
  return tfrt_filter_describe(window, form->is_depthwise, d->weights->rank, d->weights->dims,
                              filter);
}

static tfrt_status draft_conv(draft *d, const conv_form *form) {
  tfrt_window window;
  tfrt_filter filter = {0};
  if (!is_sound(d, read_conv(d, form, &window, &filter))) return NULL;
  d->name = form->fused_name;
  int64_t block_paddings[TFRT_WINDOW_AXES];
  if (tfrt_absorb_blocks(d->op, &window, block_paddings)) {
    TFRT_TRY(add_ints(d, "block_paddings", block_paddings, TFRT_WINDOW_AXES));
  } else {
    tfrt_absorb_padding(d->op, &window);
  }
  d->tail.channels = (tfrt_shape){form->spatial_rank + 2, {1, 1, 1, 1, 1}};
  d->tail.channels.dims[tfrt_window_channel_axis(&window)] = (int64_t)filter.columns;
  d->tail.is_rank_known = true;
  d->tail.is_channels_first = window.is_channels_first;
  if (tfrt_filter_best_form(&window, &filter) == TFRT_FILTER_PANELS)
    d->view = tfrt_filter_view(&filter);
  return add_window_attrs(d, &window);
}

/* Leaves the name NULL for an op that cannot be fused. */
static tfrt_status draft_product(draft *d) {
  static const conv_form forms[] = {
      {"tf.Conv2D", "fused.Conv2D", 2, false},
      {"tf.Conv3D", "fused.Conv3D", 3, false},
      {"tf.DepthwiseConv2dNative", "fused.DepthwiseConv2dNative", 2, true},
  };
  for (size_t i = 0; i < TFRT_COUNT_OF(forms); i++) {
    if (tfrt_op_is(d->op, forms[i].name)) return draft_conv(d, &forms[i]);
  }
  draft_dense(d);
  return NULL;
}

static bool all_equal(const double *values, size_t count, double value) {
  for (size_t i = 0; i < count; i++) {
    if (values[i] != value) return false;
  }
  return true;
}

static tfrt_status add_channel_operand(draft *d, const double *values) {
  tfrt_tensor *vector;
  TFRT_TRY(tfrt_tensor_allocate(tfrt_memory_pool(d->module->arena.memory), TFRT_FLOAT32, 1,
                                &(int64_t){(int64_t)d->tail.count}, &vector));
  for (size_t i = 0; i < d->tail.count; i++) ((float *)vector->data)[i] = (float)values[i];
  return tfrt_const_create_before(d->module, d->op, vector, &d->operands[d->operand_count++]);
}

static tfrt_status add_tail(draft *d) {
  const tfrt_tail *tail = &d->tail;
  tfrt_attr *names;
  size_t count = 0;
  TFRT_TRY(TFRT_ARENA_NEW(&d->module->arena, names, MAX_FUSED_OPS));
  if (!all_equal(tail->scale, tail->count, 1)) {
    names[count++] = tfrt_string_attr("Mul");
    TFRT_TRY(add_channel_operand(d, tail->scale));
  }
  if (!all_equal(tail->bias, tail->count, 0)) {
    names[count++] = tfrt_string_attr("BiasAdd");
    TFRT_TRY(add_channel_operand(d, tail->bias));
  }
  if (tail->addend) {
    names[count++] = tfrt_string_attr("Add");
    d->operands[d->operand_count++] = tail->addend;
  }
  if (tail->activation.kind != TFRT_ACTIVATION_NONE) {
    names[count++] = tfrt_string_attr(tfrt_activation_name(tail->activation.kind));
    add_attr(d, "low", tfrt_float_attr(tail->activation.low));
    add_attr(d, "high", tfrt_float_attr(tail->activation.high));
    add_attr(d, "leakyrelu_alpha", tfrt_float_attr(tail->activation.alpha));
  }
  add_attr(d, "fused_ops", tfrt_list_attr(names, count));
  return NULL;
}

typedef TFRT_VECTOR(tfrt_weights_user) user_list;

static tfrt_status fuse(tfrt_compilation *compilation, tfrt_op *op, user_list *users) {
  tfrt_module *module = compilation->module;
  draft d = {.node = {.op = op, .module = module, .arena = &compilation->scratch},
             .module = module,
             .op = op,
             .weights = tfrt_value_constant(tfrt_op_operand(op, 1))};
  TFRT_TRY(draft_product(&d));
  if (!d.name) return NULL;
  d.operands[d.operand_count++] = tfrt_op_operand(op, 0);
  d.operands[d.operand_count++] = tfrt_op_operand(op, 1);
  tfrt_arena arena = tfrt_arena_make(module->arena.memory);
  tfrt_status status = tfrt_tail_absorb(&arena, op, &d.tail);
  if (!status) status = add_tail(&d);
  tfrt_arena_deinit(&arena);
  TFRT_TRY(status);

  tfrt_type type = tfrt_unranked_type(TFRT_FLOAT32);
  tfrt_op_spec spec = {d.name, d.operands, d.operand_count,
                       &type,  1,          .attrs = {d.attrs, d.attr_count}};
  tfrt_op *fused;
  TFRT_TRY(tfrt_op_create_before(module, op, &spec, &fused));
  tfrt_op_replace(op, &fused->results);
  if (!d.view.count) return NULL;
  return TFRT_PUSH(&compilation->scratch, users,
                   (tfrt_weights_user){fused, d.view, tfrt_is_rectified(d.operands[0])});
}

static bool may_be_product(const tfrt_op *op) {
  if (!op->def || op->operand_count != 2 || op->result_count != 1) return false;
  const tfrt_tensor *weights = tfrt_value_constant(tfrt_op_operand(op, 1));
  return weights && weights->dtype == TFRT_FLOAT32 && weights->count &&
         tfrt_op_operand(op, 0)->type.dtype == TFRT_FLOAT32 &&
         op->results->type.dtype == TFRT_FLOAT32;
}

tfrt_status tfrt_fuse_products(tfrt_compilation *compilation) {
  if (!(tfrt_module_traits(compilation->module) & TFRT_TRAIT_MULTIPLIES)) return NULL;
  if (!compilation->environment) return NULL;
  TFRT_VECTOR(tfrt_op *) found = {0};
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (may_be_product(op)) TFRT_TRY(TFRT_PUSH(&compilation->scratch, &found, op));
  }
  /* Last first: of two products that are added, the later takes the sum, and the earlier stays
   * where it is. */
  user_list users = {0};
  for (size_t i = found.count; i-- > 0;) {
    if (found.items[i]->block) TFRT_TRY(fuse(compilation, found.items[i], &users));
  }
  TFRT_TRY(tfrt_choose_panels(compilation, users.items, users.count));
  return tfrt_pack_weights(compilation, users.items, users.count);
}
