/* Running StableHLO and quantised types, one op at a time. */
#include <math.h>

#include "base/text.h"
#include "import/mlir/printer.h"
#include "support/program.h"

/* Runs `op`, in generic form, on `inputs`. A type that is NULL is its tensor's own. */
typedef struct {
  const char *op, *result_type;
  tfrt_tensor *const *inputs;
  size_t input_count;
  const char *attrs, *input_types[3];
} hlo_op;

static void add_type(tfrt_text *text, const hlo_op *op, size_t i) {
  const tfrt_tensor *input = op->inputs[i];
  if (op->input_types[i]) {
    tfrt_text_add(text, op->input_types[i]);
  } else {
    tfrt_mlir_print_type(tfrt_tensor_type(input->dtype, input->rank, input->dims), text);
  }
}

static tfrt_status try_hlo(const hlo_op *op, tfrt_tensor ***out_results) {
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_add(&text, "func.func @main(");
  for (size_t i = 0; i < op->input_count; i++) {
    tfrt_text_format(&text, "%s%%x%zu: ", i ? ", " : "", i);
    add_type(&text, op, i);
  }
  tfrt_text_format(&text, ") -> %s { %%y = \"%s\"(", op->result_type, op->op);
  for (size_t i = 0; i < op->input_count; i++)
    tfrt_text_format(&text, "%s%%x%zu", i ? ", " : "", i);
  tfrt_text_format(&text, ") %s : (", op->attrs ? op->attrs : "");
  for (size_t i = 0; i < op->input_count; i++) {
    if (i) tfrt_text_add(&text, ", ");
    add_type(&text, op, i);
  }
  tfrt_text_format(&text, ") -> %s return %%y : %s }", op->result_type, op->result_type);
  test_defer(tfrt_free, text.data);
  tfrt_model *model;
  TFRT_TRY(test_try_program(test_runtime(TFRT_NO_WORKERS), text.data, &model));
  return test_try_call(&(test_call){test_signature(model, "main"), op->inputs, op->input_count},
                       out_results);
}

static tfrt_tensor *run_hlo(const hlo_op *op) {
  tfrt_tensor **results = NULL;
  ASSERT_OK(try_hlo(op, &results));
  return results[0];
}

#define HLO(name, ...) run_hlo(&(hlo_op){"stablehlo." name, __VA_ARGS__})
#define TRY_HLO(name, ...) try_hlo(&(hlo_op){"stablehlo." name, __VA_ARGS__}, NULL)
#define I8(dims, ...) test_tensor(TFRT_INT8, dims, TEST_ARRAY(int8_t, __VA_ARGS__))
#define REDUCER(name, type)                                                     \
  "({ ^bb0(%a: " type ", %b: " type "): %c = stablehlo." name " %a, %b : " type \
  " stablehlo.return %c : " type " })"

START_TEST(elementwise_ops) {
  ASSERT_TENSOR(HLO("divide", "tensor<2xi32>", INPUTS(I32(DIMS(2), -7, 7), I32(DIMS(2), 2, 2))),
                I32(DIMS(2), -3, 3));
  ASSERT_TENSOR(HLO("maximum", "tensor<2xf32>", INPUTS(F32(DIMS(2), NAN, 1), F32(DIMS(2), 2, NAN))),
                F32(DIMS(2), NAN, NAN));
  ASSERT_TENSOR(HLO("add", "tensor<2xi1>", INPUTS(BOOLS(DIMS(2), 1, 0), BOOLS(DIMS(2), 1, 0))),
                BOOLS(DIMS(2), 1, 0));
  ASSERT_TENSOR(HLO("and", "tensor<i32>", INPUTS(I32(SCALAR, 6), I32(SCALAR, 3))), I32(SCALAR, 2));
  ASSERT_TENSOR(HLO("not", "tensor<i32>", INPUTS(I32(SCALAR, 6))), I32(SCALAR, -7));
  ASSERT_TENSOR(HLO("convert", "tensor<2xi32>", INPUTS(F32(DIMS(2), -1.9F, 1.9F))),
                I32(DIMS(2), -1, 1));
  ASSERT_TENSOR(
      HLO("clamp", "tensor<3xi32>", INPUTS(I32(SCALAR, 0), I32(DIMS(3), -1, 2, 9), I32(SCALAR, 5))),
      I32(DIMS(3), 0, 2, 5));
  ASSERT_TENSOR(
      HLO("select", "tensor<1xi32>", INPUTS(BOOLS(SCALAR, 0), I32(DIMS(1), 1), I32(DIMS(1), 2))),
      I32(DIMS(1), 2));
  ASSERT_TENSOR(HLO("compare", "tensor<2xi1>", INPUTS(BOOLS(DIMS(2), 1, 0), BOOLS(DIMS(2), 0, 0)),
                    "{comparison_direction = #stablehlo<comparison_direction GT>}"),
                BOOLS(DIMS(2), 1, 0));
}
END_TEST

START_TEST(reduce_takes_in_its_initial_value) {
  tfrt_tensor *x = I32(DIMS(2, 2), 1, 2, 7, 4);
  ASSERT_TENSOR(HLO("reduce", "tensor<2xi32>", INPUTS(x, I32(SCALAR, 3)),
                    REDUCER("maximum", "tensor<i32>") " {dimensions = array<i64: 1>}"),
                I32(DIMS(2), 3, 7));
  ASSERT_FAILS(TRY_HLO("reduce", "tensor<2xi32>", INPUTS(x, I32(SCALAR, 3)),
                       REDUCER("subtract", "tensor<i32>") " {dimensions = array<i64: 1>}"),
               TFRT_UNIMPLEMENTED, "its region must be");
}
END_TEST

START_TEST(broadcast_slice_and_pad) {
  tfrt_tensor *x = I32(DIMS(2, 3), 1, 2, 3, 4, 5, 6);
  ASSERT_TENSOR(HLO("broadcast_in_dim", "tensor<3x2x2xi32>", INPUTS(x),
                    "{broadcast_dimensions = array<i64: 2, 0>}"),
                I32(DIMS(3, 2, 2), 1, 4, 1, 4, 2, 5, 2, 5, 3, 6, 3, 6));
  ASSERT_TENSOR(HLO("slice", "tensor<1x2xi32>", INPUTS(x),
                    "{start_indices = [1, 0], limit_indices = [2, 3], strides = [1, 2]}"),
                I32(DIMS(1, 2), 4, 6));
  ASSERT_FAILS(TRY_HLO("slice", "tensor<1x2xi32>", INPUTS(x),
                       "{start_indices = [1, 0], limit_indices = [3, 3], strides = [1, 2]}"),
               TFRT_INVALID_ARGUMENT, "does not fit");
  ASSERT_TENSOR(
      HLO("pad", "tensor<4x4xi32>", INPUTS(x, I32(SCALAR, 9)),
          "{edge_padding_low = [1, -1], edge_padding_high = [0, 0], interior_padding = [1, 1]}"),
      I32(DIMS(4, 4), 9, 9, 9, 9, 9, 2, 9, 3, 9, 9, 9, 9, 9, 5, 9, 6));
}
END_TEST

START_TEST(reshape_transpose_and_concatenate) {
  tfrt_tensor *x = I32(DIMS(2, 2), 1, 2, 3, 4);
  ASSERT_TENSOR(HLO("reshape", "tensor<4x1xi32>", INPUTS(x)), I32(DIMS(4, 1), 1, 2, 3, 4));
  ASSERT_TENSOR(HLO("transpose", "tensor<2x2xi32>", INPUTS(x),
                    "{permutation = dense<[1, 0]> : tensor<2xi64>}"),
                I32(DIMS(2, 2), 1, 3, 2, 4));
  ASSERT_TENSOR(
      HLO("concatenate", "tensor<2x3xi32>", INPUTS(x, I32(DIMS(2, 1), 5, 6)), "{dimension = 1}"),
      I32(DIMS(2, 3), 1, 2, 5, 3, 4, 6));
  ASSERT_TENSOR(
      HLO("custom_call", "tensor<2x2xi32>", INPUTS(x), "{call_target_name = \"Sharding\"}"), x);
  ASSERT_FAILS(TRY_HLO("custom_call", "tensor<2x2xi32>", INPUTS(x), "{call_target_name = \"qr\"}"),
               TFRT_UNIMPLEMENTED, "'qr'");
  ASSERT_FAILS(TRY_HLO("transpose", "tensor<2x2xi32>", INPUTS(x), "{permutation = [1, 1]}"),
               TFRT_INVALID_ARGUMENT, "distinct");
}
END_TEST

START_TEST(a_quantised_constant_holds_its_stored_integers) {
  static const char program[] =
      "!Q = tensor<2x!quant.uniform<u8:f32, 0x3FE0000000000000:1>>\n"
      "func.func @main() -> (tensor<2xf32>, tensor<2xui8>) {\n"
      "  %q = \"stablehlo.constant\"() {value = dense<[3, -1]> : tensor<2xi8>} : () -> !Q\n"
      "  %real = \"quant.dcast\"(%q) : (!Q) -> tensor<2xf32>\n"
      "  %seen = \"quantfork.stats\"(%real) : (tensor<2xf32>) -> tensor<2xf32>\n"
      "  %stored = \"quant.scast\"(%q) : (!Q) -> tensor<2xui8>\n"
      "  return %seen, %stored : tensor<2xf32>, tensor<2xui8> }";
  tfrt_tensor **results =
      CALL(test_signature(test_program(test_runtime(TFRT_NO_WORKERS), program), "main"));
  ASSERT_TENSOR(results[0], F32(DIMS(2), 1, 127));
  ASSERT_TENSOR(results[1], U8(DIMS(2), 3, 255));
}
END_TEST

START_TEST(gather_clamps_its_starts) {
  tfrt_tensor *x = I32(DIMS(3, 3), 0, 1, 2, 3, 4, 5, 6, 7, 8);
  ASSERT_TENSOR(
      HLO("gather", "tensor<3x3xi32>", INPUTS(x, I64(DIMS(3), 1, -4, 9)),
          "{slice_sizes = [1, 3], dimension_numbers = #stablehlo.gather<offset_dims = [1], "
          "collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}"),
      I32(DIMS(3, 3), 3, 4, 5, 0, 1, 2, 6, 7, 8));
  /* The vectors are columns, each a column and then a row; the batch is the result's middle. */
  ASSERT_TENSOR(HLO("gather", "tensor<2x2x2xi32>", INPUTS(x, I32(DIMS(2, 2), 1, 0, 0, 5)),
                    "{slice_sizes = [2, 2], dimension_numbers = #stablehlo.gather<offset_dims = "
                    "[0, 2], start_index_map = [1, 0]>}"),
                I32(DIMS(2, 2, 2), 1, 2, 3, 4, 4, 5, 6, 7));
  ASSERT_FAILS(
      TRY_HLO("gather", "tensor<3x4xi32>", INPUTS(x, I64(DIMS(3), 1, 1, 1)),
              "{slice_sizes = [1, 4], dimension_numbers = #stablehlo.gather<offset_dims = [1], "
              "collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}"),
      TFRT_INVALID_ARGUMENT, "slice sizes");
}
END_TEST

START_TEST(dot_general_with_dimensions_in_any_place) {
  tfrt_tensor *a = test_random_tensor(TFRT_INT32, DIMS(4, 2, 3, 5)); /* k, batch, m, l */
  tfrt_tensor *b = test_random_tensor(TFRT_INT32, DIMS(5, 6, 4, 2)); /* l, n, k, batch */
  tfrt_tensor *expected = ZEROS(TFRT_INT32, DIMS(2, 3, 6));
  const int32_t *left = a->data, *right = b->data;
  for (int i = 0; i < 2 * 3 * 6; i++) {
    int batch = i / 18, m = i / 6 % 3, n = i % 6;
    for (int j = 0; j < 4 * 5; j++) {
      int k = j / 5, l = j % 5;
      ((int32_t *)expected->data)[i] +=
          left[((k * 2 + batch) * 3 + m) * 5 + l] * right[((l * 6 + n) * 4 + k) * 2 + batch];
    }
  }
  ASSERT_TENSOR(HLO("dot_general", "tensor<2x3x6xi32>", INPUTS(a, b),
                    "{dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [1], "
                    "rhs_batching_dimensions = [3], lhs_contracting_dimensions = [3, 0], "
                    "rhs_contracting_dimensions = [0, 2]>}"),
                expected);
}
END_TEST

START_TEST(quantising_rounds_to_even_and_saturates) {
  const char *type = "tensor<5x!quant.uniform<i8<-100:100>:f32, 0.5:2>>";
  ASSERT_TENSOR(
      HLO("uniform_quantize", type, INPUTS(F32(DIMS(5), 0.25, 0.75, -1, 1e30F, -INFINITY))),
      I8(DIMS(5), 2, 4, 0, 100, -100));
  const char *by_row = "tensor<2x2x!quant.uniform<u8:f32:0, {0.5:10, 2.0}>>";
  ASSERT_TENSOR(HLO("uniform_dequantize", "tensor<2x2xf32>", INPUTS(U8(DIMS(2, 2), 0, 255, 0, 255)),
                    NULL, {by_row}),
                F32(DIMS(2, 2), -5, 122.5, 0, 510));
  ASSERT_TENSOR(
      HLO("add", "tensor<2x2x!quant.uniform<i32:f32, 0.5>>",
          INPUTS(U8(DIMS(2, 2), 0, 1, 2, 3), F32(DIMS(2, 2), 1, 1, 1, 1e30F)), NULL, {by_row}),
      I32(DIMS(2, 2), -8, -7, 10, INT32_MAX));
  ASSERT_FAILS(TRY_HLO("uniform_quantize", "tensor<3x!quant.uniform<i8:f32:0, {1.0, 2.0}>>",
                       INPUTS(F32(DIMS(3), 1, 2, 3))),
               TFRT_INVALID_ARGUMENT, "2 scales");
  ASSERT_FAILS(
      TRY_HLO("uniform_quantize", "tensor<!quant.uniform<i8:f32, 0.0>>", INPUTS(F32(SCALAR, 1))),
      TFRT_INVALID_ARGUMENT, "well-formed");
}
END_TEST

/* The sums are odd and above 2^24, so no float32 holds them. */
START_TEST(a_quantised_product_is_exact) {
  enum { DEPTH = 1001 };
  tfrt_tensor *a = ZEROS(TFRT_INT8, DIMS(1, DEPTH)), *b = ZEROS(TFRT_INT8, DIMS(DEPTH, 2));
  memset(a->data, 127, DEPTH);
  memset(b->data, 127, (size_t)2 * DEPTH);
  ASSERT_TENSOR(
      HLO("dot_general", "tensor<1x2x!quant.uniform<i32:f32:1, {3.0e-05, 1.2e-05}>>", INPUTS(a, b),
          "{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], "
          "rhs_contracting_dimensions = [0]>}",
          {"tensor<1x1001x!quant.uniform<i8:f32, 6.0e-03:-128>>",
           "tensor<1001x2x!quant.uniform<i8:f32:1, {5.0e-03, 2.0e-03:2}>>"}),
      I32(DIMS(1, 2), 255 * 127 * DEPTH, 255 * 125 * DEPTH));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, elementwise_ops);
  tcase_add_test(tests, reduce_takes_in_its_initial_value);
  tcase_add_test(tests, broadcast_slice_and_pad);
  tcase_add_test(tests, reshape_transpose_and_concatenate);
  tcase_add_test(tests, a_quantised_constant_holds_its_stored_integers);
  tcase_add_test(tests, gather_clamps_its_starts);
  tcase_add_test(tests, dot_general_with_dimensions_in_any_place);
  tcase_add_test(tests, quantising_rounds_to_even_and_saturates);
  tcase_add_test(tests, a_quantised_product_is_exact);
}
