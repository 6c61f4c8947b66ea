/* Native kernels against TensorFlow's, on seeded random inputs of every dtype that both take. They
 * must give the same outputs, or both fail. */
#include "ops/fallback/eager.h"
#include "ops/fallback/random_ops.h"
#include "ops/fallback/with_library.h"
#include "tensor/values.h"

enum { MAX_OUTPUTS = 4 };

static const struct {
  void (*generate)(random_op *op);
  int rounds;
  const char *ops;
} families[] = {
    {unary, 4,
     "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Invert "
     "IsFinite IsInf IsNan Log Log1p Neg Reciprocal Relu Relu6 LeakyRelu Rint Round Rsqrt Selu "
     "Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square Tan Tanh ZerosLike OnesLike"},
    {binary, 4,
     "AddV2 Sub Mul Div RealDiv DivNoNan MulNoNan FloorDiv FloorMod TruncateDiv TruncateMod Mod "
     "Pow "
     "Maximum Minimum SquaredDifference Atan2 Xlogy Xdivy Equal NotEqual Less LessEqual Greater "
     "GreaterEqual BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift SelectV2"},
    {cast, 24, "Cast"},
    {reduction, 8, "Sum Mean Max Min Prod ReverseV2"},
    {along_axis, 8, "ArgMax ArgMin Cumsum Cumprod ExpandDims"},
    {rows, 8, "Softmax LogSoftmax Where"},
    {segments, 6, "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd"},
    {top_k, 8, "TopKV2"},
    {vector, 4, "Unique UniqueWithCounts AsString"},
    {product, 12, "MatMul BatchMatMulV2"},
    {window, 16, "Conv2D DepthwiseConv2dNative MaxPool AvgPool"},
    {resize, 8, "ResizeBilinear ResizeNearestNeighbor"},
    {transpose, 8, "Transpose"},
    {tile, 4, "Tile"},
    {pad, 4, "Pad PadV2 MirrorPad"},
    {slice, 8, "Slice"},
    {strided_slice, 40, "StridedSlice"},
    {join, 4, "ConcatV2 Pack AddN"},
    {gather, 6, "GatherV2 GatherNd"},
    {one_hot, 4, "OneHot"},
    {text, 60,
     "StringLower StringUpper StringStrip StringLength StringToHashBucketFast StringSplit "
     "StringSplitV2 Substr EncodeBase64"},
};

static double tolerance_of(tfrt_dtype dtype, bool accumulates) {
  switch (dtype) {
    case TFRT_FLOAT64: return 1e-11;
    case TFRT_FLOAT32: return 2e-5;
    /* TensorFlow rounds each partial sum of these. */
    case TFRT_FLOAT16: return accumulates ? 3e-2 : 2e-3;
    default: return accumulates ? 0.25 : 2e-2;
  }
}

/* The index of the first real number or element that differs, or -1. */
static int64_t first_difference(const tfrt_tensor *ours, const tfrt_tensor *theirs,
                                bool accumulates) {
  tfrt_tensor a = {ours->data, ours->count, .dtype = ours->dtype};
  if (tfrt_dtype_in(a.dtype, TFRT_COMPLEX_TYPES)) {
    a.count *= 2;
    a.dtype = a.dtype == TFRT_COMPLEX64 ? TFRT_FLOAT32 : TFRT_FLOAT64;
  }
  const tfrt_tensor b = {theirs->data, a.count, .dtype = a.dtype};
  for (int64_t i = 0; i < a.count; i++) {
    if (a.dtype == TFRT_STRING) {
      if (!tfrt_bytes_equal(((tfrt_bytes *)a.data)[i], ((tfrt_bytes *)b.data)[i])) return i;
    } else if (tfrt_dtype_in(a.dtype, TFRT_FLOAT_TYPES)) {
      double x = tfrt_tensor_real_at(&a, i), y = tfrt_tensor_real_at(&b, i);
      bool is_near =
          isfinite(y) && fabs(x - y) <= tolerance_of(a.dtype, accumulates) * (1 + fabs(y));
      if (!is_near && x != y && !(isnan(x) && isnan(y))) return i;
    } else if (tfrt_tensor_int_at(&a, i) != tfrt_tensor_int_at(&b, i)) {
      return i;
    }
  }
  return -1;
}

static tfrt_status run_in_tensorflow(const random_op *op, tfrt_tensor **out_outputs) {
  tfrt_bridge *bridge = tfrt_bridge_of(test_environment());
  const tfrt_op_def *def;
  tfrt_type types[TFRT_COUNT_OF(op->inputs)];
  tfrt_dict attrs = {op->attrs, op->attr_count};
  for (size_t i = 0; i < op->input_count; i++) types[i] = tfrt_unranked_type(op->inputs[i]->dtype);
  ASSERT_OK(tfrt_op_def_find(bridge->definitions, op->op, &def));
  ASSERT_OK(tfrt_op_def_derive_attrs(bridge->definitions, def, types, op->input_count, &attrs));

  tfrt_eager eager = {bridge, &bridge->tf, bridge->tf.TF_NewStatus(),
                      tfrt_memory_pool(test_memory())};
  TFE_TensorHandle *inputs[TFRT_COUNT_OF(op->inputs)], *outputs[MAX_OUTPUTS];
  for (size_t i = 0; i < op->input_count; i++) inputs[i] = tfrt_eager_send(&eager, op->inputs[i]);
  tfrt_eager_run(&eager, &(tfrt_eager_call){op->op, inputs, op->input_count, attrs}, outputs,
                 def->output_count);
  for (size_t i = 0; i < def->output_count; i++) {
    out_outputs[i] = tfrt_eager_receive(&eager, outputs[i]);
    test_defer(tfrt_tensor_cleanup, out_outputs[i]);
  }
  bridge->tf.TF_DeleteStatus(eager.outcome);
  return eager.error;
}

static void describe(const random_op *op) {
  fprintf(stderr, "%s on %s", op->op, tfrt_dtype_name(op->dtype));
  for (size_t i = 0; i < op->input_count; i++)
    fprintf(stderr, " %s", TFRT_SHAPE_TEXT(op->inputs[i]));
}

static bool outputs_agree(const random_op *op, tfrt_tensor **ours, tfrt_tensor **theirs,
                          bool accumulates) {
  for (size_t i = 0; theirs[i]; i++) {
    bool is_alike =
        ours[i]->dtype == theirs[i]->dtype && tfrt_tensor_same_shape(ours[i], theirs[i]);
    int64_t at = is_alike ? first_difference(ours[i], theirs[i], accumulates) : 0;
    if (at < 0) continue;
    describe(op);
    fprintf(stderr, ": output %zu %s, TensorFlow's %s, differs at %ld", i, TFRT_SHAPE_TEXT(ours[i]),
            TFRT_SHAPE_TEXT(theirs[i]), at);
    if (is_alike && tfrt_dtype_in(ours[i]->dtype, TFRT_REAL_TYPES)) {
      fprintf(stderr, ": %.9g, not %.9g", tfrt_tensor_real_at(ours[i], at),
              tfrt_tensor_real_at(theirs[i], at));
    }
    fputc('\n', stderr);
    return false;
  }
  return true;
}

typedef enum { AGREE, BOTH_FAIL, ONE_LACKS_IT, DIFFER } verdict;

static verdict compare(const random_op *op, bool accumulates) {
  tfrt_tensor **ours, *theirs[MAX_OUTPUTS + 1] = {0};
  tfrt_status our_error = test_try_op(
      &(test_op){op->op, op->inputs, op->input_count, {op->attrs, op->attr_count}}, &ours);
  tfrt_status their_error = run_in_tensorflow(op, theirs);
  verdict result = DIFFER;
  if (tfrt_status_code(our_error) == TFRT_UNIMPLEMENTED ||
      tfrt_status_code(their_error) == TFRT_UNIMPLEMENTED ||
      tfrt_status_code(their_error) == TFRT_NOT_FOUND) {
    result = ONE_LACKS_IT;
  } else if (our_error && their_error) {
    result = BOTH_FAIL;
  } else if (our_error || their_error) {
    describe(op);
    fprintf(stderr, ": only %s fails: %s\n", our_error ? "ours" : "TensorFlow's",
            tfrt_status_message(our_error ? our_error : their_error));
  } else if (outputs_agree(op, ours, theirs, accumulates)) {
    result = AGREE;
  }
  tfrt_status_release(our_error);
  tfrt_status_release(their_error);
  return result;
}

static void destroy_fallback(void *fallback) { tfrt_fallback_destroy(fallback); }

/* Returns the number of dtypes on which they differ. */
static int compare_op(size_t family, const char *name) {
  void (*generate)(random_op *) = families[family].generate;
  tfrt_dtype_set dtypes =
      generate == text ? TFRT_ONLY(TFRT_STRING) : TFRT_NUMBER_TYPES | TFRT_ONLY(TFRT_BOOL);
  bool has_kernel, accumulates = generate != unary && generate != binary && generate != cast;
  ASSERT_OK(tfrt_fallback_has_kernel(test_environment(), name, &has_kernel));
  ck_assert_msg(has_kernel, "TensorFlow lacks %s", name);
  const char *longer = getenv("TFRT_TEST_ROUNDS_FACTOR");
  long rounds = families[family].rounds * (longer ? strtol(longer, NULL, 10) : 1);
  int counts[DIFFER + 1] = {0};
  for (tfrt_dtype dtype = TFRT_FLOAT32; dtype <= TFRT_UINT64; dtype++) {
    verdict last = AGREE;
    for (long i = 0; tfrt_dtype_in(dtype, dtypes) && i < rounds && last < ONE_LACKS_IT; i++) {
      random_op op = {name, dtype};
      generate(&op);
      last = compare(&op, accumulates);
      counts[last]++;
    }
  }
  ck_assert_msg(counts[AGREE] > 0, "no outputs of %s were compared", name);
  return counts[DIFFER];
}

START_TEST(native_kernels_agree_with_tensorflows) {
  tfrt_fallback *fallback;
  ASSERT_OK(tfrt_fallback_create(test_memory(), library_path(), &fallback));
  test_defer(destroy_fallback, fallback);
  tfrt_registry_set_fallback((tfrt_registry *)test_environment()->registry, fallback);
  char *names = tfrt_arena_format(&test_environment()->arena, "%s", families[_i].ops);
  int differences = 0;
  while (names) differences += compare_op((size_t)_i, strsep(&names, " "));
  ck_assert_int_eq(differences, 0);
}
END_TEST

void add_tests(TCase *tests) {
  require_library();
  tcase_add_loop_test(tests, native_kernels_agree_with_tensorflows, 0, TFRT_COUNT_OF(families));
}
