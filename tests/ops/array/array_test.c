/* The array ops' particular rules, and what they refuse. */
#include <math.h>

#include "layout.h"
#include "support/program.h"

#define NO_DIMS ZEROS(TFRT_INT32, DIMS(0))
#define VAST ((int64_t)1 << 40)

static tfrt_tensor *two_by_three(void) { return I32(DIMS(2, 3), 1, 2, 3, 4, 5, 6); }

START_TEST(reports_shapes) {
  ASSERT_TENSOR(RUN("Shape", INPUTS(two_by_three())), I32(DIMS(2), 2, 3));
  ASSERT_TENSOR(RUN("Size", INPUTS(two_by_three())), I32(SCALAR, 6));
  ASSERT_TENSOR(RUN("Rank", INPUTS(two_by_three())), I32(SCALAR, 2));
  tfrt_tensor *vast = ZEROS(TFRT_FLOAT32, DIMS(0, VAST));
  ASSERT_TENSOR(RUN("Shape", INPUTS(vast), ATTRS(DTYPE_ATTR("out_type", TFRT_INT64))),
                I64(DIMS(2), 0, VAST));
  ASSERT_INVALID("does not fit int32", "Shape", INPUTS(vast));
  ASSERT_TENSOR(RUN("BroadcastArgs", INPUTS(I32(DIMS(3), 2, 1, 0), I32(DIMS(2), 5, 1))),
                I32(DIMS(3), 2, 5, 0));
  tfrt_tensor **axes =
      RUN_ALL("BroadcastGradientArgs", INPUTS(I32(DIMS(3), 2, 1, 4), I32(DIMS(2), 5, 1)));
  ASSERT_TENSOR(axes[0], I32(DIMS(1), 1));
  ASSERT_TENSOR(axes[1], I32(DIMS(2), 0, 2));
  ASSERT_TENSOR(
      RUN_ALL("ConcatOffset", INPUTS(int_scalar(1), I32(DIMS(2), 2, 3), I32(DIMS(2), 2, 5)))[1],
      I32(DIMS(2), 0, 3));
  ASSERT_INVALID("[2] and [3] do not broadcast", "BroadcastArgs",
                 INPUTS(I32(DIMS(1), 2), I32(DIMS(1), 3)));
}
END_TEST

START_TEST(reshapes) {
  ASSERT_TENSOR(RUN("Reshape", INPUTS(two_by_three(), I32(DIMS(2), -1, 2))),
                I32(DIMS(3, 2), 1, 2, 3, 4, 5, 6));
  ASSERT_TENSOR(RUN("Reshape", INPUTS(ZEROS(TFRT_INT32, DIMS(0, 4)), I32(DIMS(2), 0, -1))),
                ZEROS(TFRT_INT32, DIMS(0, 4)));
  ASSERT_TENSOR(RUN("Reshape", INPUTS(STRINGS(DIMS(1), "a"), NO_DIMS)), STRINGS(SCALAR, "a"));
  ASSERT_TENSOR(
      RUN("Squeeze", INPUTS(I32(DIMS(1, 2, 1), 7, 8)), ATTRS(INTS_ATTR("squeeze_dims", -1))),
      I32(DIMS(1, 2), 7, 8));
  ASSERT_TENSOR(RUN("Bitcast", INPUTS(U8(DIMS(1, 4), 0, 0, 128, 63)),
                    ATTRS(DTYPE_ATTR("type", TFRT_FLOAT32))),
                F32(DIMS(1), 1));
  ASSERT_INVALID("6 elements, to [-1,4]", "Reshape", INPUTS(two_by_three(), I32(DIMS(2), -1, 4)));
  ASSERT_INVALID("is no shape", "Reshape", INPUTS(two_by_three(), I64(DIMS(2), VAST, VAST)));
  ASSERT_INVALID("size is not 1", "Squeeze", INPUTS(two_by_three()),
                 ATTRS(INTS_ATTR("squeeze_dims", 0)));
}
END_TEST

START_TEST(reshapes_and_leading_slices_share_their_elements) {
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(10, 100));
  ck_assert_ptr_eq(RUN("Reshape", INPUTS(x, I32(DIMS(1), -1)))->data, x->data);
  ck_assert_ptr_eq(RUN("Slice", INPUTS(x, I32(DIMS(2), 2, 0), I32(DIMS(2), 3, -1)))->data,
                   tfrt_element_at(x, 200));
  ck_assert_int_eq(x->rank, 2);
}
END_TEST

START_TEST(reshapes_a_dying_tensor_to_any_rank_and_leaves_a_live_one_alone) {
  const char *text = TYPES
      "func.func @main(%x: !I, %shape: !I) -> (!I, !I, !I) {\n"
      "  %dying = \"tf.Neg\"(%x) : (!I) -> !I\n"
      "  %live = \"tf.Square\"(%x) : (!I) -> !I\n"
      "  %a = \"tf.Reshape\"(%dying, %shape) : (!I, !I) -> !I\n"
      "  %b = \"tf.Reshape\"(%live, %shape) : (!I, !I) -> !I\n"
      "  return %a, %b, %live : !I, !I, !I\n}";
  const tfrt_signature *reshape = test_signature(test_program(test_runtime(1), text), "main");
  for (tfrt_shape shape = {1, {2}}; shape.rank < TFRT_MAX_RANK; shape.dims[shape.rank++] = 1) {
    tfrt_tensor *x = I32(DIMS(1, 2), 2, 3);
    tfrt_tensor **out =
        CALL(reshape, INPUTS(x, RUN("Shape", INPUTS(ZEROS(TFRT_BOOL, dims_of(&shape))))));
    ASSERT_TENSOR(out[0], I32(dims_of(&shape), -2, -3));
    ASSERT_TENSOR(out[1], I32(dims_of(&shape), 4, 9));
    ASSERT_TENSOR(out[2], I32(DIMS(1, 2), 4, 9));
  }
}
END_TEST

START_TEST(applies_each_mask_of_a_strided_slice) {
  /* x[None, ..., -1] and x[::-1, :2] */
  ASSERT_TENSOR(RUN("StridedSlice",
                    INPUTS(two_by_three(), I32(DIMS(3), 9, 9, -1), I32(DIMS(3), 9, 9, 0),
                           I32(DIMS(3), 1, 1, 1)),
                    ATTRS(INT_ATTR("new_axis_mask", 1), INT_ATTR("ellipsis_mask", 2),
                          INT_ATTR("shrink_axis_mask", 4))),
                I32(DIMS(1, 2), 3, 6));
  ASSERT_TENSOR(
      RUN("StridedSlice",
          INPUTS(two_by_three(), I32(DIMS(2), 0, 1), I32(DIMS(2), 0, 2), I32(DIMS(2), -1, 1)),
          ATTRS(INT_ATTR("begin_mask", 3), INT_ATTR("end_mask", 1))),
      I32(DIMS(2, 2), 4, 5, 1, 2));
  tfrt_tensor *lowest = I64(DIMS(1), INT64_MIN), *one = I64(DIMS(1), 1);
  ASSERT_TENSOR(
      RUN("StridedSlice", INPUTS(two_by_three(), I64(DIMS(1), INT64_MAX), lowest, lowest)),
      I32(DIMS(1, 3), 4, 5, 6));
  ASSERT_TENSOR(RUN("TensorStridedSliceUpdate",
                    INPUTS(two_by_three(), one, I64(DIMS(1), 2), one, int_scalar(0))),
                I32(DIMS(2, 3), 1, 2, 3, 0, 0, 0));
  ASSERT_INVALID("must not be zero", "StridedSlice",
                 INPUTS(two_by_three(), one, one, I64(DIMS(1), 0)), .constants = 14);
  ASSERT_INVALID("out of bounds", "StridedSlice", INPUTS(two_by_three(), lowest, one, one),
                 ATTRS(INT_ATTR("shrink_axis_mask", 1)));
  ASSERT_INVALID("too many", "StridedSlice", INPUTS(int_scalar(1), one, one, one));
}
END_TEST

START_TEST(one_index_takes_a_row) {
  tfrt_tensor *words = STRINGS(DIMS(2, 2), "a", "b", "c", "d");
  tfrt_tensor *one = I32(DIMS(1), 1), *two = I32(DIMS(1), 2), *back = I32(DIMS(1), -1);
#define ROW_OF(x, index, stride) \
  "StridedSlice", INPUTS(x, index, two, stride), ATTRS(INT_ATTR("shrink_axis_mask", 1))
  ASSERT_TENSOR(RUN(ROW_OF(words, one, one)), STRINGS(DIMS(2), "c", "d"));
  ASSERT_TENSOR(RUN(ROW_OF(words, back, one)), STRINGS(DIMS(2), "c", "d"));
  ASSERT_TENSOR(RUN(ROW_OF(F32(DIMS(3), 4, 5, 6), two, one)), F32(SCALAR, 6));
  ASSERT_TENSOR(RUN(ROW_OF(ZEROS(TFRT_INT8, DIMS(2, 0)), one, one)), ZEROS(TFRT_INT8, DIMS(0)));
  ASSERT_INVALID("out of bounds", ROW_OF(words, two, one));
  ASSERT_INVALID("must be positive", ROW_OF(words, one, back));
  ASSERT_INVALID("too many", ROW_OF(int_scalar(1), one, one));
}
END_TEST

START_TEST(moves_strings_like_numbers) {
  tfrt_tensor *x = STRINGS(DIMS(2, 2), "a", "bb", "", "d");
  ASSERT_TENSOR(RUN("Transpose", INPUTS(x, I32(DIMS(2), 1, 0))),
                STRINGS(DIMS(2, 2), "a", "", "bb", "d"));
  ASSERT_TENSOR(RUN("PadV2", INPUTS(x, I32(DIMS(2, 2), 0, 0, 1, 0), STRINGS(SCALAR, "-"))),
                STRINGS(DIMS(2, 3), "-", "a", "bb", "-", "", "d"));
  ASSERT_TENSOR(RUN_ALL("Split", INPUTS(int_scalar(0), x), ATTRS(INT_ATTR("num_split", 2)))[1],
                STRINGS(DIMS(1, 2), "", "d"));
  ASSERT_TENSOR(
      RUN("ReverseSequence", INPUTS(x, I32(DIMS(2), 2, 1)), ATTRS(INT_ATTR("seq_dim", 1))),
      STRINGS(DIMS(2, 2), "bb", "a", "", "d"));
}
END_TEST

START_TEST(fills_every_length) {
  for (int64_t count = 0; count < 100000; count += count < 40 ? 1 : count * 3) {
    tfrt_tensor *value = test_random_tensor(random_dtype(), SCALAR);
    tfrt_tensor *expected = ZEROS(value->dtype, DIMS(count));
    for (int64_t i = 0; i < count; i++) {
      memcpy(tfrt_element_at(expected, i), value->data, tfrt_tensor_size(value));
    }
    ASSERT_TENSOR(RUN("Fill", INPUTS(vector_of(&count, 1), value)), expected);
  }
  ASSERT_TENSOR(RUN("OnesLike", INPUTS(F64(DIMS(2), 5, NAN))), F64(DIMS(2), 1, 1));
  ASSERT_TENSOR(RUN("ZerosLike", INPUTS(STRINGS(DIMS(1), "a"))), STRINGS(DIMS(1), ""));
  ASSERT_FAILS(TRY_RUN("Fill", INPUTS(I64(DIMS(1), (int64_t)1 << 60), int_scalar(1))),
               TFRT_RESOURCE_EXHAUSTED, "");
}
END_TEST

START_TEST(counts_ranges_without_overflow) {
  ASSERT_TENSOR(RUN("Range", INPUTS(int_scalar(5), int_scalar(-2), int_scalar(-3))),
                I32(DIMS(3), 5, 2, -1));
  ASSERT_TENSOR(
      RUN("Range", INPUTS(I64(SCALAR, INT64_MIN), I64(SCALAR, INT64_MAX), I64(SCALAR, INT64_MAX))),
      I64(DIMS(3), INT64_MIN, -1, INT64_MAX - 1));
  ASSERT_TENSOR(RUN("LinSpace", INPUTS(F32(SCALAR, 1), F32(SCALAR, 2), int_scalar(3))),
                F32(DIMS(3), 1, 1.5F, 2));
  ASSERT_INVALID("no usable length", "Range",
                 INPUTS(F32(SCALAR, 0), F32(SCALAR, NAN), F32(SCALAR, 1)));
  ASSERT_INVALID("away from the limit", "Range",
                 INPUTS(int_scalar(5), int_scalar(0), int_scalar(1)));
}
END_TEST

START_TEST(reads_and_writes_diagonals) {
  tfrt_tensor *k = I32(DIMS(2), -1, 1), *unknown = int_scalar(-1), *nine = int_scalar(9);
  tfrt_tensor *stack = RUN("MatrixDiagPartV3", INPUTS(two_by_three(), k, nine));
  ASSERT_TENSOR(stack, I32(DIMS(3, 2), 2, 6, 1, 5, 4, 9));
  ASSERT_TENSOR(RUN("MatrixDiagV3", INPUTS(stack, k, unknown, int_scalar(3), nine)),
                I32(DIMS(2, 3), 1, 2, 9, 4, 5, 6));
  ASSERT_TENSOR(RUN("MatrixSetDiag", INPUTS(two_by_three(), I32(DIMS(2), 8, 9))),
                I32(DIMS(2, 3), 8, 2, 3, 4, 9, 6));
  ASSERT_TENSOR(RUN("MatrixBandPart", INPUTS(two_by_three(), int_scalar(0), int_scalar(1))),
                I32(DIMS(2, 3), 1, 2, 0, 0, 5, 6));
  ASSERT_TENSOR(RUN("Diag", INPUTS(I32(DIMS(2), 1, 2))), I32(DIMS(2, 2), 1, 0, 0, 2));
  ASSERT_TENSOR(RUN("DiagPart", INPUTS(I32(DIMS(2, 2), 1, 2, 3, 4))), I32(DIMS(2), 1, 4));
  ASSERT_INVALID("reach outside", "MatrixDiagPartV3", INPUTS(two_by_three(), int_scalar(3), nine));
}
END_TEST

START_TEST(passes_over_empty_tensors_however_vast) {
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(VAST, 0));
  ASSERT_TENSOR(RUN("ConcatV2", INPUTS(x, x, int_scalar(1))), x);
  ASSERT_TENSOR(RUN("Transpose", INPUTS(x, I32(DIMS(2), 1, 0))),
                ZEROS(TFRT_FLOAT32, DIMS(0, VAST)));
  ASSERT_TENSOR(RUN("Tile", INPUTS(x, I64(DIMS(2), 2, VAST))),
                ZEROS(TFRT_FLOAT32, DIMS(2 * VAST, 0)));
  ASSERT_TENSOR(RUN("Roll", INPUTS(x, int_scalar(1), int_scalar(0))), x);
  ASSERT_TENSOR(RUN("MatrixBandPart", INPUTS(x, int_scalar(0), int_scalar(0))), x);
  ASSERT_TENSOR(RUN("Split", INPUTS(int_scalar(1), x), ATTRS(INT_ATTR("num_split", 2))), x);
}
END_TEST

START_TEST(names_what_does_not_fit) {
  tfrt_tensor *x = two_by_three(), *row = I32(DIMS(3), 1, 2, 3);
  ASSERT_INVALID("input 1 has shape [3]", "ConcatV2", INPUTS(x, row, int_scalar(0)));
  ASSERT_INVALID("cannot concatenate scalars", "ConcatV2",
                 INPUTS(int_scalar(1), int_scalar(2), int_scalar(0)));
  tfrt_tensor *half = ZEROS(TFRT_FLOAT32, DIMS(0, INT64_MAX / 2 + 1));
  ASSERT_INVALID("axis 1 overflow", "ConcatV2", INPUTS(half, half, int_scalar(-1)));
  ASSERT_INVALID("input 1 has shape [3]", "Pack", INPUTS(x, row));
  ASSERT_INVALID("into 2 equal pieces", "Split", INPUTS(int_scalar(1), x),
                 ATTRS(INT_ATTR("num_split", 2)));
  ASSERT_INVALID("3 remain", "SplitV", INPUTS(x, I64(DIMS(2), INT64_MAX, 4), int_scalar(1)),
                 ATTRS(INT_ATTR("num_split", 2)));
  ASSERT_INVALID("do not fit axis 0", "Slice",
                 INPUTS(row, I64(DIMS(1), 1), I64(DIMS(1), INT64_MAX)));
  ASSERT_INVALID("axis 0 twice", "Transpose", INPUTS(x, I32(DIMS(2), 0, 0)));
  ASSERT_INVALID("cannot repeat", "Tile", INPUTS(row, I64(DIMS(1), INT64_MAX)));
  ASSERT_INVALID("cannot pad", "Pad", INPUTS(row, I64(DIMS(1, 2), INT64_MAX, 0)));
  ASSERT_INVALID("too short", "MirrorPad", INPUTS(row, I32(DIMS(1, 2), 3, 0)),
                 ATTRS(STRING_ATTR("mode", "REFLECT")));
  ASSERT_INVALID("[3] does not broadcast to [2]", "BroadcastTo", INPUTS(row, I32(DIMS(1), 2)));
  ASSERT_INVALID("does not divide", "SpaceToBatchND",
                 INPUTS(x, I32(DIMS(1), 2), I32(DIMS(1, 2), 0, 0)));
  ASSERT_INVALID("[-1,2] was expected", "EnsureShape", INPUTS(x),
                 ATTRS({"shape", tfrt_shape_attr(2, (int64_t[]){-1, 2})}));
  ASSERT_INVALID("must be fed", "Placeholder", ATTRS(DTYPE_ATTR("dtype", TFRT_FLOAT32)));
}
END_TEST

static void keep_message(void *buffer, tfrt_log_level level, const char *message) {
  (void)level;
  strncat(buffer, message, 30);
}

START_TEST(shows_tensors_in_errors_and_in_the_log) {
  ASSERT_OK(TRY_RUN("Assert", INPUTS(BOOLS(SCALAR, true), two_by_three())));
  ASSERT_INVALID("assertion failed: [why] [1 2 3...]", "Assert",
                 INPUTS(BOOLS(SCALAR, false), STRINGS(SCALAR, "why"), two_by_three()));
  char log[64] = "";
  test_environment()->engine->logger = (tfrt_logger){keep_message, log};
  ASSERT_OK(TRY_RUN("PrintV2", INPUTS(STRINGS(SCALAR, "100%s "))));
  ASSERT_TENSOR(
      RUN("Print", INPUTS(int_scalar(7), F32(SCALAR, 0.5F)), ATTRS(STRING_ATTR("message", "x="))),
      int_scalar(7));
  test_environment()->engine->logger = (tfrt_logger){0};
  ck_assert_str_eq(log, "100%s x=[0.5]");
}
END_TEST

START_TEST(reverses_conjugates_and_spreads_a_gradient) {
  ASSERT_TENSOR(RUN("Reverse", INPUTS(two_by_three(), BOOLS(DIMS(2), false, true))),
                I32(DIMS(2, 3), 3, 2, 1, 6, 5, 4));
  ASSERT_TENSOR(RUN("StridedSliceGrad", INPUTS(I32(DIMS(1), 5), I32(DIMS(1), 3), I32(DIMS(1), 0),
                                               I32(DIMS(1), -2), F32(DIMS(2), 7, 8))),
                F32(DIMS(5), 0, 8, 0, 7, 0));
  static const float singles[] = {1, 2, 3, 4}, conjugated_singles[] = {1, -2, 3, -4};
  static const double doubles[] = {1, 2, 3, 4}, conjugated_doubles[] = {1, -2, 3, -4};
  tfrt_tensor *swap = I32(DIMS(2), 1, 0);
  ASSERT_TENSOR(
      RUN("ConjugateTranspose", INPUTS(test_tensor(TFRT_COMPLEX64, DIMS(1, 2), singles, 2), swap)),
      test_tensor(TFRT_COMPLEX64, DIMS(2, 1), conjugated_singles, 2));
  ASSERT_TENSOR(
      RUN("ConjugateTranspose", INPUTS(test_tensor(TFRT_COMPLEX128, DIMS(1, 2), doubles, 2), swap)),
      test_tensor(TFRT_COMPLEX128, DIMS(2, 1), conjugated_doubles, 2));
}
END_TEST

START_TEST(a_bitcast_copies_what_is_not_aligned) {
  tfrt_tensor *bytes = ZEROS(TFRT_UINT8, DIMS(401));
  ((uint8_t *)bytes->data)[1] = 7;
  tfrt_tensor *tail = RUN("Slice", INPUTS(bytes, I32(DIMS(1), 1), I32(DIMS(1), -1)));
  tfrt_tensor *words = RUN("Bitcast", INPUTS(RUN("Reshape", INPUTS(tail, I32(DIMS(2), -1, 4)))),
                           ATTRS(DTYPE_ATTR("type", TFRT_INT32)));
  ck_assert_uint_eq((uintptr_t)words->data % sizeof(int32_t), 0);
  ck_assert_int_eq(tfrt_tensor_int_at(words, 0), 7);
}
END_TEST

START_TEST(a_constant_must_have_its_declared_dtype) {
  tfrt_tensor *value = two_by_three();
  const tfrt_named_attr held = {"value", {.kind = TFRT_ATTR_TENSOR, .tensor = {.value = value}}};
  ck_assert_ptr_eq(RUN("Const", ATTRS(held, DTYPE_ATTR("dtype", TFRT_INT32))), value);
  ASSERT_INVALID("the value is int32, but dtype is float32", "Const",
                 ATTRS(held, DTYPE_ATTR("dtype", TFRT_FLOAT32)));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, one_index_takes_a_row);
  tcase_add_test(tests, reports_shapes);
  tcase_add_test(tests, reshapes);
  tcase_add_test(tests, reshapes_and_leading_slices_share_their_elements);
  tcase_add_test(tests, reshapes_a_dying_tensor_to_any_rank_and_leaves_a_live_one_alone);
  tcase_add_test(tests, applies_each_mask_of_a_strided_slice);
  tcase_add_test(tests, moves_strings_like_numbers);
  tcase_add_test(tests, fills_every_length);
  tcase_add_test(tests, counts_ranges_without_overflow);
  tcase_add_test(tests, reads_and_writes_diagonals);
  tcase_add_test(tests, passes_over_empty_tensors_however_vast);
  tcase_add_test(tests, names_what_does_not_fit);
  tcase_add_test(tests, shows_tensors_in_errors_and_in_the_log);
  tcase_add_test(tests, reverses_conjugates_and_spreads_a_gradient);
  tcase_add_test(tests, a_bitcast_copies_what_is_not_aligned);
  tcase_add_test(tests, a_constant_must_have_its_declared_dtype);
}
