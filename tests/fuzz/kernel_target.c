/* Calls any kernel that takes only numbers and strings, with arbitrary attributes and inputs. */
#include <math.h>

#include "api/model.h"
#include "fuzz/targets.h"
#include "ir/op_def.h"
#include "ops/math/convert.h"

enum { MOST_TENSORS = 24, MOST_ATTRS = 32, MOST_ITEMS = 8, MOST_RANK = 5 };

typedef struct {
  tfrt_bytes rest;
  tfrt_module *module;
  int64_t usual_size; /* Shapes must often agree for a kernel to get past its checks. */
  int usual_rank;
} source;

/* Below `bound`; 0 once the input is used up. */
static unsigned draw(source *from, size_t bound) {
  if (!from->rest.size) return 0;
  from->rest.size--;
  return (uint8_t)*from->rest.data++ % bound;
}

static int64_t draw_integer(source *from) {
  static const int64_t edges[] = {-2,
                                  -3,
                                  7,
                                  8,
                                  17,
                                  64,
                                  255,
                                  1000,
                                  INT32_MAX,
                                  INT32_MIN,
                                  (int64_t)1 << 32,
                                  (int64_t)1 << 62,
                                  INT64_MAX,
                                  INT64_MIN};
  static const int64_t usual[] = {1, 0, 1, 2, 1, 0, -1, 3};
  unsigned choice = draw(from, 128);
  return choice < 128 - TFRT_COUNT_OF(edges) ? usual[choice % 8] : edges[127 - choice];
}

static double draw_real(source *from) {
  static const double edges[] = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 1e-40};
  unsigned choice = draw(from, 128);
  return choice < 128 - TFRT_COUNT_OF(edges) ? (double)choice / 8 - 4 : edges[127 - choice];
}

static tfrt_bytes draw_string(source *from) {
  static const char *const words[] = {"",     "SAME",    "VALID",     "EXPLICIT", "NHWC",
                                      "NCHW", "REFLECT", "SYMMETRIC", "UTF-8",    "UTF8_CHAR",
                                      "a b",  "12",      "ab,bc->ac", "...a->a",  "(a*)b",
                                      "{}",   "SCALED",  "MIN_FIRST"};
  unsigned choice = draw(from, TFRT_COUNT_OF(words) + 4);
  if (choice < TFRT_COUNT_OF(words)) return tfrt_bytes_of(words[choice]);
  size_t size = draw(from, 24);
  size = TFRT_MIN(size, from->rest.size);
  const char *copy = tfrt_arena_copy(&from->module->arena, from->rest.data, size);
  from->rest = (tfrt_bytes){from->rest.data + size, from->rest.size - size};
  return copy ? (tfrt_bytes){copy, size} : tfrt_bytes_of("");
}

static bool is_drawable(tfrt_dtype dtype) { return dtype == TFRT_STRING || tfrt_dtype_size(dtype); }

static tfrt_dtype draw_dtype(source *from, tfrt_dtype_set allowed) {
  unsigned first = draw(from, 2) ? draw(from, TFRT_UINT64) : 0;
  for (unsigned i = 0; i < TFRT_UINT64; i++) {
    tfrt_dtype dtype = (tfrt_dtype)(1 + (first + i) % TFRT_UINT64);
    if (is_drawable(dtype) && (!allowed || tfrt_dtype_in(dtype, allowed))) return dtype;
  }
  return TFRT_FLOAT32;
}

static int draw_dims(source *from, int64_t *dims) {
  int rank = draw(from, 2) ? (int)draw(from, 3) : from->usual_rank;
  for (int i = 0; i < rank; i++) dims[i] = draw(from, 3) ? from->usual_size : draw_integer(from);
  return rank;
}

static tfrt_status draw_item(source *from, const tfrt_attr_def *rule, tfrt_attr *out_attr) {
  int64_t *dims;
  switch (rule->kind) {
    case TFRT_ATTR_BOOL: *out_attr = tfrt_bool_attr(draw(from, 2)); return NULL;
    case TFRT_ATTR_INT: *out_attr = tfrt_int_attr(draw_integer(from)); return NULL;
    case TFRT_ATTR_FLOAT: *out_attr = tfrt_float_attr(draw_real(from)); return NULL;
    case TFRT_ATTR_TYPE: *out_attr = tfrt_dtype_attr(draw_dtype(from, rule->allowed)); return NULL;
    case TFRT_ATTR_STRING:
      *out_attr = (tfrt_attr){TFRT_ATTR_STRING, .string = draw_string(from)};
      return NULL;
    case TFRT_ATTR_SHAPE:
      TFRT_TRY(TFRT_ARENA_NEW(&from->module->arena, dims, MOST_RANK));
      *out_attr = tfrt_shape_attr(draw_dims(from, dims), dims);
      for (int i = 0; i < MOST_RANK; i++) dims[i] = TFRT_MAX(dims[i], -1);
      return NULL;
    default: return tfrt_invalid("the attribute '%s' cannot be drawn", rule->name);
  }
}

static tfrt_status draw_attr(source *from, const tfrt_attr_def *rule, tfrt_attr *out_attr) {
  if (rule->has_default && !draw(from, 2)) {
    *out_attr = rule->default_value;
    return NULL;
  }
  if (!rule->is_list) return draw_item(from, rule, out_attr);
  size_t count = draw(from, 2) ? draw(from, MOST_ITEMS + 1) : (size_t)from->usual_rank;
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&from->module->arena, items, count));
  for (size_t i = 0; i < count; i++) TFRT_TRY(draw_item(from, rule, &items[i]));
  *out_attr = tfrt_list_attr(items, count);
  return NULL;
}

/* The module holds it. */
static tfrt_status draw_tensor(source *from, tfrt_dtype dtype, tfrt_tensor **out_tensor) {
  TFRT_REQUIRE(is_drawable(dtype), "a %s tensor cannot be drawn", tfrt_dtype_name(dtype));
  int64_t dims[MOST_RANK];
  int rank = draw_dims(from, dims);
  tfrt_pool *pool = tfrt_memory_pool(from->module->arena.memory);
  TFRT_TRY(tfrt_tensor_allocate(pool, dtype, rank, dims, out_tensor));
  tfrt_tensor *tensor = *out_tensor;
  TFRT_TRY(tfrt_module_hold(from->module, tensor));
  for (int64_t i = 0; i < tensor->count; i++) {
    void *element = (char *)tensor->data + (size_t)i * tfrt_element_size(dtype);
    if (dtype == TFRT_STRING) {
      *(tfrt_bytes *)element = draw_string(from);
    } else if (tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES)) {
      tfrt_convert(1, TFRT_FLOAT64, &(double){draw_real(from)}, dtype, element);
    } else {
      int64_t parts[2] = {dtype == TFRT_BOOL ? draw(from, 2) : draw_integer(from)};
      memcpy(element, parts, tfrt_dtype_size(dtype));
    }
  }
  return tfrt_tensor_seal(pool, tensor);
}

static tfrt_status draw_op(source *from, const tfrt_op_def *def, tfrt_op *anchor,
                           tfrt_op **out_op) {
  tfrt_named_attr attrs[MOST_ATTRS];
  TFRT_REQUIRE(def->attr_count <= MOST_ATTRS, "too many attributes");
  for (size_t i = 0; i < def->attr_count; i++) {
    attrs[i].name = def->attrs[i].name;
    TFRT_TRY(draw_attr(from, &def->attrs[i], &attrs[i].value));
  }
  tfrt_op_spec spec = {tfrt_arena_format(&from->module->arena, "tf.%s", def->name),
                       .attrs = {attrs, def->attr_count}};
  if (!spec.name) return tfrt_out_of_memory();
  for (size_t i = 0, size; i < def->input_count; i++) {
    TFRT_TRY(tfrt_arg_def_size(def, &def->inputs[i], spec.attrs, &size));
    spec.operand_count += size;
  }
  tfrt_type *types;
  TFRT_TRY(tfrt_op_def_result_types(from->module, def, spec.attrs, &types, &spec.result_count));
  spec.result_types = types;
  TFRT_REQUIRE(spec.operand_count <= MOST_TENSORS && spec.result_count <= MOST_TENSORS,
               "too many tensors");
  TFRT_TRY(tfrt_op_create_before(from->module, anchor, &spec, out_op));
  tfrt_value *untyped;
  TFRT_TRY(tfrt_block_add_argument(from->module, anchor->block, tfrt_unranked_type(TFRT_NO_DTYPE),
                                   &untyped));
  for (size_t i = 0; i < spec.operand_count; i++) tfrt_op_set_operand(*out_op, i, untyped);
  return NULL;
}

static tfrt_status run_drawn(source *from, tfrt_environment *environment) {
  size_t kernel_count = 0, choice = draw(from, 256);
  choice += 256 * (size_t)draw(from, 256);
  while (tfrt_registry_native(environment->registry, kernel_count)) kernel_count++;
  TFRT_REQUIRE(kernel_count, "there are no kernels");
  const char *name = tfrt_registry_native(environment->registry, choice % kernel_count)->op;
  const tfrt_op_def *def;
  TFRT_TRY(tfrt_op_def_find(from->module, name, &def));
  TFRT_REQUIRE(def, "%s has no definition to draw from", name);
  from->usual_rank = (int)draw(from, MOST_RANK + 1);
  from->usual_size = draw(from, 5);

  tfrt_op *function, *op;
  TFRT_TRY(tfrt_function_create(from->module, "fuzz", &function));
  TFRT_TRY(tfrt_function_finish(from->module, function, NULL, 0));
  TFRT_TRY(draw_op(from, def, tfrt_function_body(function)->last, &op));
  tfrt_dtype dtypes[MOST_TENSORS];
  TFRT_TRY(tfrt_op_operand_dtypes(op, dtypes));
  tfrt_tensor *inputs[MOST_TENSORS], *outputs[MOST_TENSORS];
  for (size_t i = 0; i < op->operand_count; i++) {
    TFRT_TRY(draw_tensor(from, dtypes[i], &inputs[i]));
    tfrt_value *operand;
    TFRT_TRY(draw(from, 2) ? tfrt_const_create_before(from->module, op,
                                                      tfrt_tensor_retain(inputs[i]), &operand)
                           : tfrt_block_add_argument(from->module, op->block,
                                                     tfrt_unranked_type(dtypes[i]), &operand));
    tfrt_op_set_operand(op, i, operand);
  }
  TFRT_TRY(tfrt_status_annotate(tfrt_op_evaluate(environment, from->module, op, inputs, outputs),
                                "%s", name));
  for (size_t i = 0; i < op->result_count; i++) tfrt_tensor_release(outputs[i]);
  return NULL;
}

tfrt_status fuzz_kernel(const fuzz_case *given) {
  tfrt_model *model;
  tfrt_status status =
      tfrt_model_import(given->runtime, NULL, tfrt_bytes_of("module {}"), NULL, &model);
  if (!status)
    status = run_drawn(&(source){given->input, model->imported.module}, &model->environment);
  tfrt_model_release(model);
  return status;
}
