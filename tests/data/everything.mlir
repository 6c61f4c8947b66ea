// y is x times 2 to the power of n, plus the ids of the words: 1 for "a", 2 for "b", else 0.
// It has a table, a variable, a loop, products on two streams, a regular expression and a batch.
!F = tensor<*xf32>
!I = tensor<*xi32>
!S = tensor<*x!tf_type.string>
!T = tensor<!tf_type.resource>
!V = tensor<!tf_type.resource<tensor<2x2xf32>>>
"tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
func.func @init() {
  %table = "tf.HashTableV2"() {shared_name = "ids", key_dtype = !tf_type.string, value_dtype = f32} : () -> !T
  %keys = "tf.Const"() {value = dense<["a", "b"]> : tensor<2x!tf_type.string>} : () -> !S
  %ids = "tf.Const"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> !F
  "tf.LookupTableImportV2"(%table, %keys, %ids) : (!T, !S, !F) -> ()
  %variable = "tf.VarHandleOp"() {shared_name = "unit"} : () -> !V
  %unit = "tf.Const"() {value = dense<[[1.0, 0.0], [0.0, 1.0]]> : tensor<2x2xf32>} : () -> !F
  "tf.AssignVariableOp"(%variable, %unit) : (!V, !F) -> ()
  return
}
func.func @main(%n: !I, %x: !F, %words: !S) -> !F {
  %variable = "tf.VarHandleOp"() {shared_name = "unit"} : () -> !V
  %unit = "tf.ReadVariableOp"(%variable) : (!V) -> !F
  "tf.AssignVariableOp"(%variable, %unit) : (!V, !F) -> ()
  %end:3 = "tf.While"(%n, %x, %unit) {cond = @goes_on, body = @double} : (!I, !F, !F) -> (!I, !F, !F)
  %bare = "tf.StaticRegexReplace"(%words) {pattern = "!+", rewrite = ""} : (!S) -> !S
  %y = "tf.BatchFunction"(%end#1, %bare) {f = @add_ids, shared_name = "rows", num_batch_threads = 1,
      max_batch_size = 4, allowed_batch_sizes = [2, 4], batch_timeout_micros = 50,
      max_enqueued_batches = 4, operandSegmentSizes = array<i32: 2, 0>} : (!F, !S) -> !F
  return %y : !F
}
func.func private @goes_on(%n: !I, %x: !F, %unit: !F) -> !I {
  return %n : !I
}
func.func private @double(%n: !I, %x: !F, %unit: !F) -> (!I, !F, !F) {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
  %next = "tf.Sub"(%n, %one) : (!I, !I) -> !I
  %p = "tf.MatMul"(%x, %unit) : (!F, !F) -> !F
  %q = "tf.MatMul"(%x, %unit) {transpose_b = true} : (!F, !F) -> !F
  %sum = "tf.AddV2"(%p, %q) : (!F, !F) -> !F
  return %next, %sum, %unit : !I, !F, !F
}
func.func private @add_ids(%x: !F, %words: !S) -> !F {
  %table = "tf.HashTableV2"() {shared_name = "ids", key_dtype = !tf_type.string, value_dtype = f32} : () -> !T
  %none = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> !F
  %ids = "tf.LookupTableFindV2"(%table, %words, %none) : (!T, !S, !F) -> !F
  %y = "tf.AddV2"(%x, %ids) : (!F, !F) -> !F
  return %y : !F
}
