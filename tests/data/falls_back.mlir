// Ops that libtensorflow runs, on a variable, a list and strings. The answer is x / 2 - 1.
!F = tensor<*xf32>
!I = tensor<*xi32>
!S = tensor<*x!tf_type.string>
!L = tensor<*x!tf_type.variant>
!V = tensor<!tf_type.resource<tensor<2xf32>>>
func.func @main(%x: !F, %rate: !S) -> !F {
  %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> !F
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> !F
  %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> !I
  %half = "tf.DecodeCSV"(%rate, %zero) : (!S, !F) -> !F
  %variable = "tf.VarHandleOp"() {shared_name = "v"} : () -> !V
  "tf.AssignVariableOp"(%variable, %x) : (!V, !F) -> ()
  "tf.ResourceApplyProximalGradientDescent"(%variable, %half, %zero, %zero, %x)
      : (!V, !F, !F, !F, !F) -> ()
  %halved = "tf.ReadVariableOp"(%variable) : (!V) -> !F
  %list = "tf.TensorListFromTensor"(%halved, %any) : (!F, !I) -> !L
  %dataset = "tf.TensorDataset"(%list) {output_shapes = [#tf_type.shape<>]} : (!L) -> !L
  %same = "tf.DatasetToSingleElement"(%dataset) {output_shapes = [#tf_type.shape<>]} : (!L) -> !L
  %stacked = "tf.TensorListStack"(%same, %any) : (!L, !I) -> !F
  %y = "tf.Sub"(%stacked, %one) : (!F, !F) -> !F
  return %y : !F
}
