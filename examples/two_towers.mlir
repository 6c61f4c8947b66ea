// Two independent networks on one input. `tfrt-fallback show --dot` draws a stream for each.
!rows = tensor<?x64xf32>
!weights = tensor<64x64xf32>
func.func @score(%x: !rows) -> !rows attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %a = "tf.Const"() {value = dense<0.01> : !weights} : () -> !weights
  %b = "tf.Const"() {value = dense<0.02> : !weights} : () -> !weights
  %user = "tf.MatMul"(%x, %a) : (!rows, !weights) -> !rows loc("user/dense")
  %user_out = "tf.Softmax"(%user) : (!rows) -> !rows loc("user/softmax")
  %item = "tf.MatMul"(%x, %b) : (!rows, !weights) -> !rows loc("item/dense")
  %item_out = "tf.Softmax"(%item) : (!rows) -> !rows loc("item/softmax")
  %y = "tf.Mul"(%user_out, %item_out) : (!rows, !rows) -> !rows loc("join")
  return %y : !rows
}
