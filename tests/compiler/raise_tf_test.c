/* Running the source dialects: tf with regions, tf_executor and tf_saved_model. */
#include <stdio.h>

#include "support/program.h"

static tfrt_model *load(const char *program) {
  return test_program(test_runtime(TFRT_NO_WORKERS), program);
}

/* clang-format off */
static const char regions[] = MLIR(
  func.func @choose(%which: !I, %flag: !B, %x: !F, %y: !F) -> !F {
    %r = "tf.CaseRegion"(%which) ({
      "tf.Yield"(%x) : (!F) -> ()
    }, {
      %inner = "tf.IfRegion"(%flag) ({
        %sum = "tf_device.launch"() ({
          %0 = "tf.AddV2"(%x, %y) : (!F, !F) -> !F
          tf_device.return %0 : !F
        }) {device = "/device:TPU:0"} : () -> !F
        "tf.Yield"(%sum) : (!F) -> ()
      }, {
        "tf.Yield"(%y) : (!F) -> ()
      }) : (!B) -> !F
      "tf.Yield"(%inner) : (!F) -> ()
    }) : (!I) -> !F
    return %r : !F
  }
  func.func @grow(%x: !F, %factor: !F, %limit: !F) -> (!F, !F) {
    %plain = "tf.WhileRegion"(%x) ({
    ^bb0(%v: !F):
      %small = "tf.Less"(%v, %limit) : (!F, !F) -> !B
      "tf.Yield"(%small) : (!B) -> ()
    }, {
    ^bb0(%v: !F):
      %next = "tf.Mul"(%v, %factor) : (!F, !F) -> !F
      "tf.Yield"(%next) : (!F) -> ()
    }) : (!F) -> !F
    %forwarded = "tf.WhileRegion"(%x) ({
    ^bb0(%v: !F):
      %small = "tf.Less"(%v, %limit) : (!F, !F) -> !B
      %next = "tf.Mul"(%v, %factor) : (!F, !F) -> !F
      "tf.Yield"(%small, %next) : (!B, !F) -> ()
    }, {
    ^bb0(%v: !F):
      "tf.Yield"(%v) : (!F) -> ()
    }) : (!F) -> !F
    return %plain, %forwarded : !F, !F
  });

static const char graph[] = MLIR(
  func.func @main(%flag: !B, %x: !F) -> !F attributes {tf.entry_function = {inputs = "flag,x:0", outputs = "y"}} {
    %r = tf_executor.graph {
      %unfetched:2 = tf_executor.island wraps "tf.NoSuchOp"() : () -> !F
      %no, %yes, %c0 = tf_executor.Switch %x, %flag : !F
      %checked, %c1 = tf_executor.island {
        %0 = "tf.Square"(%yes) : (!F) -> !F
        "tf.Assert"(%flag, %0) : (!B, !F) -> ()
        tf_executor.yield %0 : !F
      }
      %y, %index, %c2 = tf_executor.Merge %no, %checked : !F
      tf_executor.fetch %y : !F
    }
    return %r : !F
  }
  func.func @count(%limit: !I) -> !I {
    %r = tf_executor.graph {
      %back, %token, %c0 = tf_executor.NextIteration.Source : !I
      %one, %c1 = tf_executor.island wraps "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
      %start, %c2 = tf_executor.Enter %one frame "loop" : !I
      %bound, %c3 = tf_executor.Enter %limit frame "loop" constant : !I
      %i, %which, %c4 = tf_executor.Merge %start, %back : !I
      %small, %c5 = tf_executor.island wraps "tf.Less"(%i, %bound) : (!I, !I) -> !B
      %again, %c6 = tf_executor.LoopCond %small : !B
      %done, %going, %c7 = tf_executor.Switch %i, %again : !I
      %twice, %c8 = tf_executor.island wraps "tf.AddV2"(%going, %going) : (!I, !I) -> !I
      tf_executor.NextIteration.Sink[%token] %twice : !I
      %out, %c9 = tf_executor.Exit %done : !I
      tf_executor.fetch %out : !I
    }
    return %r : !I
  });

/* The initialisers square the variable and then negate it, so their order shows. */
static const char saved_model[] = MLIR(
  module attributes {tf_saved_model.semantics} {
    func.func @_tfrt_resource_init(%v: !R {tf_saved_model.bound_input = @v}) {
      %0 = "tf.ReadVariableOp"(%v) : (!R) -> !F
      %1 = "tf.Neg"(%0) : (!F) -> !F
      "tf.AssignVariableOp"(%v, %1) : (!R, !F) -> ()
      return
    }
    "tf_saved_model.session_initializer"() {initializers = [@square]} : () -> ()
    "tf_saved_model.global_tensor"() {sym_name = "v", type = tensor<f32>, value = dense<3.0> : tensor<f32>} : () -> ()
    "tf_saved_model.global_tensor"() {sym_name = "unused", type = tensor<f32>, value = dense_resource<gone> : tensor<f32>} : () -> ()
    "tf_saved_model.asset"() {sym_name = "words", filename = "assets/words.txt"} : () -> ()
    func.func @square(%v: !R {tf_saved_model.bound_input = @v}) attributes {tf_saved_model.exported_names = ["init"]} {
      %0 = "tf.ReadVariableOp"(%v) : (!R) -> !F
      %1 = "tf.Square"(%0) : (!F) -> !F
      "tf.AssignVariableOp"(%v, %1) : (!R, !F) -> ()
      return
    }
    func.func @add(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}, %v: !R {tf_saved_model.bound_input = @v},
                   %path: !S {tf_saved_model.bound_input = @words}) -> (!F, !S) attributes {tf_saved_model.exported_names = ["a", "b"]} {
      "tf.AssignAddVariableOp"(%v, %x) : (!R, tensor<f32>) -> ()
      %0 = "tf.ReadVariableOp"(%v) : (!R) -> !F
      return %0, %path : !F, !S
    }
    func.func @unexported() { return }
  });

static const char old_spellings[] = MLIR(
  func.func @main(%x: tensor<f32>) -> (!F, !F) {
    %a = "tf.VariableV2"() {dtype = "tfdtype$DT_FLOAT", shape = "tfshape$"} : () -> tensor<!tf_type.f32ref>
    %b = "tf.VariableV2"() {shape = #tf_type.shape<>} : () -> tensor<!tf_type.f32ref>
    %negated = "tf.XlaLaunchV2"(%x) {function = @negate, constants = [], resources = []} : (tensor<f32>) -> !F
    %0 = "tf.Assign"(%a, %x) : (tensor<!tf_type.f32ref>, tensor<f32>) -> tensor<!tf_type.f32ref>
    %1 = "tf.Assign"(%b, %negated) : (tensor<!tf_type.f32ref>, !F) -> tensor<!tf_type.f32ref>
    %2 = "tf.Identity"(%0) : (tensor<!tf_type.f32ref>) -> !F
    %ordinal = "tf.TPUOrdinalSelector"() : () -> !I
    %3 = "tf.TPUPartitionedCall"(%1, %ordinal) {f = @negate} : (tensor<!tf_type.f32ref>, !I) -> !F
    return %2, %3 : !F, !F
  }
  func.func private @negate(%x: !F) -> !F {
    %status = "tf.TPUCompilationResult"() : () -> !S
    "tf.TPUCompileSucceededAssert"(%status) : (!S) -> ()
    %sharded = "tf.XlaSharding"(%x) : (!F) -> !F
    %0 = "tf.TPUReplicatedInput"(%sharded) : (!F) -> !F
    %1 = "tf.Neg"(%0) {_tpu_replicate = "cluster"} : (!F) -> !F
    return %1 : !F
  });

/* Each is the body of a function of %x, with what its error must say. */
static const struct { const char *body; tfrt_code code; const char *text; } unrunnable[] = {
  {"%0 = arith.constant dense_resource<__elided__> : tensor<2xf32>", TFRT_INVALID_ARGUMENT, "dense_resource<__elided__>"},
  {"%0 = \"tf.Const\"() {value = dense<1> : tensor<i32>} : () -> !F", TFRT_INVALID_ARGUMENT, "its value is int32"},
  {"%0 = \"tf.TPUReplicatedInput\"(%x, %x) : (!F, !F) -> !F", TFRT_UNIMPLEMENTED, "2 replicas"},
  {"\"tf.TPUExecute\"(%x) : (!F) -> ()", TFRT_UNIMPLEMENTED, "TPUExecute"},
  {"%0 = \"stablehlo.cosine\"(%x) : (!F) -> !F", TFRT_UNIMPLEMENTED, "stablehlo.cosine"},
  {"\"my.op\"() ({}) : () -> ()", TFRT_UNIMPLEMENTED, "has regions"},
  {"%0 = \"tf.IfRegion\"(%x) ({}, {}) : (!F) -> !F", TFRT_INVALID_ARGUMENT, "two regions"},
  {"tf_executor.graph { \"tf.NoOp\"() : () -> () }", TFRT_INVALID_ARGUMENT, "inside an island"},
  {"%0 = tf_executor.graph { %1:3 = tf_executor.NextIteration.Source : !F tf_executor.fetch %1#0 : !F }", TFRT_INVALID_ARGUMENT, "NextIteration"},
  {"call @absent() : () -> ()", TFRT_NOT_FOUND, "'absent' is not defined"},
};
/* clang-format on */

START_TEST(branches_see_outer_values) {
  const tfrt_signature *choose = test_signature(load(regions), "choose");
  tfrt_tensor *x = F32(SCALAR, 1), *y = F32(SCALAR, 2);
  ASSERT_TENSOR(CALL(choose, INPUTS(I32(SCALAR, 0), BOOLS(SCALAR, true), x, y))[0], x);
  ASSERT_TENSOR(CALL(choose, INPUTS(I32(SCALAR, 1), BOOLS(SCALAR, false), x, y))[0], y);
  ASSERT_TENSOR(CALL(choose, INPUTS(I32(SCALAR, -1), BOOLS(SCALAR, true), x, y))[0],
                F32(SCALAR, 3));
}
END_TEST

START_TEST(a_condition_may_compute_the_loop_values) {
  const tfrt_signature *grow = test_signature(load(regions), "grow");
  tfrt_tensor **results = CALL(grow, INPUTS(F32(SCALAR, 1), F32(SCALAR, 3), F32(SCALAR, 10)));
  ASSERT_TENSOR(results[0], F32(SCALAR, 27));
  ASSERT_TENSOR(results[1], F32(SCALAR, 81));
}
END_TEST

START_TEST(a_graph_runs_only_live_and_fetched_nodes) {
  tfrt_model *model = load(graph);
  const tfrt_signature *main = test_signature(model, "main");
  ck_assert_str_eq(tfrt_signature_input(main, 1)->name, "x:0");
  ASSERT_TENSOR(CALL(main, INPUTS(BOOLS(SCALAR, true), F32(SCALAR, 3)))[0], F32(SCALAR, 9));
  ASSERT_TENSOR(CALL(main, INPUTS(BOOLS(SCALAR, false), F32(SCALAR, 3)))[0], F32(SCALAR, 3));
  ASSERT_TENSOR(CALL(test_signature(model, "count"), INPUTS(I32(SCALAR, 100)))[0],
                I32(SCALAR, 128));
}
END_TEST

START_TEST(bound_inputs_and_initializers) {
  const char *path = test_write_file("model.mlir", saved_model, strlen(saved_model));
  tfrt_model *model = test_model(test_runtime(TFRT_NO_WORKERS), path, NULL);
  ck_assert_uint_eq(tfrt_model_signature_count(model), 2);
  tfrt_tensor **results = CALL(test_signature(model, "a"), INPUTS(F32(SCALAR, 1)));
  ASSERT_TENSOR(results[0], F32(SCALAR, -8));
  const char *asset = ((const tfrt_bytes *)results[1]->data)->data;
  ck_assert(asset[0] == '/' && strstr(asset, "/assets/words.txt"));
  ASSERT_TENSOR(CALL(test_signature(model, "b"), INPUTS(F32(SCALAR, 1)))[0], F32(SCALAR, -7));
  ASSERT_FAILS(TRY_CALL(test_signature(model, "b"), INPUTS(F32(DIMS(1), 1))), TFRT_INVALID_ARGUMENT,
               "[1]");
}
END_TEST

START_TEST(unnamed_references_stay_apart_and_devices_change_nothing) {
  tfrt_tensor **results = CALL(test_signature(load(old_spellings), "main"), INPUTS(F32(SCALAR, 5)));
  ASSERT_TENSOR(results[0], F32(SCALAR, 5));
  ASSERT_TENSOR(results[1], F32(SCALAR, 5));
}
END_TEST

START_TEST(what_cannot_run_is_an_error_only_if_reached) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  for (int is_reached = 0; is_reached < 2; is_reached++) {
    char program[1024];
    snprintf(
        program, sizeof program,
        "%s func.func @main(%%x: !F) { %s return } func.func private @f(%%x: !F) { %s return }",
        TYPES, is_reached ? "call @f(%x) : (!F) -> ()" : "", unrunnable[_i].body);
    ASSERT_FAILS(test_try_program(runtime, program, NULL),
                 is_reached ? unrunnable[_i].code : TFRT_OK, is_reached ? unrunnable[_i].text : "");
  }
}
END_TEST

START_TEST(input_shapes_need_an_entry_for_each_argument) {
  const char *program =
      "func.func private @f(%x: i1) attributes {tf._input_shapes = []} { return }";
  ASSERT_FAILS(test_try_program(test_runtime(TFRT_NO_WORKERS), program, NULL),
               TFRT_INVALID_ARGUMENT, "Num args: 1, tf._input_shapes size: 0");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, branches_see_outer_values);
  tcase_add_test(tests, a_condition_may_compute_the_loop_values);
  tcase_add_test(tests, a_graph_runs_only_live_and_fetched_nodes);
  tcase_add_test(tests, bound_inputs_and_initializers);
  tcase_add_test(tests, unnamed_references_stay_apart_and_devices_change_nothing);
  tcase_add_loop_test(tests, what_cannot_run_is_an_error_only_if_reached, 0,
                      TFRT_COUNT_OF(unrunnable));
  tcase_add_test(tests, input_shapes_need_an_entry_for_each_argument);
}
