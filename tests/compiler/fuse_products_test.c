/* Fused products and convolutions give the answers, and the errors, of the ops that they replace.
 */
#include <stdlib.h>

#include "api/model.h"
#include "base/text.h"
#include "ops/linear/weights.h"
#include "support/program.h"

/* A program in the making, whose values are numbered. 0 and 1 are its arguments. */
static tfrt_text program;
static int value_count;
enum { X, Y };

static void release_program(void *text) {
  tfrt_text_deinit(text);
  *(tfrt_text *)text = (tfrt_text){0};
}

static void begin(void) {
  release_program(&program);
  program = tfrt_text_make(test_memory());
  test_defer(release_program, &program);
  tfrt_text_format(&program, TYPES "func.func @main(%%v0: !F, %%v1: !F) -> !F {\n");
  value_count = 2;
}

static void write_random_constant(test_dims dims, float offset) {
  const tfrt_tensor *values = test_random_tensor(TFRT_FLOAT32, dims);
  tfrt_text_format(&program, "\"tf.Const\"() {value = dense<\"0x");
  for (int64_t i = 0; i < values->count; i++) {
    float value = ((const float *)values->data)[i] + offset;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    tfrt_text_format(&program, "%08X", __builtin_bswap32(bits));
  }
  tfrt_text_format(&program, "\"> : tensor<");
  for (int i = 0; i < dims.rank; i++) tfrt_text_format(&program, "%dx", (int)dims.dims[i]);
  tfrt_text_format(&program, "f32>} : () -> !F\n");
}

static int constant_near(float offset, test_dims dims) {
  tfrt_text_format(&program, "%%v%d = ", value_count);
  write_random_constant(dims, offset);
  return value_count++;
}
#define WEIGHTS(...) constant_near(0, DIMS(__VA_ARGS__))

static int literal(const char *text) {
  tfrt_text_format(&program, "%%v%d = \"tf.Const\"() {value = dense%s} : () -> %s\n", value_count,
                   text, strstr(text, "i32") ? "!I" : "!F");
  return strstr(text, "i32") ? -value_count++ : value_count++;
}

/* An int32 value's number is negative. */
static int add_op(const char *name, const char *attrs, const int *operands, size_t count) {
  bool is_norm = strstr(name, "BatchNorm");
  tfrt_text_format(&program, "%%v%d%s = \"tf.%s\"(", value_count, is_norm ? ", %unused:5" : "",
                   name);
  for (size_t i = 0; i < count; i++) {
    tfrt_text_format(&program, "%s%%v%d", i ? ", " : "", abs(operands[i]));
  }
  tfrt_text_format(&program, ") {%s} : (", attrs);
  for (size_t i = 0; i < count; i++) {
    tfrt_text_format(&program, "%s%s", i ? ", " : "", operands[i] < 0 ? "!I" : "!F");
  }
  tfrt_text_format(&program, ") -> %s\n", is_norm ? "(!F, !F, !F, !F, !F, !F)" : "!F");
  return value_count++;
}
#define OP_WITH(name, attrs, ...) add_op(name, attrs, TEST_ARRAY(int, __VA_ARGS__))
#define OP(name, ...) OP_WITH(name, "", __VA_ARGS__)

#define SAME "padding = \"SAME\", strides = [1, 1, 1, 1]"
#define VALID "padding = \"VALID\", strides = [1, 1, 1, 1]"

typedef struct {
  tfrt_model *fused, *unfused;
} pair;

static pair load_both(void) {
  const char *path = test_write_file("program.mlir", program.data, program.size);
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model_options unfused = {sizeof unfused, .disable_fusion = true};
  return (pair){test_model(runtime, path, NULL), test_model(runtime, path, &unfused)};
}

/* `left` is how many ops should remain, besides constants. */
static pair finish(int result, size_t left) {
  static const char *const names[] = {"fused.Dense",
                                      "fused.Conv2D",
                                      "fused.DepthwiseConv2dNative",
                                      "fused.ExpandedDepthwiseConv",
                                      "fused.elementwise",
                                      "tf.AddV2",
                                      "tf.BiasAdd",
                                      "tf.Mul",
                                      "tf.Relu",
                                      "tf.Relu6",
                                      "tf.Sigmoid",
                                      "tf.Pad",
                                      "tf.Squeeze",
                                      "tf.ExpandDims",
                                      "tf.FusedBatchNormV3",
                                      "tf.SpaceToBatchND",
                                      "tf.BatchToSpaceND",
                                      "tf.Reshape",
                                      "tf.Sub",
                                      "tf.Minimum"};
  tfrt_text_format(&program, "return %%v%d : !F\n}\n", result);
  pair models = load_both();
  size_t count = 0;
  for (size_t i = 0; i < TFRT_COUNT_OF(names); i++) count += test_count_ops(models.fused, names[i]);
  ck_assert_uint_eq(count, left);
  return models;
}

static void agree(pair models, test_dims x_dims, test_dims y_dims) {
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, x_dims),
              *y = test_random_tensor(TFRT_FLOAT32, y_dims);
  ASSERT_NEAR(CALL(test_signature(models.fused, "main"), INPUTS(x, y))[0],
              CALL(test_signature(models.unfused, "main"), INPUTS(x, y))[0], 1e-4);
}

static void both_refuse(pair models, test_dims x_dims, test_dims y_dims) {
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, x_dims), *y = ZEROS(TFRT_FLOAT32, y_dims);
  ASSERT_FAILS(TRY_CALL(test_signature(models.fused, "main"), INPUTS(x, y)), TFRT_INVALID_ARGUMENT,
               "");
  ASSERT_FAILS(TRY_CALL(test_signature(models.unfused, "main"), INPUTS(x, y)),
               TFRT_INVALID_ARGUMENT, "");
}

START_TEST(a_dense_layer_takes_an_addend_of_any_shape) {
  begin();
  int product = OP("MatMul", X, WEIGHTS(600, 24));
  int sum = OP("AddV2", OP("Neg", Y), OP("Mul", product, WEIGHTS(1, 24)));
  pair models = finish(OP("Relu", OP("BiasAdd", sum, WEIGHTS(24))), 1);
  agree(models, DIMS(7, 600), DIMS(7, 24));
  agree(models, DIMS(7, 600), DIMS(7, 1));
  agree(models, DIMS(7, 600), SCALAR);
  agree(models, DIMS(1, 600), DIMS(2, 3, 24));
  agree(models, DIMS(0, 600), DIMS(24));
  both_refuse(models, DIMS(7, 600), DIMS(6, 24));
  both_refuse(models, DIMS(7, 599), DIMS(7, 24));
  both_refuse(models, DIMS(1, 7, 600), DIMS(7, 24));
}
END_TEST

START_TEST(batched_and_einsum_layers_are_dense) {
  begin();
  int heads = OP_WITH("Einsum", "equation = \"abc,cde->abde\"", X, WEIGHTS(5, 2, 3));
  int shifted = OP("Sub", WEIGHTS(3), OP("AddV2", heads, WEIGHTS(2, 3)));
  int product = OP_WITH("BatchMatMulV2", "adj_y = true", shifted, WEIGHTS(9, 3));
  int gate = OP("Sigmoid", OP("Mul", literal("<1.0> : tensor<f32>"), product));
  pair models = finish(OP("Mul", product, gate), 2);
  agree(models, DIMS(2, 4, 5), SCALAR);
  both_refuse(models, DIMS(4, 5), SCALAR);
}
END_TEST

START_TEST(what_would_change_an_answer_stays_outside) {
  begin();
  agree(finish(OP("AddV2", OP("MatMul", X, WEIGHTS(3, 4)), WEIGHTS(1, 1, 4)), 2), DIMS(2, 3),
        SCALAR);
  begin();
  agree(finish(OP("Mul", OP("MatMul", X, WEIGHTS(3, 4)), WEIGHTS(4, 1)), 2), DIMS(4, 3), SCALAR);
  begin();
  int sum = OP("AddV2", OP("MatMul", X, WEIGHTS(3, 4)), Y);
  agree(finish(OP("Mul", sum, WEIGHTS(4)), 2), DIMS(2, 3), DIMS(2, 4));
  begin();
  int shared = OP("MatMul", X, WEIGHTS(3, 4));
  agree(finish(OP("Sub", OP("Relu", shared), shared), 2), DIMS(2, 3), SCALAR);
  begin();
  both_refuse(finish(OP("BiasAdd", OP("MatMul", X, WEIGHTS(3, 4)), WEIGHTS(1)), 2), DIMS(2, 3),
              SCALAR);
}
END_TEST

START_TEST(a_convolution_takes_padding_batch_norm_and_a_residual) {
  /* Panels, Winograd's tiles, and depthwise. */
  static const int64_t sides[] = {2, 3, 3}, columns[] = {16, 16, 1};
  begin();
  int padded = OP("Pad", X, literal("<[[0, 0], [1, 0], [0, 2], [0, 0]]> : tensor<4x2xi32>"));
  int conv = OP_WITH(_i == 2 ? "DepthwiseConv2dNative" : "Conv2D", SAME, padded,
                     WEIGHTS(sides[_i], sides[_i], 16, columns[_i]));
  int norm = OP_WITH("FusedBatchNormV3", "is_training = false", conv, WEIGHTS(16), WEIGHTS(16),
                     WEIGHTS(16), constant_near(2, DIMS(16)));
  int sum = OP("AddV2", norm, OP("Neg", Y));
  pair models = finish(OP("Minimum", OP("Relu6", sum), literal("<2.5> : tensor<f32>")), 1);
  agree(models, DIMS(2, 8, 9, 16), DIMS(2, 9, 11, 16));
  agree(models, DIMS(2, 8, 9, 16), DIMS(2, 1, 1, 16));
  agree(models, DIMS(1, 0, 0, 16), SCALAR);
  both_refuse(models, DIMS(2, 8, 9, 15), SCALAR);
  both_refuse(models, DIMS(8, 9, 16), SCALAR);
}
END_TEST

START_TEST(a_pointwise_convolution_joins_the_depthwise_one_behind_it) {
  static const char *const windows[] = {SAME, "padding = \"VALID\", strides = [1, 2, 2, 1]",
                                        SAME ", dilations = [1, 2, 2, 1]",
                                        "padding = \"EXPLICIT\", strides = [1, 1, 1, 1], "
                                        "explicit_paddings = [0, 0, 30, 30, 1, 0, 0, 0]"};
  begin();
  int expanded = OP("Mul", OP_WITH("Conv2D", SAME, X, WEIGHTS(1, 1, 5, 100)), WEIGHTS(100));
  int conv = OP_WITH("DepthwiseConv2dNative", windows[_i],
                     OP("Relu6", OP("BiasAdd", expanded, WEIGHTS(100))), WEIGHTS(3, 3, 100, 1));
  pair models = finish(OP("Sigmoid", OP("AddV2", OP("BiasAdd", conv, WEIGHTS(100)), Y)), 1);
  /* One band, several, rows that are too long for any, and groups. */
  agree(models, DIMS(2, 5, 6, 5), _i ? SCALAR : DIMS(2, 5, 6, 100));
  agree(models, DIMS(1, 41, 40, 5), SCALAR);
  agree(models, DIMS(1, 4, 400, 5), SCALAR);
  agree(models, DIMS(1, 5, 6, 10), SCALAR);
  both_refuse(models, DIMS(1, 5, 6, 4), SCALAR);
}
END_TEST

static size_t count_skipping(const tfrt_model *model) {
  size_t count = 0;
  TFRT_FOR_EACH_NESTED_OP (op, &model->imported.module->body) {
    const tfrt_attr *first = tfrt_op_attr(op, "first", TFRT_ATTR_DICT);
    count += tfrt_dict_find(first ? first->dict : op->attrs, TFRT_SKIPS_ZEROS) != NULL;
  }
  return count;
}

START_TEST(finite_weights_behind_a_rectifier_skip_its_zeros) {
  size_t has_wide_vectors = tfrt_isa_best() != TFRT_ISA_PORTABLE;
  begin();
  int hidden = OP("Relu", OP("MatMul", X, WEIGHTS(70, 128)));
  pair models = finish(OP("MatMul", hidden, WEIGHTS(128, 120)), 2);
  ck_assert_uint_eq(count_skipping(models.fused), has_wide_vectors);
  agree(models, DIMS(50, 70), SCALAR);

  begin();
  int expanded = OP("Relu6", OP_WITH("Conv2D", SAME, OP("Relu6", X), WEIGHTS(1, 1, 64, 250)));
  int padded = OP("Pad", expanded, literal("<[[0, 0], [0, 1], [0, 1], [0, 0]]> : tensor<4x2xi32>"));
  models = finish(OP_WITH("DepthwiseConv2dNative", "padding = \"VALID\", strides = [1, 2, 2, 1]",
                          padded, WEIGHTS(3, 3, 250, 1)),
                  2);
  ck_assert_uint_eq(count_skipping(models.fused), has_wide_vectors);
  agree(models, DIMS(1, 30, 40, 64), SCALAR);

  begin();
  models = finish(OP("MatMul", OP("Relu", X), literal("<0x7F800000> : tensor<64x128xf32>")), 2);
  ck_assert_uint_eq(count_skipping(models.fused), 0);
  agree(models, DIMS(2, 64), SCALAR);
}
END_TEST

START_TEST(one_infinity_anywhere_in_large_weights_keeps_the_zeros) {
  enum { DIGITS = 8, COUNT = 512 * 512 };
  begin();
  int hidden = OP("Relu", X), weights = WEIGHTS(512, 512);
  char *digits = strstr(program.data, "0x") + 2;
  memcpy(digits + (size_t)_i * (COUNT - 1) / 2 * DIGITS, "0000807F", DIGITS);
  ck_assert_uint_eq(count_skipping(finish(OP("MatMul", hidden, weights), 2).fused), 0);
}
END_TEST

START_TEST(weights_are_held_once_if_only_some_users_are_rectified) {
  enum { SIDE = 256, SIZE = SIDE * SIDE * sizeof(float) };
  begin();
  int weights = WEIGHTS(SIDE, SIDE);
  int hidden = OP("Relu6", OP("MatMul", X, weights));
  pair models = finish(OP("MatMul", hidden, weights), 2);
  agree(models, DIMS(2, SIDE), SCALAR);
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  size_t start = tfrt_memory_in_use(test_memory());
  test_model(runtime, test_write_file("shared.mlir", program.data, program.size), NULL);
  ck_assert_uint_lt(tfrt_memory_in_use(test_memory()) - start, 2 * (size_t)SIZE);
}
END_TEST

START_TEST(channels_may_come_first) {
  begin();
  int conv = OP_WITH("Conv2D", SAME ", data_format = \"NCHW\"", X, WEIGHTS(2, 2, 3, 4));
  int biased =
      OP_WITH("BiasAdd", "data_format = \"NCHW\"", OP("Mul", conv, WEIGHTS(4, 1, 1)), WEIGHTS(4));
  pair models = finish(OP("AddV2", OP("AddV2", biased, Y), WEIGHTS(4)), 2);
  agree(models, DIMS(2, 3, 5, 4), DIMS(2, 4, 5, 4));
  agree(models, DIMS(2, 3, 5, 4), DIMS(5, 1));
}
END_TEST

START_TEST(blocks_of_space_become_a_dilation) {
  begin();
  int blocks = literal("<[2, 3]> : tensor<2xi32>");
  int split = OP("SpaceToBatchND", X, blocks, literal("<[[2, 3], [3, 4]]> : tensor<2x2xi32>"));
  int conv = OP_WITH("Conv2D", VALID, split, WEIGHTS(3, 3, 2, 5));
  int merged = OP("BatchToSpaceND", conv, blocks, literal("<[[0, 1], [1, 1]]> : tensor<2x2xi32>"));
  pair models = finish(OP("Relu", merged), 1);
  agree(models, DIMS(2, 5, 5, 2), SCALAR);
  both_refuse(models, DIMS(2, 6, 5, 2), SCALAR);

  begin();
  blocks = literal("<[4]> : tensor<1xi32>");
  split = OP("SpaceToBatchND", X, blocks, literal("<[[4, 2]]> : tensor<1x2xi32>"));
  conv = OP_WITH("Conv2D", VALID, OP("ExpandDims", split, literal("<-3> : tensor<i32>")),
                 WEIGHTS(1, 2, 3, 5));
  merged = OP("BatchToSpaceND", OP_WITH("Squeeze", "squeeze_dims = [-3]", conv), blocks,
              literal("<[[0, 2]]> : tensor<1x2xi32>"));
  agree(finish(OP("Relu", OP("BiasAdd", merged, WEIGHTS(5))), 3), DIMS(2, 10, 3), SCALAR);
}
END_TEST

START_TEST(weights_that_something_else_reads_are_kept) {
  begin();
  int weights = WEIGHTS(70, 70);
  int both = OP_WITH("MatMul", "transpose_b = true", OP("MatMul", X, weights), weights);
  agree(finish(both, 2), DIMS(3, 70), SCALAR);
  begin();
  weights = WEIGHTS(70, 70);
  agree(finish(OP("AddV2", OP("MatMul", X, weights), weights), 2), DIMS(1, 70), SCALAR);
}
END_TEST

START_TEST(a_frozen_variable_is_held_once_and_can_still_be_read) {
  enum { DEPTH = 520, COLUMNS = 250, SIZE = DEPTH * COLUMNS * sizeof(float) };
  /* clang-format off */
  static const char text[] = MLIR(
      func.func @_tfrt_fallback_init() {
        %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> !F
        %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> !F
        %rows = "tf.Const"() {value = dense<520.0> : tensor<f32>} : () -> !F
        %columns = "tf.Const"() {value = dense<250.0> : tensor<f32>} : () -> !F
        %shape = "tf.Const"() {value = dense<[520, 1]> : tensor<2xi32>} : () -> !I
        %down = "tf.Range"(%zero, %rows, %one) : (!F, !F, !F) -> !F
        %across = "tf.Range"(%zero, %columns, %one) : (!F, !F, !F) -> !F
        %column = "tf.Reshape"(%down, %shape) : (!F, !I) -> !F
        %value = "tf.Sub"(%column, %across) : (!F, !F) -> !F
        %w = "tf.VarHandleOp"() {shared_name = "w"} : () -> !R
        "tf.AssignVariableOp"(%w, %value) : (!R, !F) -> ()
        return
      }
      func.func @main(%x: !F) -> !F {
        %w = "tf.VarHandleOp"() {shared_name = "w"} : () -> !R
        %value = "tf.ReadVariableOp"(%w) : (!R) -> !F
        %rectified = "tf.Relu"(%x) : (!F) -> !F
        %y = "tf.MatMul"(%rectified, %value) : (!F, !F) -> !F
        return %y : !F
      });
  /* clang-format on */
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  size_t start = tfrt_memory_in_use(test_memory());
  tfrt_model_options unfused = {sizeof unfused, .disable_fusion = true};
  test_model(runtime, test_write_file("program.mlir", text, strlen(text)), &unfused);
  size_t middle = tfrt_memory_in_use(test_memory());
  tfrt_model *model = test_program(runtime, text);
  ck_assert_uint_lt(tfrt_memory_in_use(test_memory()) - middle, middle - start - SIZE * 3 / 4);

  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(1, DEPTH)), *value;
  ((float *)x->data)[DEPTH - 1] = 1;
  const float *y = CALL(test_signature(model, "main"), INPUTS(x))[0]->data;
  for (int j = 0; j < COLUMNS; j++) ck_assert_float_eq(y[j], (float)(DEPTH - 1 - j));
  ASSERT_OK(tfrt_resource_read_variable(tfrt_model_resources(model), NULL, "w", &value));
  tfrt_tensor *expected = ZEROS(TFRT_FLOAT32, DIMS(DEPTH, COLUMNS));
  for (int i = 0; i < DEPTH; i++) {
    for (int j = 0; j < COLUMNS; j++) ((float *)expected->data)[i * COLUMNS + j] = (float)(i - j);
  }
  ASSERT_TENSOR(value, expected);
  tfrt_tensor_release(value);
}
END_TEST

/* Each matrix has 1 MiB. The library's own allocator maps their slab, and unmaps it. */
START_TEST(weights_share_slabs_that_no_limit_on_tensors_forbids) {
  enum { SIDE = 512 };
  /* clang-format off */
  static const char text[] = MLIR(
      func.func @main(%x: !F) -> !F {
        %u = "tf.Const"() {value = dense<0.5> : tensor<512x512xf32>} : () -> !F
        %v = "tf.Const"() {value = dense<0.25> : tensor<512x512xf32>} : () -> !F
        %w = "tf.Const"() {value = dense<-2.0> : tensor<512x512xf32>} : () -> !F
        %a = "tf.MatMul"(%x, %u) : (!F, !F) -> !F
        %b = "tf.MatMul"(%a, %v) : (!F, !F) -> !F
        %y = "tf.MatMul"(%b, %w) : (!F, !F) -> !F
        return %y : !F
      });
  /* clang-format on */
  tfrt_runtime_options options = {sizeof options, .worker_count = TFRT_NO_WORKERS,
                                  .max_tensor_bytes = _i ? 3 << 19 : 0};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  tfrt_model *model = test_program(runtime, text);
  ck_assert_uint_lt(tfrt_runtime_memory_in_use(runtime), 5 << 20);
  tfrt_runtime_release(runtime);
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(1, SIDE));
  ((float *)x->data)[SIDE - 1] = 1;
  const float *y = CALL(test_signature(model, NULL), INPUTS(x))[0]->data;
  for (int i = 0; i < SIDE; i++) ck_assert_float_eq(y[i], 0.5F * SIDE * 0.25F * SIDE * -2);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, weights_share_slabs_that_no_limit_on_tensors_forbids, 0, 2);
  tcase_add_test(tests, a_dense_layer_takes_an_addend_of_any_shape);
  tcase_add_test(tests, batched_and_einsum_layers_are_dense);
  tcase_add_test(tests, what_would_change_an_answer_stays_outside);
  tcase_add_loop_test(tests, a_convolution_takes_padding_batch_norm_and_a_residual, 0, 3);
  tcase_add_loop_test(tests, a_pointwise_convolution_joins_the_depthwise_one_behind_it, 0, 4);
  tcase_add_test(tests, finite_weights_behind_a_rectifier_skip_its_zeros);
  tcase_add_loop_test(tests, one_infinity_anywhere_in_large_weights_keeps_the_zeros, 0, 3);
  tcase_add_test(tests, weights_are_held_once_if_only_some_users_are_rectified);
  tcase_add_test(tests, channels_may_come_first);
  tcase_add_test(tests, blocks_of_space_become_a_dilation);
  tcase_add_test(tests, weights_that_something_else_reads_are_kept);
  tcase_add_test(tests, a_frozen_variable_is_held_once_and_can_still_be_read);
}
