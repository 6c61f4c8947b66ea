// Parses one tf.Example or tf.SequenceExample, with features of every layout.
!S = tensor<*x!tf_type.string>
!L = tensor<*xi64>
!F = tensor<*xf32>
func.func @main(%example: !S) -> (!L, !S, !L, !F, !L, !L) {
  %names = "tf.Const"() {value = dense<> : tensor<0x!tf_type.string>} : () -> !S
  %s = "tf.Const"() {value = dense<["s"]> : tensor<1x!tf_type.string>} : () -> !S
  %f = "tf.Const"() {value = dense<["f"]> : tensor<1x!tf_type.string>} : () -> !S
  %i = "tf.Const"() {value = dense<["i"]> : tensor<1x!tf_type.string>} : () -> !S
  %default = "tf.Const"() {value = dense<0.0> : tensor<2xf32>} : () -> !F
  %r:6 = "tf.ParseExampleV2"(%example, %names, %s, %f, %i, %default) {num_sparse = 1,
      Tdense = [f32], dense_shapes = [#tf_type.shape<2>], sparse_types = [!tf_type.string],
      ragged_value_types = [i64], ragged_split_types = [i64]}
      : (!S, !S, !S, !S, !S, !F) -> (!L, !S, !L, !F, !L, !L)
  return %r#0, %r#1, %r#2, %r#3, %r#4, %r#5 : !L, !S, !L, !F, !L, !L
}
func.func @padded(%example: !S) -> (!L, !F, !L, !S, !S, !L) {
  %zero = "tf.Const"() {value = dense<0> : tensor<i64>} : () -> !L
  %empty = "tf.Const"() {value = dense<""> : tensor<!tf_type.string>} : () -> !S
  %r:5 = "tf.ParseSingleExample"(%example, %empty, %zero) {num_sparse = 1, sparse_keys = ["f"],
      dense_keys = ["s", "i"], sparse_types = [f32], Tdense = [!tf_type.string, i64],
      dense_shapes = [#tf_type.shape<?>, #tf_type.shape<?x2>]} : (!S, !S, !L) -> (!L, !F, !L, !S, !L)
  return %r#0, %r#1, %r#2, %r#3, %r#3, %r#4 : !L, !F, !L, !S, !S, !L
}
func.func @sequence(%example: !S) -> (!S, !F, !L) {
  %none = "tf.Const"() {value = dense<> : tensor<0x!tf_type.string>} : () -> !S
  %s = "tf.Const"() {value = dense<["s"]> : tensor<1x!tf_type.string>} : () -> !S
  %f = "tf.Const"() {value = dense<["f"]> : tensor<1x!tf_type.string>} : () -> !S
  %i = "tf.Const"() {value = dense<["i"]> : tensor<1x!tf_type.string>} : () -> !S
  %may_lack = "tf.Const"() {value = dense<true> : tensor<1xi1>} : () -> tensor<1xi1>
  %r:10 = "tf.ParseSequenceExampleV2"(%example, %none, %none, %none, %i, %s, %f, %i, %may_lack) {
      context_ragged_value_types = [i64], context_ragged_split_types = [i64],
      Nfeature_list_sparse = 1, feature_list_sparse_types = [!tf_type.string],
      Nfeature_list_dense = 1, feature_list_dense_types = [f32],
      feature_list_dense_shapes = [#tf_type.shape<2>],
      feature_list_ragged_value_types = [i64], feature_list_ragged_split_types = [i64]}
      : (!S, !S, !S, !S, !S, !S, !S, !S, tensor<1xi1>) -> (!L, !L, !L, !S, !L, !F, !L, !L, !L, !L)
  return %r#3, %r#5, %r#7 : !S, !F, !L
}
