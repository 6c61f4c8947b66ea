#include "support/op_test.h"

#include <math.h>

#include "ir/op_def.h"
#include "resources/hoisted.h"
#include "resources/manager.h"
#include "tensor/half.h"
#include "tensor/values.h"

static void destroy_module(void *module) { tfrt_module_destroy(module); }

static void *allocate(size_t count, size_t size) {
  void *block = tfrt_allocate_zeroed(test_memory(), count, size);
  test_defer(tfrt_free, block);
  return block;
}

tfrt_tensor *test_tensor(tfrt_dtype dtype, test_dims dims, const void *elements, size_t count) {
  tfrt_pool *pool = tfrt_memory_pool(test_memory());
  tfrt_tensor *tensor;
  ASSERT_OK(tfrt_tensor_allocate(pool, dtype, dims.rank, dims.dims, &tensor));
  test_defer(tfrt_tensor_cleanup, tensor);
  memset(tensor->data, 0, tfrt_tensor_size(tensor));
  if (elements && count != (size_t)tensor->count) {
    ck_abort_msg("%zu elements for the shape %s", count, TFRT_SHAPE_TEXT(tensor));
  }
  if (elements && dtype != TFRT_STRING) memcpy(tensor->data, elements, tfrt_tensor_size(tensor));
  for (size_t i = 0; elements && dtype == TFRT_STRING && i < count; i++) {
    ((tfrt_bytes *)tensor->data)[i] = tfrt_bytes_of(((const char *const *)elements)[i]);
  }
  ASSERT_OK(tfrt_tensor_seal(pool, tensor));
  return tensor;
}

/* A complex tensor as one of twice as many real numbers; any other as it is. */
static tfrt_tensor as_parts(const tfrt_tensor *tensor) {
  tfrt_tensor parts = {.data = tensor->data, .count = tensor->count, .dtype = tensor->dtype};
  if (tfrt_dtype_in(tensor->dtype, TFRT_COMPLEX_TYPES)) {
    parts.count *= 2;
    parts.dtype = tensor->dtype == TFRT_COMPLEX64 ? TFRT_FLOAT32 : TFRT_FLOAT64;
  }
  return parts;
}

tfrt_tensor *test_random_tensor(tfrt_dtype dtype, test_dims dims) {
  tfrt_tensor *tensor = ZEROS(dtype, dims);
  const tfrt_tensor parts = as_parts(tensor);
  size_t size = tfrt_element_size(parts.dtype);
  for (int64_t i = 0; i < parts.count; i++) {
    union {
      float f32;
      double f64;
      uint16_t half;
      int64_t integer;
    } value;
    switch (parts.dtype) {
      case TFRT_FLOAT32: value.f32 = test_random_float(); break;
      case TFRT_FLOAT64: value.f64 = test_random_float(); break;
      case TFRT_FLOAT16: value.half = tfrt_float16_from_float(test_random_float()); break;
      case TFRT_BFLOAT16: value.half = tfrt_bfloat16_from_float(test_random_float()); break;
      case TFRT_BOOL: value.integer = test_random_between(0, 1); break;
      default: value.integer = test_random_between(-100, 100);
    }
    memcpy((char *)parts.data + (size_t)i * size, &value, size);
  }
  return tensor;
}

static void assert_strings(const tfrt_tensor *actual, const tfrt_tensor *expected, const char *file,
                           int line) {
  const tfrt_bytes *got = actual->data, *wanted = expected->data;
  for (int64_t i = 0; i < actual->count; i++) {
    if (tfrt_bytes_equal(got[i], wanted[i])) continue;
    ck_abort_msg("%s:%d: element %ld is '%.*s', not '%.*s'", file, line, i, TFRT_BYTES_ARGS(got[i]),
                 TFRT_BYTES_ARGS(wanted[i]));
  }
}

void test_assert_tensor(const tfrt_tensor *actual, const tfrt_tensor *expected, double tolerance,
                        const char *file, int line) {
  if (actual->dtype != expected->dtype || !tfrt_tensor_same_shape(actual, expected)) {
    ck_abort_msg("%s:%d: got %s %s, not %s %s", file, line, tfrt_dtype_name(actual->dtype),
                 TFRT_SHAPE_TEXT(actual), tfrt_dtype_name(expected->dtype),
                 TFRT_SHAPE_TEXT(expected));
  }
  if (actual->dtype == TFRT_STRING) {
    assert_strings(actual, expected, file, line);
    return;
  }
  const tfrt_tensor got = as_parts(actual), wanted = as_parts(expected);
  for (int64_t i = 0; i < got.count; i++) {
    double a = tfrt_tensor_real_at(&got, i), b = tfrt_tensor_real_at(&wanted, i);
    bool matches = !tfrt_dtype_in(got.dtype, TFRT_FLOAT_TYPES)
                       ? tfrt_tensor_int_at(&got, i) == tfrt_tensor_int_at(&wanted, i)
                   : isfinite(b) ? fabs(a - b) <= tolerance * (1 + fabs(b))
                                 : a == b || (isnan(a) && isnan(b));
    if (!matches) ck_abort_msg("%s:%d: element %ld is %.17g, not %.17g", file, line, i, a, b);
  }
}

tfrt_attr test_ints_attr(const int64_t *values, size_t count) {
  tfrt_attr *items = allocate(count, sizeof *items);
  for (size_t i = 0; i < count; i++) items[i] = tfrt_int_attr(values[i]);
  return tfrt_list_attr(items, count);
}

static tfrt_engine engine;
static tfrt_environment environment;

static void destroy_environment(void *registry) {
  tfrt_arena_deinit(&environment.arena);
  tfrt_hoisted_destroy(environment.hoisted);
  tfrt_manager_release(environment.resources);
  tfrt_executor_destroy(engine.executor);
  tfrt_engine_deinit(&engine);
  tfrt_registry_destroy(registry);
  environment = (tfrt_environment){0};
}

tfrt_environment *test_environment(void) {
  if (environment.engine) return &environment;
  tfrt_memory *memory = test_memory();
  tfrt_executor *executor;
  tfrt_registry *registry;
  ASSERT_OK(tfrt_executor_create(memory, &(tfrt_executor_options){.worker_count = 2}, &executor));
  ASSERT_OK(tfrt_engine_init(&engine, memory, executor));
  ASSERT_OK(tfrt_registry_create(memory, &registry));
  environment =
      (tfrt_environment){.engine = &engine, .registry = registry, .arena = tfrt_arena_make(memory)};
  ASSERT_OK(tfrt_manager_create(&engine, &environment.resources));
  ASSERT_OK(tfrt_hoisted_create(memory, &environment.hoisted));
  test_defer(destroy_environment, registry);
  return &environment;
}

/* Makes the op, in a function whose arguments and constants are its operands. */
static tfrt_status build(tfrt_module *module, const test_op *wanted, tfrt_op **out_op) {
  tfrt_op *function;
  TFRT_TRY(tfrt_function_create(module, "test", &function));
  TFRT_TRY(tfrt_function_finish(module, function, NULL, 0));
  tfrt_block *body = tfrt_function_body(function);
  tfrt_value **operands = allocate(wanted->input_count, sizeof(tfrt_value *));
  tfrt_type *types = allocate(wanted->input_count, sizeof *types);
  for (size_t i = 0; i < wanted->input_count; i++) {
    tfrt_tensor *input = wanted->inputs[i];
    types[i] = tfrt_unranked_type(input->dtype);
    TFRT_TRY(
        i < 64 && wanted->constants >> i & 1
            ? tfrt_const_create_before(module, body->last, tfrt_tensor_retain(input), &operands[i])
            : tfrt_block_add_argument(module, body, types[i], &operands[i]));
  }
  tfrt_op_spec spec = {.name = wanted->op,
                       .operands = operands,
                       .operand_count = wanted->input_count,
                       .result_count = wanted->output_count,
                       .attrs = wanted->attrs};
  tfrt_type *results = allocate(wanted->output_count, sizeof *results);
  for (size_t i = 0; i < wanted->output_count; i++) {
    results[i] = tfrt_unranked_type(wanted->output_dtypes[i]);
  }
  const tfrt_op_def *def;
  TFRT_TRY(tfrt_op_def_find(module, wanted->op, &def));
  if (def) spec.name = tfrt_arena_format(&module->arena, "tf.%s", wanted->op);
  if (def && !wanted->output_count) {
    TFRT_TRY(tfrt_op_def_derive_attrs(module, def, types, wanted->input_count, &spec.attrs));
    TFRT_TRY(tfrt_op_def_result_types(module, def, spec.attrs, &results, &spec.result_count));
  }
  spec.result_types = results;
  TFRT_TRY(tfrt_op_create_before(module, body->last, &spec, out_op));
  return tfrt_op_derive_attrs(module, *out_op);
}

tfrt_status test_try_op(const test_op *op, tfrt_tensor ***out_outputs) {
  tfrt_environment *surroundings = test_environment();
  tfrt_module *module;
  ASSERT_OK(tfrt_module_create(test_memory(), &module));
  test_defer(destroy_module, module);
  tfrt_op *built;
  TFRT_TRY(build(module, op, &built));
  tfrt_tensor **outputs = allocate(built->result_count + 1, sizeof(tfrt_tensor *));
  TFRT_TRY(tfrt_op_evaluate(surroundings, module, built, op->inputs, outputs));
  for (size_t i = 0; i < built->result_count; i++) test_defer(tfrt_tensor_cleanup, outputs[i]);
  if (out_outputs) *out_outputs = outputs;
  return NULL;
}

tfrt_tensor **test_run_op(const test_op *op, const char *file, int line) {
  tfrt_tensor **outputs = NULL;
  test_assert_status(test_try_op(op, &outputs), TFRT_OK, "", file, line);
  return outputs;
}
