// Parses one tf.Example, with a sparse, a dense and a ragged feature.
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
