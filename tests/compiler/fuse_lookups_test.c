/* Fused vocabulary and embedding lookups give what their ops give. */
#include "base/text.h"
#include "support/program.h"

static tfrt_model *load(const char *program, bool is_fused) {
  tfrt_model_options options = {sizeof options, .disable_fusion = !is_fused};
  return test_model(test_runtime(2), test_write_file("program.mlir", program, strlen(program)),
                    &options);
}

/* clang-format off */
/* "c" is in the table, but with the id that means "missing". */
static const char vocabulary[] = MLIR(
  !L = tensor<*xi64> !T = tensor<!tf_type.resource>
  func.func private @table() -> !T {
    %t = "tf.HashTableV2"() {shared_name = "words", key_dtype = !tf_type.string, value_dtype = i64} : () -> !T
    return %t : !T
  }
  func.func @_tfrt_fallback_init() {
    %t = call @table() : () -> !T
    %keys = "tf.Const"() {value = dense<["a", "b", "c"]> : tensor<3x!tf_type.string>} : () -> !S
    %ids = "tf.Const"() {value = dense<[0, 1, -1]> : tensor<3xi64>} : () -> !L
    "tf.LookupTableImportV2"(%t, %keys, %ids) : (!T, !S, !L) -> ()
    return
  }
  func.func @main(%words: !S) -> (!L, !L, !L) {
    %t = call @table() : () -> !T
    %missing = "tf.Const"() {value = dense<-1> : tensor<i64>} : () -> !L
    %one = "tf.Const"() {value = dense<1> : tensor<i64>} : () -> !L
    %hash = "tf.StringToHashBucketFast"(%words) {num_buckets = 1000} : (!S) -> !L
    %ids = "tf.LookupTableFindV2"(%t, %words, %missing) : (!T, !S, !L) -> !L
    %size = "tf.LookupTableSizeV2"(%t) : (!T) -> !L
    %after = "tf.AddV2"(%hash, %size) : (!L, !L) -> !L
    %is_known = "tf.NotEqual"(%ids, %missing) : (!L, !L) -> !B
    %static = "tf.SelectV2"(%is_known, %ids, %after) : (!B, !L, !L) -> !L
    %shifted = "tf.AddV2"(%hash, %one) : (!L, !L) -> !L
    %is_unknown = "tf.Equal"(%ids, %missing) : (!L, !L) -> !B
    %keras = "tf.SelectV2"(%is_unknown, %shifted, %ids) : (!B, !L, !L) -> !L
    %is_one = "tf.Equal"(%ids, %one) : (!L, !L) -> !B
    %neither = "tf.SelectV2"(%is_one, %hash, %ids) : (!B, !L, !L) -> !L
    return %static, %keras, %neither : !L, !L, !L
  });

static const char lookups[] = MLIR(
  func.func @main(%i: !I, %j: tensor<*xi64>, %x: !F) -> !F {
    %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
    %t = "tf.Const"() {value = dense<[[1., 2.], [3., 4.], [5., 6.]]> : tensor<3x2xf32>} : () -> !F
    %u = "tf.Const"() {value = dense<[[7., 8.], [9., 10.]]> : tensor<2x2xf32>} : () -> !F
    %a = "tf.GatherV2"(%t, %i, %zero) : (!F, !I, !I) -> !F
    %b = "tf.GatherV2"(%u, %j, %zero) : (!F, tensor<*xi64>, !I) -> !F);
    /* clang-format on */

    START_TEST(unknown_words_go_to_the_same_buckets) {
      tfrt_model *fused = load(vocabulary, true), *plain = load(vocabulary, false);
      ck_assert_uint_eq(test_count_ops(fused, "fused.vocabulary_lookup"), 2);
      tfrt_tensor *words = STRINGS(DIMS(2, 3), "b", "", "a", "c", "unknown", "b");
      tfrt_tensor **got = CALL(test_signature(fused, "main"), INPUTS(words));
      tfrt_tensor **expected = CALL(test_signature(plain, "main"), INPUTS(words));
      for (size_t i = 0; i < 3; i++) ASSERT_TENSOR(got[i], expected[i]);
    }
    END_TEST

    static const char *const joins[][2] = {
        {"fused.stack_rows", "\"tf.Pack\"(%%a, %%b, %%x) {axis = %d} : (!F, !F, !F)"},
        {"fused.concat_rows", "\"tf.ConcatV2\"(%%x, %%a, %%b, %%axis) : (!F, !F, !F, !I)"},
        {"fused.sum_rows", "\"tf.AddN\"(%%a, %%b, %%x) : (!F, !F, !F)"},
    };

    static const tfrt_signature *load_join(int join, int axis, bool is_fused) {
      tfrt_text text = tfrt_text_make(test_memory());
      tfrt_text_format(
          &text,
          "%s %%axis = \"tf.Const\"() {value = dense<%d> : tensor<i32>} : () -> !I %%r = ", lookups,
          axis);
      tfrt_text_format(&text, joins[join][1], axis);
      tfrt_text_add(&text, " -> !F return %r : !F }");
      tfrt_model *model = load(tfrt_text_string(&text), is_fused);
      tfrt_text_deinit(&text);
      ck_assert_uint_eq(test_count_ops(model, joins[join][0]), is_fused);
      return test_signature(model, "main");
    }

    static tfrt_tensor *random_ids(tfrt_dtype dtype, test_dims dims, int64_t limit) {
      tfrt_tensor *ids = ZEROS(dtype, dims);
      for (int64_t i = 0; i < ids->count; i++) {
        int64_t id = test_random_between(0, limit - 1);
        memcpy((char *)ids->data + (size_t)i * tfrt_element_size(dtype), &id,
               tfrt_element_size(dtype));
      }
      return ids;
    }

    START_TEST(every_axis_and_shape_gives_the_same_answer_or_code) {
      int join = _i / 7, axis = _i % 7 - 3;
      const tfrt_signature *fused = load_join(join, axis, true),
                           *plain = load_join(join, axis, false);
      int successes = 0;
      for (int round = 0; round < 60; round++) {
        int rank = round % 4;
        int64_t dims[4] = {round < 4 ? 3000 : test_random_between(0, 3), test_random_between(1, 3),
                           2},
                other[4];
        dims[rank] = 2;
        memcpy(other, dims, sizeof dims);
        if (round % 3 == 2) other[test_random_between(0, rank)]++;
        tfrt_tensor *inputs[] = {
            random_ids(TFRT_INT32, (test_dims){rank, dims}, 3),
            random_ids(TFRT_INT64, (test_dims){rank, round % 5 == 4 ? other : dims},
                       round % 7 == 6 ? 3 : 2),
            test_random_tensor(TFRT_FLOAT32, (test_dims){rank + 1, other})};
        tfrt_tensor **got, **expected;
        tfrt_status status = test_try_call(&(test_call){plain, inputs, 3}, &expected);
        tfrt_code code = tfrt_status_code(status);
        tfrt_status_release(status);
        ASSERT_FAILS(test_try_call(&(test_call){fused, inputs, 3}, &got), code, "");
        if (!code) ASSERT_NEAR(got[0], expected[0], 1e-6);
        successes += !code;
      }
      ck_assert_int_gt(successes, 0);
    }
    END_TEST

    START_TEST(a_bad_id_is_named) {
      ASSERT_FAILS(TRY_CALL(load_join(0, 1, true),
                            INPUTS(I32(DIMS(1), -1), I64(DIMS(1), 0), F32(DIMS(1, 2), 0, 0))),
                   TFRT_INVALID_ARGUMENT, "-1");
    }
    END_TEST

    void add_tests(TCase * tests) {
      tcase_add_test(tests, unknown_words_go_to_the_same_buckets);
      tcase_add_loop_test(tests, every_axis_and_shape_gives_the_same_answer_or_code, 0, 15);
      tcase_add_test(tests, a_bad_id_is_named);
    }
